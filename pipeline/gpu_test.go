package pipeline_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// forgetful is a back end that notes each place where an event is recorded or
// awaited, and does nothing at the one named by skip.
type forgetful struct {
	compute.Backend
	skip   string
	places *sync.Map
}

func (f forgetful) skipsCaller() bool {
	_, file, line, _ := runtime.Caller(2)
	place := fmt.Sprint(file, ":", line)
	f.places.Store(place, true)
	return place == f.skip
}

func (f forgetful) Open(index int) (compute.Device, error) {
	d, err := f.Backend.Open(index)
	return forgetfulDevice{d, f}, err
}

type forgetfulDevice struct {
	compute.Device
	forgetful forgetful
}

func (d forgetfulDevice) NewStream(threads int) (compute.Stream, error) {
	s, err := d.Device.NewStream(threads)
	return forgetfulStream{s, d.forgetful}, err
}

func (d forgetfulDevice) NewEvent() (compute.Event, error) {
	e, err := d.Device.NewEvent()
	return forgetfulEvent{e, d.forgetful}, err
}

type forgetfulStream struct {
	compute.Stream
	forgetful
}

// Download lingers, as over a slow link.
func (s forgetfulStream) Download(dst matrix.View, src compute.Tile) error {
	defer time.Sleep(2 * time.Millisecond)
	return s.Stream.Download(dst, src)
}

func (s forgetfulStream) Record(e compute.Event) error {
	if s.skipsCaller() {
		return nil
	}
	return s.Stream.Record(e.(forgetfulEvent).Event)
}

type forgetfulEvent struct {
	compute.Event
	forgetful
}

func (e forgetfulEvent) Sync() error {
	if e.skipsCaller() {
		return nil
	}
	return e.Event.Sync()
}

// largeProduct has operands that are each several times the device memory of smallGPU.
func largeProduct() *generator {
	g := newGenerator(1)
	g.job.output(times(g.data(matrix.Float32, 130, 260, matrix.RowMajor), g.data(matrix.Float32, 260, 140, matrix.ColMajor)), matrix.RowMajor)
	return g
}

var smallGPU = plan.Limits{Threads: 2, DeviceMemory: 100 << 10}

func TestEverySynchronisationIsNeeded(t *testing.T) {
	g, places := largeProduct(), new(sync.Map)
	runWithout := func(place string) error {
		sim := cudatest.New(t, cudatest.Config{Latency: 50 * time.Microsecond})
		a := g.mustPrepare(t, forgetful{sim.Backend(), place, places}, smallGPU)
		return errors.Join(a.run(t.Context()), g.check(a.outputs), sim.Report().Err())
	}
	if err := runWithout(""); err != nil {
		t.Fatal(err)
	}
	count := 0
	for place := range places.Range {
		if count++; runWithout(place.(string)) == nil {
			t.Errorf("nothing goes wrong without the call at %s", place)
		}
	}
	// A Record and a Sync for each of: a copy, an operand slot and a tile of C.
	if count != 6 {
		t.Errorf("%d places were tried, want 6", count)
	}
}

func TestCopiesAndProductsAreInFlightTogether(t *testing.T) {
	tall := newGenerator(2)
	tall.job.output(times(tall.data(matrix.Float32, 8000, 24, matrix.RowMajor), tall.data(matrix.Float32, 24, 8, matrix.RowMajor)), matrix.RowMajor)
	for method, g := range map[string]*generator{"tiles": largeProduct(), "sweep": tall} {
		sim := cudatest.New(t, cudatest.Config{Latency: 50 * time.Microsecond})
		a := g.mustPrepare(t, forgetful{sim.Backend(), "", new(sync.Map)}, smallGPU)
		g.mustAgree(t, a, errors.Join(a.run(t.Context()), sim.Report().Err()))
		report := sim.Report()
		up, down := report.Together(cudatest.Upload, cudatest.Compute), report.Together(cudatest.Download, cudatest.Compute)
		if up == 0 || down == 0 || a.plan.Passes[0].Kind != method || report.PeakDeviceBytes > smallGPU.DeviceMemory+1<<20 {
			t.Errorf("%d uploads and %d downloads beside products, %d bytes on the device\n%s", up, down, report.PeakDeviceBytes, a.describe())
		}
	}
}

func TestIntermediatesStayOnTheDevice(t *testing.T) {
	const n = 256
	g := newGenerator(3)
	chain := times(times(g.data(matrix.Float32, n, n, g.order()), g.data(matrix.Float32, n, n, g.order())), g.data(matrix.Float32, n, n, g.order()))
	g.job.output(chain, matrix.RowMajor)
	places := []program.Place{}
	for _, arena := range []int{0, 12 << 10} {
		sim := cudatest.New(t, cudatest.Config{Seed: 5})
		a := g.mustPrepare(t, sim.Backend(), plan.Limits{Threads: 2, Arena: arena})
		g.mustAgree(t, a, errors.Join(a.run(t.Context()), sim.Report().Err()))
		if down := sim.Report().Total(cudatest.Download); down != 4*n*n {
			t.Errorf("%d bytes came down, want only the result's %d\n%s", down, 4*n*n, a.describe())
		}
		places = append(places, a.plan.Passes[0].Stores[0].Place)
	}
	if !slices.Contains(places, program.OnDevice) {
		t.Errorf("no tiled product was kept on the device: %v", places)
	}
}
