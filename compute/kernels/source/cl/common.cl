// What every kernel starts with. A compiler may not fuse a product with a sum, or flush
// subnormal numbers: results have to be the host's.

#if defined __OPENCL_VERSION__

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
#define ENTRY __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
// PoCL loses track of shared memory that is handed to a function which it does not inline.
#define FUNCTION static inline __attribute__((always_inline))
#define TABLE __constant
#define GLOBAL __global
#define SHARED __local // declares what a group's threads share
#define LOCAL __local  // points at it
#define THREAD ((int)get_local_id(0))
#define GROUP ((uint)get_group_id(0))
#define GROUPS ((uint)get_num_groups(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define ROLLED
#define UNROLLED
// A build option has these rounded correctly. Going by way of a double would not do: compilers
// narrow that to a float division, which Intel's then approximates whatever the options.
#define divide_float(a, b) ((a) / (b))
#define sqrt_float sqrt

#elif defined __CUDACC__

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
#define ENTRY extern "C" __global__ __launch_bounds__(THREADS)
#define FUNCTION static __device__ __forceinline__
#define TABLE __constant__
#define GLOBAL
#define SHARED __shared__
#define LOCAL
#define THREAD ((int)threadIdx.x)
#define GROUP blockIdx.x
#define GROUPS gridDim.x
#define BARRIER() __syncthreads()
#define ROLLED _Pragma("unroll 1") // keeps the PTX short, and so the driver quick to load it
#define UNROLLED _Pragma("unroll")
#define divide_float(a, b) ((a) / (b))
#define sqrt_float sqrtf
#define as_float __uint_as_float
#define as_uint __float_as_uint
#define as_double(bits) __longlong_as_double((long)(bits))
#define as_ulong(x) ((ulong)__double_as_longlong(x))
#define popcount __popc
#define mul_hi __umul64hi
#define atomic_add atomicAdd
#define atomic_max atomicMax

#endif // The simulator defines the same in its dialect.h.

#define THREAD_BITS 7
#define THREADS (1 << THREAD_BITS)
#define NOT_A_NUMBER as_double(0x7ff8000000000000UL)
#define LARGEST 0x1.fffffffffffffp1023

// matrix.DType.
enum { ABSENT, BOOL, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64, FLOAT16, BFLOAT16, FLOAT32, FLOAT64 };

// compute.Arguments.
typedef struct {
	long offset, down, across, rows, cols;
	int type, written;
} Placement;

typedef struct {
	Placement tiles[14];
	long numbers[12];
} Arguments;

typedef struct {
	GLOBAL char *data;
	long down, across, rows, cols;
	int type, written;
} Tile;

FUNCTION Tile tile_in(GLOBAL char *buffer, const Placement p) {
	const Tile t = {buffer + p.offset, p.down, p.across, p.rows, p.cols, p.type, p.written};
	return t;
}

#define BUFFERS(a, b) GLOBAL char *buffer##a, GLOBAL char *buffer##b
#define KERNEL \
	ENTRY void NAME(const Arguments arguments, BUFFERS(0, 1), BUFFERS(2, 3), BUFFERS(4, 5), BUFFERS(6, 7), BUFFERS(8, 9), BUFFERS(10, 11), BUFFERS(12, 13))
#define TILE(i) tile_in(buffer##i, arguments.tiles[i])
#define NUMBER(i) arguments.numbers[i]

// Kernels reach device memory only through GET and PUT, where the simulator checks each access.
#ifndef ADDRESS
#define ADDRESS(t, row, col, bytes, writing) ((t).data + (row) * (t).down + (col) * (t).across)
#define CHECK(t, row, col)
#endif
#define GET(T, t, row, col) (*(GLOBAL const T *)ADDRESS(t, row, col, sizeof(T), 0))
#define PUT(T, t, row, col) (*(GLOBAL T *)ADDRESS(t, row, col, sizeof(T), 1))

FUNCTION long lesser(const long a, const long b) { return a < b ? a : b; }
FUNCTION bool is_nan(const double x) { return x != x; }

// get_float reads a tile of FLOAT32 or FLOAT64.
FUNCTION double get_float(const Tile t, const long row, const long col) {
	return t.type == FLOAT32 ? (double)GET(float, t, row, col) : GET(double, t, row, col);
}

// Four is elements of such a tile's column, step rows apart. A GPU needs several reads in
// flight from each thread to use all of its bandwidth. Past the end, the last row repeats.
typedef struct {
	double x[4];
} Four;

FUNCTION Four get_four(const Tile t, const long row, const long step, const long col) {
	Four four;
	if (t.type == FLOAT32)
		for (int i = 0; i < 4; i++) four.x[i] = GET(float, t, lesser(row + i * step, t.rows - 1), col);
	else
		for (int i = 0; i < 4; i++) four.x[i] = GET(double, t, lesser(row + i * step, t.rows - 1), col);
	return four;
}

// Walk is a thread's way through the patch of a result that its group makes, for a kernel
// that Queue.byElement launched. Neighbouring threads take neighbouring elements.
#define THREAD_ELEMENTS 16

typedef struct {
	long row, col;
	int down, across; // to the next element
	int count, done;
} Walk;

FUNCTION Walk start_walk(const Tile dst, const int shift, const bool by_columns) {
	const long lines = by_columns ? dst.cols : dst.rows, length = by_columns ? dst.rows : dst.cols;
	const uint patches = (uint)((length - 1) >> shift) + 1;
	const long line = (long)(GROUP / patches) * (THREAD_ELEMENTS * THREADS >> shift) + (THREAD >> shift);
	const long along = ((long)(GROUP % patches) << shift) + (THREAD & ((1 << shift) - 1));
	// A thread goes from line to line, unless the patch is part of just one.
	const int over = THREADS >> shift, on = over ? 0 : THREADS;
	const long more = over ? (lines - 1 - line) >> (THREAD_BITS - shift) : (length - 1 - along) >> THREAD_BITS;
	const int count = line < lines && along < length ? (int)lesser(more + 1, THREAD_ELEMENTS) : 0;
	const Walk walk = {by_columns ? along : line, by_columns ? line : along, by_columns ? on : over, by_columns ? over : on, count, 0};
	return walk;
}

#define WALK(dst) start_walk(dst, (int)NUMBER(0), NUMBER(1) != 0)
#define FOR_EACH_ELEMENT(at, walk) ROLLED for (Walk at = walk; at.done < at.count; at.done++, at.row += at.down, at.col += at.across)

// trail is a column that has a tile's elements on a walk. Their addresses then cost an addition each.
FUNCTION Tile trail(Tile t, const Walk w) {
	if (t.type == ABSENT || w.count == 0) return t;
	CHECK(t, w.row + (w.count - 1) * w.down, w.col + (w.count - 1) * w.across);
	t.data += w.row * t.down + w.col * t.across;
	t.down = w.down * t.down + w.across * t.across;
	t.rows = w.count;
	t.cols = 1;
	return t;
}
