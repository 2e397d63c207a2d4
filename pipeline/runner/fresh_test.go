package runner_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gemmbatch/gemmbatch/pipeline/runner"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// rewrite changes an input's values but not its size, inode or mtime.
func (r *rig) rewrite(name string) {
	info, err := os.Stat(r.path(name))
	r.must(err)
	f, err := os.OpenFile(r.path(name), os.O_WRONLY, 0)
	r.must(err)
	_, err = f.WriteAt(make([]byte, 4), info.Size()-4)
	r.must(errors.Join(err, f.Close(), os.Chtimes(r.path(name), time.Time{}, info.ModTime())))
}

func TestAJobRunsAgainOnlyIfItsResultsCouldDiffer(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*rig)
		reason string
	}{
		"nothing":        {func(*rig) {}, ""},
		"comment":        {func(r *rig) { r.edit("X @ W.T", "( X@W.T )   # project") }, ""},
		"how to run":     {func(r *rig) { r.Flags["memory"], r.Flags["threads"] = "100MiB", "1" }, ""},
		"expression":     {func(r *rig) { r.edit("W.T", "W") }, "the job changed"},
		"variable":       {func(r *rig) { r.Vars["scale"] = "3" }, "the job changed"},
		"precision":      {func(r *rig) { r.Flags["precision"] = "high" }, "the job changed"},
		"output type":    {func(r *rig) { r.edit("out/g.npy", "{path: out/g.npy, dtype: float64}") }, "the job changed"},
		"mtime put back": {func(r *rig) { r.rewrite("x-2.npy") }, "x-2.npy"},
		"new shard":      {func(r *rig) { r.save("x-3.npy", random(2, 8, 9)) }, "the list of files in input X changed"},
		"output deleted": {func(r *rig) { r.must(os.Remove(r.path("out/p.arrow"))) }, "p.arrow does not exist"},
		"output edited":  {func(r *rig) { r.rewrite("out/g.npy") }, "g.npy changed"},
		"force":          {func(r *rig) { r.Force = true }, "forced"},
		"verify":         {func(r *rig) { r.Verify = true }, "not verified"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 20, 8)
			r.want(runner.Done)
			c.change(r)
			forecast := r.forecast()
			if forecast.WouldRun != (c.reason != "") || !strings.Contains(forecast.Reason, c.reason) {
				t.Fatalf("would run: %v, because %s", forecast.WouldRun, forecast.Reason)
			}
			if forecast.WouldRun {
				if report := r.want(runner.Done); report.Reason != forecast.Reason {
					t.Fatalf("ran because %s", report.Reason)
				}
			}
			r.Force, r.Formats, r.Backends = false, nil, nil // a fresh job decodes no input and opens no device
			r.want(runner.Fresh)
			r.wantNoLeftovers()
		})
	}
}

func TestPlanningWritesNothing(t *testing.T) {
	r := newRig(t, 20, 8)
	forecast := r.forecast()
	if _, err := os.Lstat(r.path("out")); err == nil || len(r.books()) > 0 {
		t.Fatal("planning made files")
	}
	r.want(runner.Done)
	for _, out := range forecast.Outputs {
		// A table's size is only an estimate.
		if info, err := os.Stat(out.Path); err != nil || out.Columns == nil && (info.Size() != out.Bytes || out.Shape[1] != 8) {
			t.Fatalf("%+v was forecast, and there is %v, %v", out, info, err)
		}
	}
}

func TestGarbageInTheBooksOnlyCausesARerun(t *testing.T) {
	r := newRig(t, 6000, 64)
	r.want(runner.Done)
	want := r.outputs()
	r.Force = true
	if !r.interrupt(2) {
		t.Fatal("the job is too short")
	}
	r.Force = false
	for _, path := range r.books() {
		r.must(os.WriteFile(path, random(1, 100, 4).Data, 0o600))
	}
	if r.want(runner.Done).Resumed {
		t.Fatal("resumed from garbage")
	}
	r.wantOutputs(want)
	r.wantNoLeftovers()
}

func TestASecondRunFindsTheOutputsBusy(t *testing.T) {
	r := newRig(t, 20, 8)
	queued := make(chan runner.Status)
	r.atStart(func() {
		r.edit("G: out/g.npy", "")
		if err := r.fail("p.arrow is in use"); !errors.Is(err, state.ErrBusy) || refused(err) {
			t.Errorf("%v is not just ErrBusy", err)
		}
		r.write("job.yaml", whitening)
		second, job, waiting := r.Runner, r.job(), make(chan error)
		second.Wait, second.Waiting = true, func(busy error) { waiting <- busy }
		go func() {
			report, _ := second.Run(t.Context(), job)
			queued <- report.Status
		}()
		<-waiting
	})
	r.want(runner.Done)
	if status := <-queued; status != runner.Fresh {
		t.Fatalf("the queued run is %s", status)
	}
}

func TestALinkKeepsPointingAtTheResult(t *testing.T) {
	r := newRig(t, 20, 8)
	r.must(errors.Join(os.Mkdir(r.path("out"), 0o755), os.Symlink("../store/gram", r.path("out/g.npy"))))
	r.want(runner.Done)
	r.want(runner.Fresh)
	if _, err := os.Readlink(r.path("out/g.npy")); err != nil || len(r.outputs()["g.npy"]) != 128+8*8*4 {
		t.Fatalf("the link is lost or leads nowhere: %v", err)
	}
}

func TestBadJobsAreRefusedBeforeAnyWork(t *testing.T) {
	link := func(r *rig, target, name string) {
		r.must(errors.Join(os.MkdirAll(r.path("out"), 0o755), os.Symlink(target, r.path(name))))
	}
	for want, change := range map[string]func(*rig){
		"must end in one of .npy, .arrow": func(r *rig) { r.edit("g.npy", "g.csv") },
		"input W: ":                       func(r *rig) { r.must(os.Remove(r.path("w.npy"))) },
		"x-2.npy":                         func(r *rig) { r.must(os.Truncate(r.path("x-2.npy"), 200)) },
		"job.yaml:7:":                     func(r *rig) { r.save("w.npy", random(8, 5, 1)) },
		"not a directory":                 func(r *rig) { r.write("out", "a file") },
		"not a regular file":              func(r *rig) { r.must(os.MkdirAll(r.path("out/g.npy"), 0o755)) },
		"are the same file":               func(r *rig) { link(r, "g.npy", "out/p.arrow") },
		"is part of the input X":          func(r *rig) { link(r, "../x-9.npy", "out/g.npy") },
		"also part of the input W": func(r *rig) {
			link(r, "out/g.npy", "alias.npy")
			r.must(os.Rename(r.path("w.npy"), r.path("out/g.npy")))
			r.edit("w.npy", "alias.npy")
		},
		"cannot use the device cuda": func(r *rig) { r.Flags["device"] = "cuda" },
		"1.0 MiB":                    func(r *rig) { r.Flags["memory"] = "1MiB" },
		runner.CheckpointVariable:    func(r *rig) { r.Setenv(runner.CheckpointVariable, "often") },
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t, 20, 8)
			change(r)
			if err := r.fail(want); !refused(err) {
				t.Fatalf("%v is not a refusal", err)
			}
			r.wantNoLeftovers()
		})
	}
}
