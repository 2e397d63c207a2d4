#include "common.cl"
#include "partial.cl"
#include "apply_float64.cl"
#define REAL FLOAT64
#define to_real to_double
#include "map.cl"
