// Package computetest is the conformance suite that every compute.Device passes.
package computetest

import (
	"maps"
	"os"
	"slices"
	"testing"
	"unsafe"

	"github.com/gemmbatch/gemmbatch/compute"
)

// Run checks a device against the contract in package compute. It calls open
// for each group of checks, and closes what open returns.
func Run(t *testing.T, open func(*testing.T) compute.Device) {
	first := open(t)
	info := first.Info()
	if err := first.Close(); err != nil {
		t.Fatalf("Close: %v", err)
	}
	t.Run("device", func(t *testing.T) {
		r := newRig(t, open)
		t.Run("info", r.with(checkInfo))
		t.Run("memory", r.with(checkMemory))
		if !info.Shared {
			t.Run("copies", r.with(checkCopies))
			t.Run("placed copies", r.with(checkPlacedCopies))
		}
	})
	if info.KernelRate > 0 {
		t.Run("kernels", func(t *testing.T) { RunKernels(t, open, false) })
	}
	for _, dtype := range slices.Sorted(maps.Keys(info.Rates)) {
		t.Run(dtype.String(), func(t *testing.T) {
			r := newRig(t, open)
			r.dtype = dtype
			t.Run("orders", r.with(checkOrders))
			t.Run("shapes", r.with(checkShapes))
			t.Run("triangles", r.with(checkTriangles))
			t.Run("longest", r.with(checkLongestRun))
			if dtype.IsFloat() {
				t.Run("nonfinite", r.with(checkNonFinite))
				t.Run("subnormals", r.with(checkSubnormals))
				t.Run("identity", r.with(checkIdentity))
			}
			if dtype == dtype.Float() {
				t.Run("distances", r.with(checkDistances))
				t.Run("uniform", r.with(checkUniform))
			}
			if _, ok := r.device.(compute.Packer); ok {
				t.Run("packed", r.with(checkPacked))
			}
			t.Run("events", r.with(checkEvents))
			t.Run("goroutines", r.with(checkGoroutines))
			if reusable, ok := r.device.(compute.Reusable); ok {
				if err := reusable.Clear(); err != nil {
					t.Fatalf("Clear: %v", err)
				}
				t.Run("cleared", r.with(checkTriangles))
			}
		})
	}
}

func checkInfo(r rig) {
	info := r.info
	if info.Backend == "" || info.Model == "" || len(info.Rates) == 0 {
		r.Errorf("a device needs a back end, a model and a rate: %+v", info)
	}
	for dtype, rate := range info.Rates {
		if !(rate > 0) {
			r.Errorf("the rate of %s is %v", dtype, rate)
		}
	}
	if info.ExtraError*info.BlockDepth > compute.MaxExtraError || info.ExtraError > 0 && info.BlockDepth == 0 {
		r.Errorf("an ExtraError needs a BlockDepth, and the two must be within MaxExtraError: %+v", info)
	}
	for name, given := range map[string]bool{"Memory": info.Memory > 0, "MaxAlloc": info.MaxAlloc > 0, "LinkRate": info.LinkRate > 0} {
		if given == info.Shared {
			r.Errorf("%s must be set exactly when the device is not Shared: %+v", name, info)
		}
	}
}

func checkMemory(r rig) {
	for _, size := range []int{1, 4096, 100_001} {
		host, err := r.device.AllocHost(size)
		r.must(err)
		if len(host) != size {
			r.Fatalf("AllocHost(%d) gave %d bytes", size, len(host))
		}
		if uintptr(unsafe.Pointer(&host[0]))%uintptr(os.Getpagesize()) != 0 {
			r.Errorf("AllocHost(%d) is not aligned to a page", size)
		}
		clear(host)
		buffer, err := r.device.Alloc(size)
		r.must(err)
		if buffer.Len() != size {
			r.Errorf("Alloc(%d) gave %d bytes", size, buffer.Len())
		}
	}
}
