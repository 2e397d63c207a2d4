#include "common.cl"
typedef double real;
#include "direct.cl"
