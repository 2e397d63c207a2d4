package cl

import (
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

func TestConstantsMatchKhronosHeaders(t *testing.T) {
	definitions := map[string]string{}
	for _, name := range []string{"cl.h", "cl_ext.h"} {
		header, err := os.ReadFile(filepath.Join("/usr/include/CL", name))
		need.That(t, "opencl-headers", err)
		for _, match := range regexp.MustCompile(`(?m)^#define (CL_\w+) +(.+)$`).FindAllStringSubmatch(string(header), -1) {
			definitions[match[1]] = match[2]
		}
	}
	constants := map[string]int64{
		"CL_DEVICE_TYPE_GPU":                  deviceTypeGPU,
		"CL_DEVICE_TYPE_ALL":                  deviceTypeAll,
		"CL_DEVICE_TYPE":                      deviceType,
		"CL_DEVICE_VENDOR_ID":                 deviceVendorID,
		"CL_DEVICE_MAX_COMPUTE_UNITS":         deviceMaxComputeUnits,
		"CL_DEVICE_MAX_WORK_GROUP_SIZE":       deviceMaxWorkGroupSize,
		"CL_DEVICE_MAX_WORK_ITEM_SIZES":       deviceMaxWorkItemSizes,
		"CL_DEVICE_MAX_CLOCK_FREQUENCY":       deviceMaxClockFrequency,
		"CL_DEVICE_MAX_MEM_ALLOC_SIZE":        deviceMaxMemAllocSize,
		"CL_DEVICE_SINGLE_FP_CONFIG":          deviceSingleFPConfig,
		"CL_DEVICE_GLOBAL_MEM_SIZE":           deviceGlobalMemSize,
		"CL_DEVICE_LOCAL_MEM_SIZE":            deviceLocalMemSize,
		"CL_DEVICE_ENDIAN_LITTLE":             deviceEndianLittle,
		"CL_DEVICE_AVAILABLE":                 deviceAvailable,
		"CL_DEVICE_COMPILER_AVAILABLE":        deviceCompilerAvailable,
		"CL_DEVICE_NAME":                      deviceName,
		"CL_DRIVER_VERSION":                   driverVersion,
		"CL_DEVICE_VERSION":                   deviceVersion,
		"CL_DEVICE_DOUBLE_FP_CONFIG":          deviceDoubleFPConfig,
		"CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT": deviceNativeVectorWidthFloat,
		"CL_FP_DENORM":                        fpDenorm,
		"CL_FP_INF_NAN":                       fpInfNaN,
		"CL_FP_ROUND_TO_NEAREST":              fpRoundToNearest,
		"CL_MEM_READ_WRITE":                   memReadWrite,
		"CL_MEM_ALLOC_HOST_PTR":               memAllocHostPtr,
		"CL_MAP_READ":                         mapRead,
		"CL_MAP_WRITE":                        mapWrite,
		"CL_PROGRAM_BINARY_SIZES":             programBinarySizes,
		"CL_PROGRAM_BINARIES":                 programBinaries,
		"CL_PROGRAM_BUILD_LOG":                programBuildLog,
		"CL_KERNEL_WORK_GROUP_SIZE":           kernelWorkGroupSize,
	}
	for status := Status(-1); status >= platformNotFound; status-- {
		if name := status.name(); name != "" {
			constants[name] = int64(status)
		}
	}
	for name, ours := range constants {
		theirs, err := types.Eval(token.NewFileSet(), nil, token.NoPos, definitions[name])
		if err != nil || theirs.Value.String() != strconv.FormatInt(ours, 10) {
			t.Errorf("%s is %d, but the header has %q", name, ours, definitions[name])
		}
	}
}

func TestStatusMessages(t *testing.T) {
	for status, want := range map[Status]string{
		-4:    "clFlush: CL_MEM_OBJECT_ALLOCATION_FAILURE (out of device memory)",
		-54:   "clFlush: CL_INVALID_WORK_GROUP_SIZE",
		-9999: "clFlush: OpenCL status -9999",
	} {
		if got := (&function{name: "clFlush"}).check(status).Error(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestMissingLibraryIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "libOpenCL.so.1")
	if err := load(path); err == nil || !strings.Contains(err.Error(), "cannot be loaded") || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}
