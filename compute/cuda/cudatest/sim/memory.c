// Device memory, pinned host memory, and copies between them.
#include "sim.h"

// All ones is NaN in every float type.
enum { POISON = 0xff };

struct allocation {
	char *block, *start;
	size_t bytes;
	struct allocation *next;
};

static struct allocation *on_device[MAX_GPUS], *on_host;
static long long reserved[MAX_GPUS];

bool reserve(long long device_bytes) {
	if (device_bytes > config.memory - reserved[current_gpu()]) return false;
	reserved[current_gpu()] += device_bytes;
	return true;
}

// allocate returns memory with no more alignment than the driver promises.
static char *allocate(struct allocation **list, size_t bytes) {
	void *block;
	if (posix_memalign(&block, 512, 256 + bytes)) return NULL;
	struct allocation *a = malloc(sizeof *a);
	*a = (struct allocation){block, (char *)block + 256, bytes, *list};
	*list = a;
	return memset(a->start, POISON, bytes);
}

// release returns the size of the allocation, or 0 if there is none.
static size_t release(struct allocation **list, const char *start) {
	while (*list && (*list)->start != start) list = &(*list)->next;
	struct allocation *a = *list;
	if (!a) return FAULT(0, "freed memory that was not allocated");
	size_t bytes = a->bytes;
	*list = a->next;
	struct op *user = in_flight((struct region){a->start, bytes, 1, bytes, true});
	if (user) note("fault freed memory that a queued %s uses", user->function);
	else free(a->block);
	free(a);
	return bytes;
}

static char *find(struct allocation **list, uintptr_t start, size_t bytes) {
	for (struct allocation *a = *list; a; a = a->next) {
		uintptr_t offset = start - (uintptr_t)a->start;
		if (offset <= a->bytes && bytes <= a->bytes - offset) return (char *)start;
	}
	return NULL;
}

char *device_bytes(CUdeviceptr start, size_t bytes) { return find(&on_device[current_gpu()], start ^ DEVICE_BIT, bytes); }

CUresult cuMemGetInfo(size_t *available, size_t *total) {
	ENTER(CONTEXT);
	*available = config.memory - reserved[current_gpu()];
	*total = config.memory;
	return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t bytes) {
	ENTER(CONTEXT);
	if (!bytes || bytes > INT64_MAX) return FAULT(CUDA_ERROR_INVALID_VALUE, "allocated %zu bytes", bytes);
	char *start = reserve(bytes) ? allocate(&on_device[current_gpu()], bytes) : NULL;
	if (!start) return CUDA_ERROR_OUT_OF_MEMORY;
	*pointer = (uintptr_t)start | DEVICE_BIT;
	hold("device", bytes);
	return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr pointer) {
	BEGIN(CONTEXT);
	long long bytes = release(&on_device[current_gpu()], (char *)(uintptr_t)(pointer ^ DEVICE_BIT));
	if (!bytes) return CUDA_ERROR_INVALID_VALUE;
	reserve(-bytes);
	drop("device", bytes);
	return status;
}

CUresult cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags) {
	ENTER(CONTEXT);
	// Without the flag, the memory would be pinned for one GPU only.
	if (!bytes || flags != CU_MEMHOSTALLOC_PORTABLE) return FAULT(CUDA_ERROR_INVALID_VALUE, "pinned %zu bytes with flags %u", bytes, flags);
	if (!(*pointer = allocate(&on_host, bytes))) return CUDA_ERROR_OUT_OF_MEMORY;
	hold("pinned", bytes);
	return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *pointer) {
	BEGIN(CONTEXT);
	size_t bytes = release(&on_host, pointer);
	if (!bytes) return CUDA_ERROR_INVALID_VALUE;
	drop("pinned", bytes);
	return status;
}

static size_t span(struct region r) { return (r.height - 1) * r.pitch + r.width; }

bool overlap(struct region a, struct region b) {
	if (!a.start || !b.start || a.start >= b.start + span(b) || b.start >= a.start + span(a)) return false;
	if (a.height > b.height) return overlap(b, a);
	for (size_t i = 0; i < a.height; i++) {
		// The first line of b that ends after this line of a starts.
		char *line = a.start + i * a.pitch;
		size_t j = line < b.start + b.width ? 0 : (line - b.start - b.width) / b.pitch + 1;
		if (j < b.height && b.start + j * b.pitch < line + a.width) return true;
	}
	return false;
}

