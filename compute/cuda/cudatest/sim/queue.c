// Streams and events. Work runs only when a wait on the host forces it, newest
// first as far as events allow; with a seed, at random moments in random order.
#include "sim.h"

// A stream keeps its counts when its slot is reused, so old frontiers stay true.
struct CUstream_st {
	CUcontext context; // NULL when the slot is free
	frontier tail;     // what the next operation will wait for
	struct op *first, *last;
};

struct CUevent_st {
	CUcontext context; // NULL once destroyed; events are never freed
	frontier point;
};

static struct CUstream_st streams[MAX_STREAMS];
static frontier finished;

static unsigned random_below(unsigned n) {
	static uint64_t draws;
	uint64_t x = (config.seed * 1000003 + ++draws) * 0x9e3779b97f4a7c15;
	return ((x ^ x >> 31) * 0xbf58476d1ce4e5b9 >> 32) % n;
}

static bool reached(const frontier *f) {
	for (int s = 0; s < MAX_STREAMS; s++)
		if (finished.ops[s] < f->ops[s]) return false;
	return true;
}

// step runs one operation that is free to start and, unless goal is NULL, before goal.
static bool step(const frontier *goal) {
	CUstream chosen = NULL;
	unsigned candidates = 0;
	for (int s = 0; s < MAX_STREAMS; s++) {
		struct op *op = streams[s].first;
		if (!op || !reached(&op->after) || (goal && op->number > goal->ops[s])) continue;
		if (config.seed ? !random_below(++candidates) : !chosen || op->serial > chosen->first->serial) chosen = &streams[s];
	}
	if (!chosen) return false;
	struct op *op = chosen->first;
	chosen->first = op->next;
	if (!sticky[op->gpu] && op->kind == COMPUTE && injected("kernel", op->gpu)) sticky[op->gpu] = CUDA_ERROR_LAUNCH_FAILED;
	if (!sticky[op->gpu]) op->run(op);
	finished.ops[chosen - streams] = op->number;
	free(op);
	return true;
}

void maybe_advance(void) {
	while (config.seed && !random_below(8) && step(NULL)) {}
}

static CUresult force(frontier goal) {
	if (!reached(&goal)) pause_unlocked();
	while (!reached(&goal)) step(config.seed ? NULL : &goal);
	return sticky[current_gpu()];
}

static bool conflicts(const struct op *op, struct region r) {
	for (int i = 0; i < MAX_REGIONS; i++)
		if ((r.written || op->regions[i].written) && overlap(op->regions[i], r)) return true;
	return false;
}

struct op *in_flight(struct region r) {
	for (int s = 0; s < MAX_STREAMS; s++)
		for (struct op *op = streams[s].first; op; op = op->next)
			if (conflicts(op, r)) return op;
	return NULL;
}

static bool usable_stream(CUstream s) {
	if (s >= streams && s < streams + MAX_STREAMS && s->context == current_context()) return true;
	return FAULT(false, "a stream is the default one, destroyed, or of another context");
}

static bool usable_event(CUevent e) {
	if (e && e->context == current_context()) return true;
	return FAULT(false, "an event is destroyed, or of another context");
}

CUresult enqueue(CUstream stream, struct op *op) {
	static unsigned serial;
	if (!usable_stream(stream)) {
		free(op);
		return CUDA_ERROR_INVALID_HANDLE;
	}
	int slot = stream - streams;
	op->gpu = current_gpu();
	op->after = stream->tail;
	op->number = ++stream->tail.ops[slot];
	op->serial = ++serial;

	// Unfinished work that op does not wait for may run at the same time.
	unsigned beside = 0;
	for (int s = 0; s < MAX_STREAMS; s++)
		for (struct op *other = s == slot ? NULL : streams[s].first; other; other = other->next) {
			if (other->number <= op->after.ops[s]) continue;
			beside |= 1u << other->kind;
			for (int i = 0; i < MAX_REGIONS; i++)
				if (op->regions[i].start && conflicts(other, op->regions[i]))
					note("fault race: %s on stream %d does not wait for %s on stream %d, which uses the same memory",
						 op->function, slot, other->function, s);
		}
	note("op %s %u %d %zu %u %d", op->function, 1u << op->kind, slot, op->amount, beside, op->gpu);

	*(stream->first ? &stream->last->next : &stream->first) = op;
	stream->last = op;
	return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
	ENTER(CONTEXT);
	if (flags != CU_STREAM_NON_BLOCKING) return FAULT(CUDA_ERROR_INVALID_VALUE, "a stream would wait for the default one");
	for (CUstream s = streams; s < streams + MAX_STREAMS; s++)
		if (!s->context) {
			s->context = current_context();
			*stream = s;
			hold("stream", 0);
			return CUDA_SUCCESS;
		}
	return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamSynchronize(CUstream stream) {
	BEGIN(CONTEXT);
	if (!usable_stream(stream)) return CUDA_ERROR_INVALID_HANDLE;
	CUresult outcome = force(stream->tail);
	return status ? status : outcome;
}

CUresult cuStreamDestroy(CUstream stream) {
	BEGIN(CONTEXT);
	if (!usable_stream(stream)) return CUDA_ERROR_INVALID_HANDLE;
	stream->context = NULL;
	drop("stream", 0);
	return status;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
	ENTER(CONTEXT);
	if (flags) return FAULT(CUDA_ERROR_INVALID_VALUE, "cuStreamWaitEvent with flags %u", flags);
	if (!usable_stream(stream) || !usable_event(event)) return CUDA_ERROR_INVALID_HANDLE;
	for (int s = 0; s < MAX_STREAMS; s++)
		if (stream->tail.ops[s] < event->point.ops[s]) stream->tail.ops[s] = event->point.ops[s];
	return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
	ENTER(CONTEXT);
	if (flags != (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING))
		return FAULT(CUDA_ERROR_INVALID_VALUE, "an event would spin, or keep time");
	*event = calloc(1, sizeof **event);
	(*event)->context = current_context();
	hold("event", 0);
	return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
	ENTER(CONTEXT);
	if (!usable_stream(stream) || !usable_event(event)) return CUDA_ERROR_INVALID_HANDLE;
	event->point = stream->tail;
	return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
	ENTER(CONTEXT);
	return usable_event(event) ? force(event->point) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventDestroy(CUevent event) {
	BEGIN(CONTEXT);
	if (!usable_event(event)) return CUDA_ERROR_INVALID_HANDLE;
	event->context = NULL;
	drop("event", 0);
	return status;
}
