package state

import (
	"os"
	"testing"
	"time"
)

func (r *rig) fingerprint(names ...string) {
	r.Helper()
	var paths []string
	for _, name := range names {
		paths = append(paths, r.path(name))
	}
	in, err := Fingerprint("A", paths, Contents)
	r.must(err)
	r.work.Inputs = []Input{in}
	r.must(Settle(r.Context(), r.work.Inputs))
}

// rewrite changes a file's bytes but not its size, inode or mtime.
func (r *rig) rewrite(name string) {
	info, err := os.Stat(r.path(name))
	r.must(err)
	r.must(os.WriteFile(r.path(name), make([]byte, info.Size()), 0o644))
	r.must(os.Chtimes(r.path(name), time.Time{}, info.ModTime()))
}

func TestStaleSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*rig)
		want   string
	}{
		"nothing":          {func(r *rig) { r.fingerprint("a", "b") }, ""},
		"meaning":          {func(r *rig) { r.work.Meaning = "other" }, "the job changed"},
		"mtime put back":   {func(r *rig) { r.rewrite("a"); r.fingerprint("a", "b") }, "input A changed"},
		"fewer shards":     {func(r *rig) { r.fingerprint("a") }, "the list of files in input A changed"},
		"shards reordered": {func(r *rig) { r.fingerprint("b", "a") }, "the list of files in input A changed"},
		"output deleted":   {func(r *rig) { r.must(os.Remove(r.path("y"))) }, "y does not exist"},
		"output written":   {func(r *rig) { r.must(os.WriteFile(r.path("y"), []byte("new text"), 0o644)) }, "y changed"},
		"output taken":     {func(r *rig) { r.neighbour("y").publish("new text") }, "y changed"},
		"fewer outputs":    {func(r *rig) { r.Outputs = r.Outputs[:1] }, "outputs are different"},
		"books deleted":    {func(r *rig) { r.must(os.RemoveAll(r.path(FolderName))) }, "no record"},
		"record cut":       {func(r *rig) { r.must(os.Truncate(r.books()[0], 40)) }, "damaged"},
		"verify":           {func(r *rig) { r.work.Verify = true }, "not verified"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "x", "y")
			r.must(os.WriteFile(r.path("a"), []byte("a"), 0o644))
			r.must(os.WriteFile(r.path("b"), []byte("b"), 0o644))
			r.fingerprint("a", "b")
			r.publish("old text")
			c.change(r)
			r.wantStale(c.want)
		})
	}
}

func TestWorkOfAnotherRevisionIsDoneAgain(t *testing.T) {
	for revision, maker := range map[int]string{Revision - 1: "since been corrected", Revision + 1: "a later version"} {
		r := newRig(t, "x", "y")
		r.work.Revision = revision
		r.dieRenaming("y")
		r.lock().Release() // finishing another's publication does not make it ours
		r.interrupt()
		r.work.Revision = Revision
		r.wantStale(maker)
		if _, ok := Interrupted(r.work.Job, r.Outputs); ok {
			t.Error("the plan of the checkpoint is offered")
		}
		tx := r.begin()
		r.wantError(tx.Restarted, maker)
		end(tx)
		r.publish("new text")
		r.wantStale("")
	}
}

func TestNoDamagedRecordIsBelieved(t *testing.T) {
	r := newRig(t, "x")
	r.publish("old text")
	path := r.books()[0]
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	r.must(err)
	defer f.Close()
	good, err := os.ReadFile(path)
	r.must(err)
	for at, b := range good {
		_, err := f.WriteAt([]byte{b ^ 1}, int64(at))
		r.must(err)
		r.wantStale("damaged")
		r.write(f, string(good))
	}
	r.wantStale("")
}

func TestSettleWaitsOutOneTickAtMost(t *testing.T) {
	now := time.Unix(1000, 500_000_000)
	for changed, want := range map[time.Time]time.Duration{
		now.Add(-time.Minute):          0,
		now.Add(-4 * time.Millisecond): fineTick - 4*time.Millisecond,
		now.Add(time.Hour):             fineTick,
		time.Unix(1000, 0):             coarseTick - 500*time.Millisecond,
	} {
		if got := unsettled([]Input{{changed: changed.UnixNano()}}, now); got != want {
			t.Errorf("changed %v ago: waits %v, want %v", now.Sub(changed), got, want)
		}
	}
}
