package runner_test

import (
	"cmp"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

// fakeBackend is the processor under another name, with other claims and faults.
type fakeBackend struct {
	name    string
	gpu     bool
	rate    float64 // 0 for the true one
	bytes   int64   // of host memory, beyond the true need
	ruleOut bool    // as a runner.Scout
	openErr error
	gemmErr error
	corrupt int32 // the number of the product that goes wrong

	probed   bool
	opened   int
	products atomic.Int32
}

func (b *fakeBackend) Name() string     { return b.name }
func (b *fakeBackend) MayHaveGPU() bool { return !b.ruleOut }

func (b *fakeBackend) Devices() ([]compute.Info, error) {
	b.probed = true
	infos, err := cpu.Backend{}.Devices()
	if err != nil {
		return nil, err
	}
	return []compute.Info{b.disguise(infos[0])}, nil
}

func (b *fakeBackend) disguise(info compute.Info) compute.Info {
	info.Backend, info.GPU, info.StreamBytes = b.name, b.gpu, info.StreamBytes+b.bytes
	for dtype, rate := range info.Rates {
		info.Rates[dtype] = cmp.Or(b.rate, rate)
	}
	return info
}

func (b *fakeBackend) Open(index int) (compute.Device, error) {
	if b.openErr != nil {
		return nil, b.openErr
	}
	b.opened++
	device, err := cpu.Backend{}.Open(index)
	return fakeDevice{device, b}, err
}

type fakeDevice struct {
	compute.Device
	backend *fakeBackend
}

func (d fakeDevice) Info() compute.Info { return d.backend.disguise(d.Device.Info()) }

func (d fakeDevice) NewStream(threads int) (compute.Stream, error) {
	stream, err := d.Device.NewStream(threads)
	return fakeStream{stream, d.backend}, err
}

type fakeStream struct {
	compute.Stream
	backend *fakeBackend
}

func (s fakeStream) Gemm(g compute.Gemm) error {
	if s.backend.gemmErr != nil {
		return s.backend.gemmErr
	}
	err := s.Stream.Gemm(g)
	if c := g.C.View(); s.backend.products.Add(1) == s.backend.corrupt {
		matrix.Fill(c.Sub(matrix.Rect{Rows: 1, Cols: 1}), 1+1.5*c.At(0, 0))
	}
	return err
}

func TestAutoTakesAGPUOnlyWhereItFinishesSooner(t *testing.T) {
	const slow, fast = 100, 1e12
	for name, c := range map[string]struct {
		cpuRate float64
		other   *fakeBackend
		device  string
		probed  bool
	}{
		"long job":         {slow, &fakeBackend{gpu: true, rate: fast}, "opencl:0", true},
		"short job":        {0, &fakeBackend{gpu: true, rate: fast}, "cpu", false},
		"slow GPU":         {slow, &fakeBackend{gpu: true, rate: slow}, "cpu", true},
		"posing processor": {slow, &fakeBackend{rate: fast}, "cpu", true},
		"ruled out":        {slow, &fakeBackend{gpu: true, rate: fast, ruleOut: true}, "cpu", false},
		"no plan":          {slow, &fakeBackend{gpu: true, rate: fast, bytes: 1 << 50}, "cpu", true},
		"does not start":   {slow, &fakeBackend{gpu: true, rate: fast, openErr: errors.New("no library")}, "cpu", true},
		"builds nothing":   {slow, &fakeBackend{gpu: true, rate: fast, gemmErr: compute.ErrNotBuilt}, "cpu", true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 200, 32)
			c.other.name = "opencl"
			r.Backends = []compute.Backend{&fakeBackend{name: "cpu", rate: c.cpuRate}, c.other}
			report := r.want(runner.Done)
			if used := c.other.products.Load() > 0; report.Device != c.device || used != (c.device != "cpu") || c.other.probed != c.probed {
				t.Fatalf("reported %s; the other device was probed: %v, and used: %v", report.Device, c.other.probed, used)
			}
		})
	}
}

func TestANamedDeviceIsUsedOrRefused(t *testing.T) {
	r := newRig(t, 20, 8)
	named := &fakeBackend{name: "opencl"}
	r.Backends, r.Force = append(r.Backends, named), true
	r.Flags["device"] = "opencl"
	if report := r.want(runner.Done); report.Device != "opencl:0" || named.products.Load() == 0 || named.probed || named.opened != 1 {
		t.Fatalf("ran on %s, opened %d times; listed the devices: %v", report.Device, named.opened, named.probed)
	}
	named.openErr = errors.New("no library")
	for _, name := range []string{"opencl", "opencl:3"} {
		r.Flags["device"] = name
		if err := r.fail("cannot use the device " + name + ": no library"); !refused(err) {
			t.Fatalf("%v is not a refusal", err)
		}
	}
}
