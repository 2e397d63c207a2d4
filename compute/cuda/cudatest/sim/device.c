// GPUs and their contexts. All the GPUs are alike, and each has a memory of its own.
#include "sim.h"

// A context is never freed, so a thread that keeps a released one is caught.
struct CUctx_st {
	int gpu, references;
};

bool initialised;
static CUcontext primary[MAX_GPUS];
static __thread CUcontext current;

CUcontext current_context(void) { return current && current->references ? current : NULL; }

int current_gpu(void) { return current_context() ? current->gpu : -1; }

static bool exists(CUdevice gpu) { return gpu >= 0 && gpu < config.gpus && gpu < MAX_GPUS; }

CUresult cuInit(unsigned flags) {
	ENTER(NOTHING);
	if (flags) return FAULT(CUDA_ERROR_INVALID_VALUE, "cuInit takes no flags");
	initialised = true;
	return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
	ENTER(NOTHING);
	*version = config.driver_version;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
	ENTER(DRIVER);
	*count = config.gpus;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *gpu, int index) {
	ENTER(DRIVER);
	*gpu = index;
	return exists(index) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int room, CUdevice gpu) {
	ENTER(DRIVER);
	snprintf(name, room, "Simulated GPU %d", gpu);
	return exists(gpu) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice gpu) {
	ENTER(DRIVER);
	if (!exists(gpu)) return CUDA_ERROR_INVALID_DEVICE;
	const long long known[][2] = {
		{CU_DEVICE_ATTRIBUTE_MAX_PITCH, config.max_pitch},
		{CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1980000},
		{CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, config.processors},
		{CU_DEVICE_ATTRIBUTE_INTEGRATED, config.integrated},
		{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, config.capability / 10},
		{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, config.capability % 10},
		{CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, config.capability % 10 ? 64 : 2},
	};
	for (size_t i = 0; i < sizeof known / sizeof *known; i++)
		if (known[i][0] == attribute) {
			*value = known[i][1];
			return CUDA_SUCCESS;
		}
	return FAULT(CUDA_ERROR_INVALID_VALUE, "attribute %d is not simulated", attribute);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice gpu) {
	ENTER(DRIVER);
	if (!exists(gpu)) return CUDA_ERROR_INVALID_DEVICE;
	if (!primary[gpu]) primary[gpu] = calloc(1, sizeof **primary);
	primary[gpu]->gpu = gpu;
	primary[gpu]->references++;
	*context = primary[gpu];
	hold("context", 0);
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice gpu) {
	BEGIN(DRIVER);
	if (!exists(gpu) || !primary[gpu]) return FAULT(CUDA_ERROR_INVALID_CONTEXT, "released a context that was not retained");
	drop("context", 0);
	if (--primary[gpu]->references == 0) {
		primary[gpu] = NULL;
		sticky[gpu] = CUDA_SUCCESS;
	}
	return status;
}

CUresult cuCtxSetCurrent(CUcontext context) {
	ENTER(DRIVER);
	current = context;
	return CUDA_SUCCESS;
}
