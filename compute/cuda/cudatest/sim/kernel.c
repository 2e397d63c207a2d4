// Modules and launches. A module's PTX only names its kernel. What runs is the source that
// the PTX was made from.
#include "sim.h"

#include "kernel.h"

enum { TILES = MAX_REGIONS, NUMBERS = 12 };

static struct CUfunc_st *kernels;

void register_kernel(struct CUfunc_st *kernel) {
	kernel->next = kernels;
	kernels = kernel;
}

// A CUfunction points at its module.
struct CUmod_st {
	CUcontext context; // NULL once unloaded; modules are never freed
	const struct CUfunc_st *kernel;
};

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
	ENTER(CONTEXT);
	if (config.no_compiler) return CUDA_ERROR_JIT_COMPILER_NOT_FOUND;
	const char *version = strstr(image, "\n.version "), *target = strstr(image, "\n.target sm_"), *entry = strstr(image, ".entry ");
	int major, minor, capability;
	char name[64];
	if (!version || !target || !entry || sscanf(version, " .version %d.%d", &major, &minor) != 2 ||
		sscanf(target, " .target sm_%d", &capability) != 1 || sscanf(entry, ".entry %63[a-z_0-9]", name) != 1)
		return FAULT(CUDA_ERROR_INVALID_PTX, "a module is not PTX");
	// PTX 8.0 came with CUDA 12.0, and 9.0 with 13.0.
	if ((major + 4) * 1000 + minor * 10 > config.driver_version || capability > config.capability)
		return FAULT(CUDA_ERROR_INVALID_PTX, "the PTX of %s is too new for the driver or the GPU", name);
	const struct CUfunc_st *kernel = kernels;
	while (kernel && strcmp(kernel->name, name)) kernel = kernel->next;
	if (!kernel) return FAULT(CUDA_ERROR_INVALID_PTX, "there is no source for %s", name);
	*module = malloc(sizeof **module);
	**module = (struct CUmod_st){current_context(), kernel};
	hold("module", 0);
	return CUDA_SUCCESS;
}

static bool usable(CUmodule module) {
	if (module && module->context == current_context()) return true;
	return FAULT(false, "a module is unloaded, or of another context");
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
	ENTER(CONTEXT);
	if (!usable(module)) return CUDA_ERROR_INVALID_HANDLE;
	*function = (CUfunction)module;
	return strcmp(name, module->kernel->name) ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
	BEGIN(CONTEXT);
	if (!usable(module)) return CUDA_ERROR_INVALID_HANDLE;
	module->context = NULL;
	drop("module", 0);
	return status;
}

struct launch {
	struct op op; // its regions are the tiles
	const struct CUfunc_st *kernel;
	unsigned groups;
	struct {
		struct placement {
			long offset, down, across, rows, cols;
			int type, written;
		} tiles[TILES];
		long numbers[NUMBERS];
	} arguments;
	char *buffers[TILES];
};

static const struct launch *launched;

char *stray(int line) {
	static long harmless;
	CUresult *status = &sticky[launched->op.gpu];
	if (!*status)
		*status = FAULT(CUDA_ERROR_ILLEGAL_ADDRESS, "the kernel %s goes outside its tiles, or writes one that it should only read, at line %d",
						launched->kernel->name, line);
	return (char *)&harmless;
}

static void run_thread(void) { launched->kernel->run(&launched->arguments, launched->buffers); }

static void run_launch(struct op *op) {
	launched = (struct launch *)op;
	if (!run_groups(launched->groups, run_thread))
		sticky[op->gpu] = FAULT(CUDA_ERROR_LAUNCH_FAILED, "threads of the kernel %s miss a barrier", launched->kernel->name);
}

// lines is a tile as a region, which lacks its start.
static struct region lines(struct placement p) {
	const size_t size = element_bytes(p.type), down = p.down, across = p.across;
	if (p.cols > 1 ? across == size : down != size) return (struct region){NULL, p.cols * size, p.rows, down ? down : p.cols * size, p.written};
	return (struct region){NULL, p.rows * size, p.cols, across ? across : p.rows * size, p.written};
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z, unsigned threads_x,
						unsigned threads_y, unsigned threads_z, unsigned shared_bytes, CUstream stream, void **parameters,
						void **extra) {
	ENTER(CONTEXT);
	if (!usable((CUmodule)function)) return CUDA_ERROR_INVALID_HANDLE;
	if (!blocks_x || blocks_x > INT32_MAX || blocks_y != 1 || blocks_z != 1 || threads_x != GROUP_THREADS || threads_y != 1 ||
		threads_z != 1 || shared_bytes || extra)
		return FAULT(CUDA_ERROR_INVALID_VALUE, "cuLaunchKernel: a bad grid");
	const struct CUfunc_st *kernel = ((CUmodule)function)->kernel;
	struct launch l = {{.function = kernel->name, .kind = COMPUTE, .run = run_launch}, kernel, blocks_x};
	memcpy(&l.arguments, parameters[0], sizeof l.arguments);
	for (int i = 0; i < TILES; i++) {
		const struct placement p = l.arguments.tiles[i];
		if (!p.rows || !p.cols) continue;
		struct region r = lines(p);
		const CUdeviceptr start = *(CUdeviceptr *)parameters[1 + i] + p.offset;
		if (start % element_bytes(p.type) || !(r.start = device_bytes(start, (r.height - 1) * r.pitch + r.width)))
			return FAULT(CUDA_ERROR_INVALID_VALUE, "%s: a tile is misaligned or outside device memory", kernel->name);
		l.op.regions[i] = r;
		l.buffers[i] = r.start - p.offset;
	}
	return enqueue(stream, memcpy(malloc(sizeof l), &l, sizeof l));
}
