#include "common.cl"
typedef float real;
#include "distance.cl"
