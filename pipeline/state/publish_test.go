package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

func (r *rig) wantMode(path string, want fs.FileMode) {
	r.Helper()
	info, err := os.Stat(path)
	if r.must(err); info.Mode().Perm() != want {
		r.Fatalf("%s has mode %v, want %v", path, info.Mode().Perm(), want)
	}
}

func TestReplacedFileKeepsItsModeAndNewFileFollowsTheUmask(t *testing.T) {
	r := newRig(t, "old", "new")
	defer syscall.Umask(syscall.Umask(0o027))
	r.must(os.WriteFile(r.path("old"), nil, 0o600))
	r.must(os.Chmod(r.path("old"), 0o404))
	r.publish("new text")
	r.wantOutputs("new text")
	r.wantMode(r.path("old"), 0o404)
	r.wantMode(r.path("new"), 0o640)
}

func TestBooksArePrivateInAFolderThatOthersShare(t *testing.T) {
	r := newRig(t, "x")
	defer syscall.Umask(syscall.Umask(0))
	r.must(os.Chmod(r.dir, 0o777))
	r.interrupt()
	r.wantMode(r.path(FolderName), 0o777)
	for _, path := range r.books() {
		if filepath.Ext(path) != "."+kindLock {
			r.wantMode(filepath.Dir(path), 0o700)
		}
	}
}

func TestOnlyARegularFileIsReplaced(t *testing.T) {
	r := newRig(t, "x")
	r.must(os.Mkdir(r.path("x"), 0o755))
	_, err := r.lock().Begin(t.Context(), r.work)
	r.wantError(err, "not a regular file")
}

func TestLackOfSpaceShowsBeforeAnyWork(t *testing.T) {
	for _, change := range []func(*Work){
		func(w *Work) { w.OutputBytes[0] = 1 << 60 },
		func(w *Work) { w.ScratchBytes = 1 << 60 },
	} {
		r := newRig(t, "x")
		change(&r.work)
		_, err := r.lock().Begin(t.Context(), r.work)
		r.wantError(err, "the job needs 1.0 EiB there")
		r.wantBooks(kindLock)
	}
}

// trace lists the syncs and renames of do, as "sync pending" or "rename x".
func (r *rig) trace(tx *Transaction, do func() error) []string {
	var mu sync.Mutex
	var steps []string
	tx.claim.fault = func(op Op, path string) error {
		mu.Lock()
		defer mu.Unlock()
		name := filepath.Base(path)
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			name = "folder"
		}
		if op == OpSync || op == OpRename {
			steps = append(steps, string(op)+" "+name[strings.LastIndex(name, ".")+1:])
		}
		return nil
	}
	for _, f := range tx.files() {
		f.fault = tx.claim.fault
	}
	r.must(do())
	return steps
}

func TestDataIsSyncedBeforeItIsNamed(t *testing.T) {
	for want, outputs := range map[string][]string{
		"sync pending, rename x, sync folder":                                      {"x"},
		"sync pending, sync pending, sync intent, rename x, rename y, sync folder": {"x", "y"},
	} {
		r := newRig(t, outputs...)
		tx := r.begin()
		r.must(fill(tx, "new text"))
		if got := strings.Join(r.trace(tx, func() error { return tx.Publish() }), ", "); got != want {
			t.Errorf("publishing does %s, want %s", got, want)
		}
	}

	r := newRig(t, "x")
	tx := r.begin()
	defer end(tx)
	r.must(fill(tx, "half"))
	r.write(r.scratchFile(tx, "tmp"), "scratchy")
	got := r.trace(tx, func() error { return tx.Commit() })
	slices.Sort(got[:len(got)-2])
	want := []string{"sync draft", "sync pending", "sync pending-sums", "sync scratch1", "sync scratch1-sums", "rename checkpoint", "sync folder"}
	if !slices.Equal(got, want) {
		t.Errorf("a commit does %q, want %q", got, want)
	}
}

// attempt is a whole run that uses every kind of operation.
func (r *rig) attempt() error {
	c := r.lock()
	defer c.Release()
	tx, err := c.Begin(r.Context(), r.work)
	if err != nil {
		return err
	}
	defer tx.Abandon(false)
	scratch := r.scratchFile(tx, "tmp")
	for _, step := range []func() error{
		func() error { _, err := scratch.WriteAt([]byte("scratchy"), 0); return err },
		func() error { return tx.Commit([]byte("progress")) },
		func() error { return fill(tx, "new text") },
		func() error { return tx.Publish() },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func TestAFailureAtAnyOperationLeavesTheOldOutputs(t *testing.T) {
	for _, old := range []string{"old text", ""} {
		seen := map[Op]bool{}
		for target := int32(1); ; target++ {
			r := newRig(t, "x", "sub/y")
			if r.work.Verify = true; old != "" {
				r.publish(old)
			}
			var count atomic.Int32
			r.Fault = func(op Op, _ string) error {
				if count.Add(1) != target {
					return nil
				}
				seen[op] = true
				return syscall.EIO
			}
			err := r.attempt()
			if count.Load() < target {
				r.must(err)
				r.wantOutputs("new text")
				break
			}
			if r.wantError(err, r.dir); !errors.Is(err, syscall.EIO) {
				t.Fatalf("operation %d gives %v", target, err)
			}
			r.lock().Release()
			r.wantOutputs(old)
		}
		if len(seen) != 4 {
			t.Errorf("only %v failed", seen)
		}
	}
}

// dieRenaming ends a run just before it would replace the named output.
func (r *rig) dieRenaming(name string) {
	tx := r.begin()
	r.must(fill(tx, "new text"))
	tx.claim.fault = func(op Op, path string) error {
		if op == OpRename && path == r.path(name) {
			panic("killed")
		}
		return nil
	}
	defer func() {
		_ = recover()
		die(tx)
	}()
	r.Errorf("publishing went on, and gave %v", tx.Publish())
}

func TestNextRunFinishesTheRenames(t *testing.T) {
	for _, name := range []string{"x", "sub/y", "z"} {
		r := newRig(t, "x", "sub/y", "z")
		r.publish("old text")
		r.dieRenaming(name)
		r.wantStale("not finished publishing")
		r.neighbour("sub/other").lock().Release()
		r.lock().Release()
		r.wantOutputs("new text")
		r.wantStale("")
		r.wantBooks(kindRecord)
	}
}

func TestRenamesAreNotFinishedOnceAnotherJobHasWritten(t *testing.T) {
	r := newRig(t, "x", "y")
	r.dieRenaming("y")
	other := r.neighbour("y")
	other.publish("not mine")
	r.lock().Release()
	other.wantOutputs("not mine")
	r.wantStale("no record")
}

func TestDeletingTheBooksMidRunPublishesNothing(t *testing.T) {
	r := newRig(t, "x")
	r.publish("old text")
	tx := r.begin()
	defer end(tx)
	r.must(os.RemoveAll(r.path(FolderName)))
	r.must(fill(tx, "new text"))
	r.wantError(tx.Commit(), "was deleted")
	r.wantError(tx.Publish(), "was deleted")
	r.wantOutputs("old text")
}

func TestVerifyReadsTheOutputBack(t *testing.T) {
	r := newRig(t, "x")
	r.work.Verify = true
	tx := r.begin()
	defer end(tx)
	r.must(fill(tx, "new text"))
	r.write(tx.pending[0].data, "N")
	r.wantError(tx.Publish(), "do not read back")
	r.wantOutputs("")
}
