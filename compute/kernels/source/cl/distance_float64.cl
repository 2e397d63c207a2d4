#include "common.cl"
typedef double real;
#include "distance.cl"
