package runner_test

import (
	"errors"
	"math"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/npy"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// faultyNPY lets a Fault see the reads of input files too.
type faultyNPY struct {
	npy.NPY
	fault state.Fault
}

func (f faultyNPY) Open(in matio.Input, sel matio.Selection) (matio.Source, error) {
	return f.NPY.Open(faultyInput{in, f.fault}, sel)
}

type faultyInput struct {
	matio.Input
	fault state.Fault
}

func (f faultyInput) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.fault(state.OpRead, f.Name()); err != nil {
		return 0, err
	}
	return f.Input.ReadAt(p, offset)
}

// runFailing fails the nth operation of a kind. It reports whether there was one.
func (r *rig) runFailing(op state.Op, nth int32) (bool, error) {
	r.Setenv(runner.CheckpointVariable, "1ns")
	defer r.Setenv(runner.CheckpointVariable, "")
	var count atomic.Int32
	failing := r.Runner
	failing.Fault = func(this state.Op, _ string) error {
		if this == op && count.Add(1) == nth {
			return syscall.EIO
		}
		return nil
	}
	failing.Formats = []matio.Format{faultyNPY{fault: failing.Fault}}
	_, err := failing.Run(r.Context(), r.job())
	return count.Load() >= nth, err
}

func TestAFailureAtEachOperationLeavesTheOldOutputs(t *testing.T) {
	r := newRig(t, 40, 8)
	r.Verify = true // which reads the outputs back
	want := map[string]map[string][]byte{}
	old, next := "2", "3"
	for _, scale := range []string{next, old} {
		r.Vars["scale"] = scale
		r.want(runner.Done)
		want[scale] = r.outputs()
	}
	for _, op := range []state.Op{state.OpRead, state.OpWrite, state.OpSync, state.OpRename} {
		nth := int32(0)
		for failed := true; failed; old, next = next, old {
			var err error
			nth++
			r.Vars["scale"] = next
			if failed, err = r.runFailing(op, nth); failed {
				if !errors.Is(err, syscall.EIO) || !strings.Contains(err.Error(), r.dir) {
					t.Fatalf("%s number %d gives %v", op, nth, err)
				}
				r.wantOutputs(want[old])
				r.want(runner.Done)
			}
			r.wantOutputs(want[next])
			r.wantNoLeftovers()
		}
		if t.Logf("failed each of %d %ss", nth-1, op); nth < 3 {
			t.Fatal("that is too few")
		}
	}
}

func TestAnInputThatChangesFailsTheRun(t *testing.T) {
	t.Setenv(runner.CheckpointVariable, "1ns")
	for name, change := range map[string]func(*rig){
		"truncated":   func(r *rig) { r.must(os.Truncate(r.path("w.npy"), 130)) },
		"shard cut":   func(r *rig) { r.must(os.Truncate(r.path("x-2.npy"), 130)) },
		"rewritten":   func(r *rig) { r.rewrite("w.npy") },
		"deleted":     func(r *rig) { r.must(os.Remove(r.path("w.npy"))) },
		"shard added": func(r *rig) { r.save("x-3.npy", random(2, 8, 9)) },
		"replaced": func(r *rig) {
			r.save("next.npy", random(8, 8, 9))
			r.must(os.Rename(r.path("next.npy"), r.path("w.npy")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 20, 8)
			r.want(runner.Done)
			r.Vars["scale"] = "3"
			r.atStart(func() { change(r) })
			if err := r.fail("during the run"); refused(err) {
				t.Fatalf("%v is a refusal", err)
			}
			r.wantNoLeftovers()
		})
	}
}

func TestALongRunStopsSoonAfterAnInputChanges(t *testing.T) {
	t.Setenv(runner.CheckpointVariable, "20ms")
	r := newRig(t, 8, 8)
	r.write("job.yaml", "inputs: {W: w.npy}\nsteps: {G: 'sum(randn(1000000000000, 8) @ W, axis=0)'}\noutputs: {G: out/g.npy}\n")
	r.atStart(func() { r.rewrite("w.npy") })
	_ = r.fail("input W changed")
	r.wantNoLeftovers()
}

func TestAValueThatDoesNotFitLeavesNothing(t *testing.T) {
	t.Setenv(runner.CheckpointVariable, "1ns")
	r := newRig(t, 20, 8)
	r.edit("out/p.arrow", "{path: out/p.arrow, dtype: int32}")
	_ = r.fail("has a fraction, and int32 holds only whole numbers")
	if _, err := os.Lstat(r.path("out")); err == nil {
		t.Fatalf("left the output folder, with %q", r.books())
	}
}

func TestVerifyCatchesOneCorruptedTile(t *testing.T) {
	r := newRig(t, 3000, 64)
	honest := &fakeBackend{name: "cpu"}
	r.Backends[0], r.Verify = honest, true
	r.want(runner.Done)
	r.Force = true
	for _, nth := range []int32{1, honest.products.Load() / 2, honest.products.Load()} {
		r.Backends[0] = &fakeBackend{name: "cpu", corrupt: nth}
		if err := r.fail("verification failed"); refused(err) {
			t.Fatalf("%v is a refusal", err)
		}
	}
}

func TestVerifyAcceptsNaNAndInfAndChangesNoBit(t *testing.T) {
	for _, value := range []float64{math.NaN(), math.Inf(1), math.MaxFloat32, math.SmallestNonzeroFloat32} {
		r := newRig(t, 300, 40)
		x := random(150, 40, 1)
		matrix.Fill(x.Sub(matrix.Rect{Row: 7, Col: 3, Rows: 1, Cols: 2}), value)
		r.save("x-1.npy", x)
		r.edit("G: out/g.npy", "G: out/g.npy\n  H: out/h.npy")
		r.want(runner.Done)
		want := r.outputs()
		r.Verify = true
		r.want(runner.Done)
		r.wantOutputs(want)
	}
}
