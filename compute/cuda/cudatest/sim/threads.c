// The threads of a kernel, as coroutines that take turns from one barrier to the next. Groups
// run last to first, and threads one way and then the other, so that a kernel which lacks a
// barrier reads poison or a stale value.
#include "sim.h"

#include <ucontext.h>

#include "kernel.h"

enum { FINISHED = -1, STACK_BYTES = (32 << 10) + 320 }; // uneven, to spread over the cache

// swapcontext makes a system call each time, so it only starts a coroutine.
typedef void *resumption[5];

static resumption scheduler, threads[GROUP_THREADS];
static void (*thread_body)(void);
static int stopped_at; // the line of a barrier, or FINISHED
struct place running;

// The linker defines these around the kernels' SHARED variables.
extern char __start_shared_memory[], __stop_shared_memory[];

static __attribute__((noipa)) void resume(resumption to) { __builtin_longjmp(to, 1); }

static __attribute__((noipa)) void change(resumption from, resumption to) {
	if (!__builtin_setjmp(from)) resume(to);
}

void barrier(int line) {
	stopped_at = line;
	change(threads[running.thread], scheduler);
}

static void serve(void) {
	for (;;) {
		barrier(FINISHED);
		thread_body();
	}
}

static __attribute__((noipa)) void start_thread(char *stack) {
	ucontext_t context;
	getcontext(&context);
	context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
	makecontext(&context, serve, 0);
	if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

bool run_groups(unsigned groups, void (*body)(void)) {
	static char stacks[GROUP_THREADS][STACK_BYTES] __attribute__((aligned(64)));
	static bool started;
	for (running.thread = 0; !started && running.thread < GROUP_THREADS; running.thread++) start_thread(stacks[running.thread]);
	started = true;
	thread_body = body;
	running.groups = groups;
	for (unsigned turn = 0; groups-- > 0;) {
		running.group = groups;
		if (turn != 1) // a kernel with no barriers shares nothing
			memset(__start_shared_memory, 0xff, __stop_shared_memory - __start_shared_memory);
		turn = 0;
		do {
			int first_stop = 0;
			for (unsigned i = 0; i < GROUP_THREADS; i++) {
				running.thread = (turn + groups) % 2 ? GROUP_THREADS - 1 - i : i;
				change(scheduler, threads[running.thread]);
				if (i == 0) first_stop = stopped_at;
				if (stopped_at != first_stop) return started = false;
			}
			turn++;
		} while (stopped_at != FINISHED);
	}
	return true;
}
