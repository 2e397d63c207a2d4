#include "common.cl"
typedef float real;
#include "direct.cl"
