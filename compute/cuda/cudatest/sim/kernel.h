// What the simulator shares with the kernels that are compiled into it.
#include <stdbool.h>

#pragma GCC visibility push(hidden)

// A kernel's file registers it when the library is loaded. Its arguments are a compute.Arguments.
struct CUfunc_st {
	const char *name;
	void (*run)(const void *arguments, char *const *buffers);
	struct CUfunc_st *next;
};

void register_kernel(struct CUfunc_st *kernel);

// The thread that is running.
extern struct place {
	unsigned thread, group, groups;
} running;

void barrier(int line);
// stray fails the launch, and returns memory that is safe to use instead.
char *stray(int line);

#pragma GCC visibility pop

// element_bytes is the size of a matrix.DType.
static inline unsigned element_bytes(int type) { return "\0\1\1\1\2\2\4\4\10\10\2\2\4\10"[type]; }
