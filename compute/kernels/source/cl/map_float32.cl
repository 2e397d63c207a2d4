#include "common.cl"
#include "partial.cl"
#include "apply_float32.cl"
#define REAL FLOAT32
#define to_real to_float
#include "map.cl"
