// C = A·B or C += A·B, with C column-major.
//
// A work group computes TILE_M×TILE_N elements of C. It stages DEPTH summands of
// each operand in local memory, summand by summand, whatever their order in global
// memory. Each work item keeps VECTORS×COLUMNS vectors of sums in registers.
//
// The host defines the element type (one of IS_FLOAT16, IS_BFLOAT16, IS_FLOAT32
// and IS_FLOAT64), WIDTH, VECTORS, COLUMNS, GROUP_M, GROUP_N and DEPTH. With DISTANCE,
// each summand is a squared difference.

#define TILE_M (GROUP_M * VECTORS * WIDTH)
#define TILE_N (GROUP_N * COLUMNS)

// One vector of padding puts successive summands in different banks, and keeps
// them aligned.
#define PITCH_M (TILE_M + WIDTH)
#define PITCH_N (TILE_N + WIDTH)

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define WIDE(name) JOIN(name, WIDTH)

#ifdef IS_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define REAL double
#define REAL_BYTES 8
#else
#define REAL float
#define REAL_BYTES 4
#endif
typedef REAL real;
typedef WIDE(REAL) reals;

// Tiles are aligned to 16 bytes. Saying so gets one load in place of several.
#if WIDTH * REAL_BYTES <= 16
#define LOAD(type, p) (*(__global const WIDE(type) *)(p))
#define LOAD_HALVES WIDE(vloada_half)
#else
#define LOAD(type, p) WIDE(vload)(0, p)
#define LOAD_HALVES WIDE(vload_half)
#endif

#if defined IS_FLOAT16
#define STORED half
#define READ_ONE(p) vload_half(0, p)
#define READ_VECTOR(p) LOAD_HALVES(0, p)
#elif defined IS_BFLOAT16
#define STORED ushort
#define READ_ONE(p) as_float((uint)*(p) << 16)
#define READ_VECTOR(p) WIDE(as_float)(WIDE(convert_uint)(LOAD(ushort, p)) << 16)
#else
#define STORED REAL
#define READ_ONE(p) (*(p))
#define READ_VECTOR(p) LOAD(REAL, p)
#endif

typedef union {
    reals all;
    real each[WIDTH];
} lanes;

// The host's arguments type has the same layout. Offsets and strides count elements.
typedef struct {
    long a_offset, a_stride, b_offset, b_stride, c_offset, c_stride;
    int m, n, k;
    int a_along_k, b_along_k; // the operand's lines run along the inner dimension
    int accumulate;
    int skip_upper, skip_lower;
} arguments;

#define INLINE static inline __attribute__((always_inline))

// Outside the inner loop, unrolling keeps a GPU's short vectors in registers,
// but with a processor's long ones it only slows the compiler down.
#if WIDTH * REAL_BYTES <= 16
#define COLD_LOOP _Pragma("unroll")
#else
#define COLD_LOOP _Pragma("clang loop unroll(disable) vectorize(disable)")
#endif

// fetch reads a vector of which only the first count elements exist.
INLINE reals fetch(__global const STORED *p, int count) {
    if (count >= WIDTH) return READ_VECTOR(p);
    lanes v = {0};
    COLD_LOOP for (int i = 0; i < WIDTH; i++)
        if (i < count) v.each[i] = READ_ONE(p + i);
    return v.all;
}

// A work item moves this many vectors of a tile with that edge.
#define SHARE(edge) ((edge) * DEPTH / WIDTH / (GROUP_M * GROUP_N))

// spot is the index along the edge (x) and the summand (y) at which a work item's
// vector v starts. Neighbouring items take neighbouring vectors of a line.
INLINE int2 spot(int v, const uint edge, int along_k) {
    const uint at = ((v * GROUP_N + get_local_id(1)) * GROUP_M + get_local_id(0)) * WIDTH;
    return along_k ? (int2)(at / DEPTH, at % DEPTH) : (int2)(at % edge, at / edge);
}

// gather reads a work item's share of a tile, of which size×summands elements exist.
INLINE void gather(lanes *share, const int edge, __global const STORED *p, long stride, int along_k,
                   int size, int summands) {
    COLD_LOOP for (int v = 0; v < SHARE(edge); v++) {
        const int2 at = spot(v, edge, along_k);
        if (at.x >= size || at.y >= summands) continue;
        share[v].all = fetch(p + (along_k ? at.x * stride + at.y : at.y * stride + at.x),
                             along_k ? summands - at.y : size - at.x);
    }
}

