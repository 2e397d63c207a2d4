// The lock, the settings, the log and injected failures. The settings and the
// log are files beside the library, so a test reaches them in any process.
#include "sim.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <unistd.h>

struct config config;
CUresult sticky[MAX_GPUS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int log_file = -1;

static void die(const char *why) {
	fprintf(stderr, "CUDA simulator: %s\n", why);
	abort();
}

static int open_beside(const char *name, int flags) {
	Dl_info self;
	char path[4096];
	if (!dladdr(&config, &self) || !strrchr(self.dli_fname, '/')) die("cannot find its own folder");
	snprintf(path, sizeof path, "%.*s/%s", (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname, name);
	int file = open(path, flags | O_CLOEXEC);
	if (file < 0) die(path);
	return file;
}

static void start(void) {
	struct config *c = &config;
	FILE *settings = fdopen(open_beside("settings", O_RDONLY), "r");
	if (fscanf(settings, "%lld %lld %lld %lld %lld %lld %lld %lld %lld %lld %lld %lld %lld %63s", &c->gpus, &c->capability,
			   &c->processors, &c->driver_version, &c->max_pitch, &c->memory, &c->integrated, &c->no_compiler, &c->seed,
			   &c->latency_us, &c->fail_call, &c->fail_signal, &c->fail_gpu, c->fail_function) != 14)
		die("bad settings");
	fclose(settings);
	log_file = open_beside("log", O_WRONLY | O_APPEND);
}

void note(const char *format, ...) {
	char line[512];
	va_list args;
	va_start(args, format);
	vsnprintf(line, sizeof line - 1, format, args);
	va_end(args);
	strcat(line, "\n");
	if (write(log_file, line, strlen(line)) < 0) die("cannot write the log");
}

void hold(const char *resource, long long bytes) { note("hold %s %lld %d", resource, bytes, current_gpu()); }

void drop(const char *resource, long long bytes) { note("drop %s %lld %d", resource, bytes, current_gpu()); }

void pause_unlocked(void) {
	if (!config.latency_us) return;
	pthread_mutex_unlock(&lock);
	usleep(config.latency_us);
	pthread_mutex_lock(&lock);
}

// unversioned is the length of a symbol without its _v2.
static int unversioned(const char *symbol) { return strcspn(symbol, "_"); }

static bool is(const char *symbol, const char *name) {
	return unversioned(symbol) == (int)strlen(name) && !strncmp(symbol, name, strlen(name));
}

CUresult injected(const char *function, int gpu) {
	static long long calls;
	if (config.fail_gpu >= 0 && gpu != config.fail_gpu) return CUDA_SUCCESS;
	if (!is(function, config.fail_function) || ++calls != config.fail_call) return CUDA_SUCCESS;
	if (config.fail_signal) {
		// The caller stays here long enough for its process to take notice.
		kill(getpid(), config.fail_signal);
		for (int i = 0; i < 30; i++) usleep(10000);
		return CUDA_SUCCESS;
	}
	if (is(function, "cuInit")) return CUDA_ERROR_NO_DEVICE;
	if (is(function, "cuMemAlloc") || is(function, "cuMemHostAlloc")) return CUDA_ERROR_OUT_OF_MEMORY;
	return CUDA_ERROR_UNKNOWN;
}

CUresult enter(const char *function, enum needs needs) {
	pthread_mutex_lock(&lock);
	if (log_file < 0) start();
	note("call %.*s", unversioned(function), function);
	if (needs >= DRIVER && !initialised) return FAULT(CUDA_ERROR_NOT_INITIALIZED, "%s before cuInit", function);
	if (needs == CONTEXT && !current_context())
		return FAULT(CUDA_ERROR_INVALID_CONTEXT, "%s on a thread with no live context", function);
	maybe_advance();
	CUresult status = injected(function, needs == CONTEXT ? current_gpu() : -1);
	return needs == CONTEXT && sticky[current_gpu()] ? sticky[current_gpu()] : status;
}

void leave(const CUresult *status) {
	(void)status;
	pthread_mutex_unlock(&lock);
}

static const struct {
	CUresult status;
	const char *name, *meaning;
} statuses[] = {
#define STATUS(name, meaning) {name, #name, meaning}
	STATUS(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
	STATUS(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
	STATUS(CUDA_ERROR_NOT_INITIALIZED, "initialization error"),
	STATUS(CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
	STATUS(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
	STATUS(CUDA_ERROR_INVALID_CONTEXT, "invalid device context"),
	STATUS(CUDA_ERROR_INVALID_PTX, "a PTX JIT compilation failed"),
	STATUS(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, "PTX JIT compiler library not found"),
	STATUS(CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"),
	STATUS(CUDA_ERROR_NOT_FOUND, "named symbol not found"),
	STATUS(CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
	STATUS(CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"),
	STATUS(CUDA_ERROR_UNKNOWN, "unknown error"),
};

static CUresult describe(CUresult status, const char **text, bool by_name) {
	*text = NULL;
	for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++)
		if (statuses[i].status == status) *text = by_name ? statuses[i].name : statuses[i].meaning;
	return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult status, const char **text) { return describe(status, text, true); }

CUresult cuGetErrorString(CUresult status, const char **text) { return describe(status, text, false); }
