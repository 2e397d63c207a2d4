package pipeline_test

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/element"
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

// skipsCaller looks past the functions through which every worker waits.
func (f forgetful) skipsCaller(call string) bool {
	var stack [8]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(3, stack[:])])
	frame, _ := frames.Next()
	for slices.Contains([]string{".reach", ".await", ".finishQueued"}, path.Ext(frame.Function)) {
		frame, _ = frames.Next()
	}
	place := fmt.Sprint(call, " at ", path.Base(frame.File), ":", frame.Line)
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
	if s.skipsCaller("Record") {
		return nil
	}
	return s.Stream.Record(e.(forgetfulEvent).Event)
}

type forgetfulEvent struct {
	compute.Event
	forgetful
}

func (e forgetfulEvent) Sync() error {
	if e.skipsCaller("Sync") {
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

var smallGPU = plan.Limits{Threads: 2, DeviceMemory: 64 << 10}

// gpuJob is a job, and limits under which it has the passes that its name says.
type gpuJob struct {
	*generator
	limits plan.Limits
}

func gpuJobs() map[string]gpuJob {
	long, tall, gram := newGenerator(1), newGenerator(1), newGenerator(1)
	z := gram.data(matrix.Float32, 130, 16, matrix.RowMajor)
	gram.job.output(times(z, transpose(z)), matrix.RowMajor)
	band := generated(element.Band{Low: 3, High: 3 * compute.MaxSubtotal}, matrix.Float32, 24, 3*compute.MaxSubtotal+900)
	long.job.output(times(band, transpose(band)), matrix.RowMajor)
	x := tall.data(matrix.Int8, 9000, 16, matrix.RowMajor)
	tall.job.output(times(x, mapped("add", times(transpose(x), x), reduced("sum", 0, x))), matrix.RowMajor)
	return map[string]gpuJob{
		"a triangle of long sums, in tiles": {long, plan.Limits{Threads: 2, Arena: 4 << 10}},
		"sweeps of an input that stays":     {tall, plan.Limits{Threads: 2, Memory: 36 << 20}},
		"a triangle of many tiles":          {gram, plan.Limits{Threads: 2, DeviceMemory: 60 << 10}},
		"many steps":                        {largeProduct(), plan.Limits{Threads: 2, DeviceMemory: 100 << 10}},
	}
}

func TestEverySynchronisationIsNeeded(t *testing.T) {
	t.Parallel()
	// Each run is broken off once, so that it saves its state and takes it up again.
	runWithout := func(j gpuJob, place string, places *sync.Map) error {
		sim := cudatest.New(t, cudatest.Config{Latency: 50 * time.Microsecond})
		a := j.mustPrepare(t, forgetful{sluggish(sim.Backend()), place, places}, j.limits)
		a.env.CheckpointEvery, a.journal.crashEvery = 1, 1
		err := a.run(t.Context())
		if a.env.CheckpointEvery = 0; errors.Is(err, errCrash) {
			err = a.run(t.Context())
		}
		return errors.Join(err, j.check(a.outputs), sim.Report().Err())
	}
	visits := map[string][]gpuJob{}
	for name, j := range gpuJobs() {
		places := new(sync.Map)
		if err := runWithout(j, "", places); err != nil {
			t.Fatal(name, err)
		}
		for place := range places.Range {
			visits[place.(string)] = append(visits[place.(string)], j)
		}
	}
	for place, jobs := range visits {
		// Another wait can come first by chance, and cover for the missing one.
		if !slices.ContainsFunc(slices.Repeat(jobs, 10), func(j gpuJob) bool { return runWithout(j, place, new(sync.Map)) != nil }) {
			t.Errorf("nothing goes wrong without the %s", place)
		}
	}
	// A Record and a Sync for each of: an upload, a download, both for a checkpoint, a whole value, an operand
	// slot, a tile of C, its sums, its mirroring, a crew's strips, a lane's unit, and adding up a unit's totals.
	if len(visits) != 24 {
		t.Errorf("%d places were tried, want 24: %v", len(visits), slices.Sorted(maps.Keys(visits)))
	}
}

func TestCopiesAndProductsAreInFlightTogether(t *testing.T) {
	tall := newGenerator(2)
	tall.job.output(times(tall.data(matrix.Float32, 8000, 24, matrix.RowMajor), tall.data(matrix.Float32, 24, 8, matrix.RowMajor)), matrix.RowMajor)
	for method, g := range map[string]*generator{"tiles": largeProduct(), "sweep": tall} {
		sim := cudatest.New(t, cudatest.Config{Latency: 50 * time.Microsecond})
		a := g.mustPrepare(t, forgetful{sluggish(sim.Backend()), "", new(sync.Map)}, smallGPU)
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
