// Loaded ahead of the OpenCL library, this refuses every rectangle copy that some
// reading of the specification lets a driver refuse, and every program that would be
// right only on a driver that is more exact than it must be. It passes the others on.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) ((__typeof__(&function))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #function))

// end is the buffer or the host memory of a rectangle copy.
struct end {
	const size_t *origin;
	size_t row_pitch, slice_pitch;
};

static const char *fault_in_end(struct end *e, const size_t *region) {
	if (!e->origin) return "an origin is null";
	if (!e->row_pitch) e->row_pitch = region[0];
	if (!e->slice_pitch) e->slice_pitch = region[1] * e->row_pitch;
	if (e->row_pitch < region[0]) return "a row pitch is less than the width";
	if (e->slice_pitch < region[1] * e->row_pitch) return "a slice pitch is less than the rows";
	if (e->slice_pitch % e->row_pitch) return "a slice pitch is not whole rows";
	if (e->origin[2] || region[2] != 1) return "the rectangle has a third dimension";
	if (e->origin[0] + region[0] > e->row_pitch) return "x + width is beyond the pitch";
	return NULL;
}

static const char *fault_in(cl_mem memory, struct end buffer, struct end host, const size_t *region, const void *pointer) {
	if (!pointer || !region) return "the host pointer or the region is null";
	if (!region[0] || !region[1] || !region[2]) return "the region is empty";
	const char *fault = fault_in_end(&buffer, region);
	if (fault || (fault = fault_in_end(&host, region))) return fault;
	size_t size = 0, start = buffer.origin[1] * buffer.row_pitch + buffer.origin[0];
	REAL(clGetMemObjectInfo)(memory, CL_MEM_SIZE, sizeof size, &size, NULL);
	return start + buffer.slice_pitch > size ? "the last line, with its padding, ends outside the buffer" : NULL;
}

#define STRICT(function, host_type)                                                                                              \
	cl_int function(cl_command_queue queue, cl_mem memory, cl_bool blocking, const size_t *origin, const size_t *host_origin,    \
					const size_t *region, size_t row_pitch, size_t slice_pitch, size_t host_row_pitch, size_t host_slice_pitch,  \
					host_type pointer, cl_uint waits, const cl_event *wait_list, cl_event *event) {                              \
		const char *fault = fault_in(memory, (struct end){origin, row_pitch, slice_pitch},                                       \
									 (struct end){host_origin, host_row_pitch, host_slice_pitch}, region, pointer);              \
		if (fault) {                                                                                                             \
			fprintf(stderr, "a strict driver refuses " #function ": %s\n", fault);                                               \
			return CL_INVALID_VALUE;                                                                                             \
		}                                                                                                                        \
		return REAL(function)(queue, memory, blocking, origin, host_origin, region, row_pitch, slice_pitch, host_row_pitch,      \
							  host_slice_pitch, pointer, waits, wait_list, event);                                               \
	}

STRICT(clEnqueueReadBufferRect, void *)
STRICT(clEnqueueWriteBufferRect, const void *)

static int takes_roots(cl_program program) {
	size_t size = 0;
	REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, 0, NULL, &size);
	char *source = calloc(size + 1, 1);
	REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, size, source, NULL);
	const int found = strstr(source, "sqrt") != NULL;
	free(source);
	return found;
}

// A processor rounds quotients and roots correctly without being asked, and a GPU does not.
cl_int clBuildProgram(cl_program program, cl_uint devices, const cl_device_id *device_list, const char *options,
					  void(CL_CALLBACK *notify)(cl_program, void *), void *data) {
	if (takes_roots(program) && !(options && strstr(options, "-cl-fp32-correctly-rounded-divide-sqrt"))) {
		fputs("a strict driver would approximate this program's quotients and roots\n", stderr);
		return CL_INVALID_BUILD_OPTIONS;
	}
	return REAL(clBuildProgram)(program, devices, device_list, options, notify, data);
}