static uint64_t checksum(struct region r) {
	uint64_t sum = 0;
	for (size_t i = 0; i < r.height; i++)
		for (size_t at = 0; at < r.width; at += 8) {
			uint64_t word = 0;
			if (r.width - at >= 8) memcpy(&word, r.start + i * r.pitch + at, 8);
			else memcpy(&word, r.start + i * r.pitch + at, r.width - at);
			sum = (sum << 7 | sum >> 57) * 0x9e3779b97f4a7c15 + word;
		}
	return sum;
}

struct copy {
	struct op op;
	bool source_is_final; // no queued work writes it, so it must keep its checksum
	uint64_t checksum;
};

static void run_copy(struct op *op) {
	struct copy *copy = (struct copy *)op;
	struct region dst = op->regions[0], src = op->regions[1];
	if (copy->source_is_final && checksum(src) != copy->checksum)
		note("fault the host changed memory that a queued %s had yet to read", op->function);
	for (size_t i = 0; i < dst.height; i++) memcpy(dst.start + i * dst.pitch, src.start + i * src.pitch, dst.width);
}

static CUresult queue_copy(const char *function, enum kind kind, CUdeviceptr device_start, size_t device_pitch,
						   const void *host_start, size_t host_pitch, size_t width, size_t height, CUstream stream) {
	if (!width || !height || device_pitch < width || host_pitch < width)
		return FAULT(CUDA_ERROR_INVALID_VALUE, "%s: empty, or a pitch is less than the width", function);
	struct region device = {NULL, width, height, device_pitch, kind == UPLOAD};
	struct region host = {NULL, width, height, host_pitch, kind == DOWNLOAD};
	if (!(device.start = device_bytes(device_start, span(device))))
		return FAULT(CUDA_ERROR_INVALID_VALUE, "%s: outside device memory", function);
	if (!(host.start = find(&on_host, (uintptr_t)host_start, span(host))))
		return FAULT(CUDA_ERROR_INVALID_VALUE, "%s: the host memory is not pinned", function);

	struct copy *copy = calloc(1, sizeof *copy);
	copy->op = (struct op){.function = function, .kind = kind, .amount = width * height, .run = run_copy};
	copy->op.regions[0] = kind == UPLOAD ? device : host;
	copy->op.regions[1] = kind == UPLOAD ? host : device;
	// From now on the host may neither change an upload's source nor read a download's target.
	if (!in_flight(host)) {
		copy->source_is_final = kind == UPLOAD;
		if (kind == UPLOAD) copy->checksum = checksum(host);
		else for (size_t i = 0; i < height; i++) memset(host.start + i * host_pitch, POISON, width);
	}
	return enqueue(stream, &copy->op);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dst, const void *src, size_t bytes, CUstream stream) {
	ENTER(CONTEXT);
	return queue_copy("cuMemcpyHtoDAsync", UPLOAD, dst, bytes, src, bytes, bytes, 1, stream);
}

CUresult cuMemcpyDtoHAsync(void *dst, CUdeviceptr src, size_t bytes, CUstream stream) {
	ENTER(CONTEXT);
	return queue_copy("cuMemcpyDtoHAsync", DOWNLOAD, src, bytes, dst, bytes, bytes, 1, stream);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *c, CUstream stream) {
	ENTER(CONTEXT);
	const char *name = "cuMemcpy2DAsync";
	if (c->srcPitch > (size_t)config.max_pitch || c->dstPitch > (size_t)config.max_pitch)
		return FAULT(CUDA_ERROR_INVALID_VALUE, "%s: a pitch is above the limit", name);
	size_t from = c->srcY * c->srcPitch + c->srcXInBytes, to = c->dstY * c->dstPitch + c->dstXInBytes;
	if (c->srcMemoryType == CU_MEMORYTYPE_HOST && c->dstMemoryType == CU_MEMORYTYPE_DEVICE)
		return queue_copy(name, UPLOAD, c->dstDevice + to, c->dstPitch, (const char *)c->srcHost + from, c->srcPitch,
						  c->WidthInBytes, c->Height, stream);
	if (c->srcMemoryType == CU_MEMORYTYPE_DEVICE && c->dstMemoryType == CU_MEMORYTYPE_HOST)
		return queue_copy(name, DOWNLOAD, c->srcDevice + from, c->srcPitch, (char *)c->dstHost + to, c->dstPitch,
						  c->WidthInBytes, c->Height, stream);
	return FAULT(CUDA_ERROR_INVALID_VALUE, "%s: not between the host and the device", name);
}
