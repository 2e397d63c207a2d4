// What cl/common.cl defines for OpenCL and for CUDA, here for gcc. It comes before each kernel.
#include "kernel.h"

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define ENTRY static
#define FUNCTION static inline __attribute__((unused))
#define TABLE static const
#define GLOBAL
#define SHARED static __attribute__((section("shared_memory"))) // where threads.c poisons it
#define LOCAL
#define THREAD ((int)running.thread)
#define GROUP running.group
#define GROUPS running.groups
#define BARRIER() barrier(__LINE__)
#define ROLLED
#define UNROLLED

#define REINTERPRET(from, to, x) (((union { from a; to b; }){.a = (x)}).b)
#define as_float(x) REINTERPRET(uint, float, x)
#define as_uint(x) REINTERPRET(float, uint, x)
#define as_double(x) REINTERPRET(ulong, double, x)
#define as_ulong(x) REINTERPRET(double, ulong, x)

#define EITHER(function, x) _Generic(x, float : __builtin_##function##f, double : __builtin_##function)
#define fma(a, b, c) EITHER(fma, c)(a, b, c)
#define floor(x) EITHER(floor, x)(x)
#define ceil(x) EITHER(ceil, x)(x)
#define rint(x) EITHER(rint, x)(x)
#define divide_float(a, b) ((a) / (b))
#define sqrt_float __builtin_sqrtf
#define sqrt __builtin_sqrt
#define fabs __builtin_fabs
#define mul_hi(a, b) (ulong)((unsigned __int128)(a) * (b) >> 64)
#define popcount __builtin_popcount

// Only one thread runs at a time.
#define atomic_add(p, n) ((*(p) += (n)) - (n))
#define atomic_max(p, n) (void)(*(p) = *(p) < (n) ? (n) : *(p))

// An access must be to an element of the tile, of the right size. A read may broadcast.
#define WITHIN(i, n, writing) ((ulong)(i) < (ulong)(n) || ((n) == 1 && (i) > 0 && !(writing)))
#define ADDRESS(t, row, col, bytes, writing)                                                                      \
	({                                                                                                            \
		const long row_ = (row), col_ = (col);                                                                    \
		WITHIN(row_, (t).rows, writing) && WITHIN(col_, (t).cols, writing) && (t).written >= (writing) &&         \
				(bytes) == element_bytes((t).type)                                                                \
			? (t).data + row_ * (t).down + col_ * (t).across                                                      \
			: stray(__LINE__);                                                                                    \
	})
#define CHECK(t, row, col) (void)ADDRESS(t, row, col, element_bytes((t).type), (t).written)