// scatter writes the share to tile[summand][index]. What it leaves out only feeds
// sums that are not stored.
INLINE void scatter(__local reals *tile, const int edge, const lanes *share, int along_k, int size, int summands) {
    const int pitch = edge + WIDTH;
    COLD_LOOP for (int v = 0; v < SHARE(edge); v++) {
        const int2 at = spot(v, edge, along_k);
        if (at.x >= size || at.y >= summands) continue;
        __local real *to = (__local real *)tile + at.y * pitch + at.x;
        if (along_k) {
#pragma unroll
            for (int i = 0; i < WIDTH; i++) to[i * pitch] = share[v].each[i];
        } else {
            *(__local reals *)to = share[v].all;
        }
    }
}

// put writes or adds the first count elements of a vector.
INLINE void put(__global real *p, reals sums, int count, int accumulate) {
    if (count >= WIDTH) {
        WIDE(vstore)(accumulate ? sums + LOAD(REAL, p) : sums, 0, p);
        return;
    }
    lanes v;
    v.all = sums;
    COLD_LOOP for (int i = 0; i < WIDTH; i++)
        if (i < count) p[i] = accumulate ? p[i] + v.each[i] : v.each[i];
}

__kernel __attribute__((reqd_work_group_size(GROUP_M, GROUP_N, 1)))
void gemm(__global const STORED *a, __global const STORED *b, __global real *c, const arguments args) {
    __local reals a_tile[DEPTH * PITCH_M / WIDTH], b_tile[DEPTH * PITCH_N / WIDTH];

    // The groups form one line: a GPU may take only 65,535 along a second axis.
    const uint group = get_group_id(0), groups_down = (args.m - 1) / TILE_M + 1;
    const int top = group % groups_down * TILE_M, left = group / groups_down * TILE_N;
    const int unwanted = (args.skip_upper && top + TILE_M <= left) || (args.skip_lower && left + TILE_N <= top);
    const int rows = args.m - top, cols = args.n - left, summands = unwanted ? 0 : args.k;
    a += args.a_offset + top * (args.a_along_k ? args.a_stride : 1);
    b += args.b_offset + left * (args.b_along_k ? args.b_stride : 1);

    // Neighbouring work items take neighbouring vectors of rows.
    const int row = get_local_id(0) * WIDTH, col = get_local_id(1) * COLUMNS;
    const int busy = !unwanted && row < rows && col < cols;

    reals sums[COLUMNS][VECTORS];
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
#pragma unroll
        for (int i = 0; i < VECTORS; i++) sums[j][i] = 0;

    // Each turn starts to read the next summands, and multiplies the staged ones
    // while they arrive. The first turn has nothing staged.
    lanes a_share[SHARE(TILE_M)], b_share[SHARE(TILE_N)];
    for (int next = 0; next < summands + DEPTH; next += DEPTH) {
        gather(a_share, TILE_M, a + next * (args.a_along_k ? 1 : args.a_stride), args.a_stride, args.a_along_k,
               rows, summands - next);
        gather(b_share, TILE_N, b + next * (args.b_along_k ? 1 : args.b_stride), args.b_stride, args.b_along_k,
               cols, summands - next);

        const int steps = busy && next > 0 ? min(DEPTH, summands + DEPTH - next) : 0;
#pragma unroll 2
        for (int summand = 0; summand < steps; summand++) {
            reals x[VECTORS];
#pragma unroll
            for (int i = 0; i < VECTORS; i++) x[i] = a_tile[summand * (PITCH_M / WIDTH) + i * GROUP_M + get_local_id(0)];
            __local const real *y = (__local const real *)(b_tile + summand * (PITCH_N / WIDTH)) + col;
#pragma unroll
            for (int j = 0; j < COLUMNS; j++)
#pragma unroll
                for (int i = 0; i < VECTORS; i++) {
#ifdef DISTANCE
                    const reals difference = x[i] - y[j];
                    sums[j][i] += difference * difference;
#else
                    sums[j][i] += x[i] * y[j];
#endif
                }
        }

        barrier(CLK_LOCAL_MEM_FENCE);
        scatter(a_tile, TILE_M, a_share, args.a_along_k, rows, summands - next);
        scatter(b_tile, TILE_N, b_share, args.b_along_k, cols, summands - next);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    if (!busy) return;
    // A copy, as a loop that is not unrolled would force the sums out of registers.
    reals results[COLUMNS * VECTORS];
#pragma unroll
    for (int v = 0; v < COLUMNS * VECTORS; v++) results[v] = sums[v / VECTORS][v % VECTORS];
    c += args.c_offset + (left + col) * args.c_stride + top;
    COLD_LOOP for (int v = 0; v < COLUMNS * VECTORS; v++) {
        const int j = v / VECTORS, at = row + v % VECTORS * GROUP_M * WIDTH;
        if (col + j < cols) put(c + j * args.c_stride + at, results[v], rows - at, args.accumulate);
    }
}
