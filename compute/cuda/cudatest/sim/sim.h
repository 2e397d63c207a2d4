// What the simulator's files share. One lock, held by every API call, guards it all.
#define _GNU_SOURCE
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api.h"

#pragma GCC visibility push(hidden)

// control.c

extern struct config {
	long long gpus, capability, processors, driver_version, max_pitch, memory, integrated, no_compiler, seed, latency_us;
	long long fail_call, fail_signal, fail_gpu; // fail_gpu is -1 for any
	char fail_function[64];
} config;

enum { MAX_GPUS = 8 };

// The status that every call for a GPU repeats once its queued work has failed.
extern CUresult sticky[MAX_GPUS];

void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
// FAULT logs a misuse of the API, and is the status.
#define FAULT(status, format, ...) (note("fault " format, ##__VA_ARGS__), status)
void hold(const char *resource, long long bytes);
void drop(const char *resource, long long bytes);
void pause_unlocked(void);
CUresult injected(const char *function, int gpu);

enum needs { NOTHING, DRIVER, CONTEXT };
CUresult enter(const char *function, enum needs needs);
void leave(const CUresult *status);

// BEGIN takes the lock until the function returns, and sets status. ENTER also
// returns a failure at once; calls that release something go on to release it.
#define BEGIN(needs) const CUresult status __attribute__((cleanup(leave))) = enter(__func__, needs)
#define ENTER(needs) \
	BEGIN(needs);    \
	if (status) return status

// device.c

extern bool initialised;
CUcontext current_context(void);
// current_gpu is -1 without a context.
int current_gpu(void);

// memory.c

// A region is height lines of width bytes, in the simulator's own addresses.
struct region {
	char *start;
	size_t width, height, pitch;
	bool written;
};

// Device addresses have this bit set, so that the host cannot use them by accident.
#define DEVICE_BIT (1ull << 55)

bool overlap(struct region a, struct region b);
// device_bytes returns NULL unless all the bytes are in one allocation of the current GPU.
char *device_bytes(CUdeviceptr start, size_t bytes);
bool reserve(long long device_bytes);

// queue.c

enum { MAX_STREAMS = 64, MAX_REGIONS = 14 };
enum kind { UPLOAD, DOWNLOAD, COMPUTE };

// A frontier is a point in every stream: the number of operations before it.
typedef struct {
	unsigned ops[MAX_STREAMS];
} frontier;

// An op is the first member of a larger allocation that has its arguments.
struct op {
	const char *function;
	enum kind kind;
	size_t amount; // bytes copied, or arithmetic operations of a product
	struct region regions[MAX_REGIONS];
	void (*run)(struct op *);

	frontier after; // what must finish first
	int gpu;
	unsigned number, serial;
	struct op *next;
};

// enqueue takes over op, which came from malloc.
CUresult enqueue(CUstream stream, struct op *op);
// in_flight finds unfinished work that uses r in a conflicting way.
struct op *in_flight(struct region r);
void maybe_advance(void);

// threads.c

enum { GROUP_THREADS = 128 };

// run_groups runs body once for each thread of each group. It is false if the threads of a
// group did not all meet the same barriers.
bool run_groups(unsigned groups, void (*body)(void));

#pragma GCC visibility pop
