package state

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestResumeBringsBackDataAndProgress(t *testing.T) {
	for _, scratch := range []string{"", "fast", "."} {
		r := newRig(t, "x", "sub/y")
		if r.work.Budget.Memory = 1 << 30; scratch != "" {
			r.Scratch = r.path(scratch)
		}
		r.interrupt()
		if work, ok := Interrupted(r.work.Job, r.Outputs); !ok || work.Budget != r.work.Budget {
			t.Fatalf("interrupted: %+v, %v", work, ok)
		}

		view, err := OpenView(r.work, r.Outputs)
		r.must(err)
		f, err := view.Scratch("tmp", outputSize)
		r.must(err)
		r.wantStart(f, "scratchy")
		parts, err := view.Restore()
		r.must(err)
		r.wantRead(parts, "progress")
		if _, err := f.WriteAt([]byte("x"), 0); err == nil || view.Commit() == nil || view.Discard("tmp") != nil {
			t.Fatal("the view is not read-only")
		}
		view.Close()

		tx := r.begin()
		if !tx.Resumed {
			t.Fatalf("restarted: %v", tx.Restarted)
		}
		parts, err = tx.Restore()
		r.must(err)
		r.wantRead(parts, "progress")
		parts.Close()
		r.wantStart(tx.Output(1), "half")
		r.wantStart(r.scratchFile(tx, "tmp"), "scratchy")
		r.must(fill(tx, "halfdone"))
		r.must(tx.Publish())
		end(tx)
		r.wantOutputs("halfdone")
		r.wantBooks(kindRecord)
	}
}

func TestCheckpointOfOtherWorkIsDiscarded(t *testing.T) {
	for _, c := range []struct {
		change func(*rig)
		want   string
	}{
		{func(r *rig) { r.work.Meaning = "other" }, "another job"},
		{func(r *rig) { r.work.Inputs = []Input{{Name: "A"}} }, "other inputs"},
		{func(r *rig) { r.work.Verify = true }, "another job"},
		{func(r *rig) { r.work.Plan = "other" }, "another plan"},
	} {
		r := newRig(t, "x")
		r.Scratch = r.path("fast")
		r.interrupt()
		r.Scratch = ""
		c.change(r)
		_, err := OpenView(r.work, r.Outputs)
		r.wantError(err, c.want)
		tx := r.begin()
		r.wantError(tx.Restarted, c.want)
		if parts, err := tx.Restore(); tx.Resumed || parts != nil || err != nil {
			t.Fatalf("resumed, with %v, %v", parts, err)
		}
		end(tx)
		r.wantBooks()
	}
}

func TestDamageToAnyFileOnlyRestartsTheRun(t *testing.T) {
	for name, damage := range map[string]func(r *rig, path string) error{
		"deleted": func(*rig, string) error { return nil },
		"empty":   func(_ *rig, path string) error { return os.WriteFile(path, nil, 0o600) },
		"garbage": func(_ *rig, path string) error { return os.WriteFile(path, []byte("rubbish!"), 0o600) },
		"folder":  func(_ *rig, path string) error { return os.MkdirAll(path+"/deep", 0o700) },
		"pipe":    func(_ *rig, path string) error { return syscall.Mkfifo(path, 0o600) },
		"link":    func(r *rig, path string) error { return os.Symlink(r.path("precious"), path) },
	} {
		t.Run(name, func(t *testing.T) {
			for i, files := 0, 1; i < files; i++ {
				r := newRig(t, "x")
				r.must(os.WriteFile(r.path("precious"), []byte("halfgold"), 0o644))
				r.interrupt()
				path := r.books()[i]
				files = len(r.books())
				r.must(os.Remove(path))
				r.must(damage(r, path))
				tx := r.begin()
				if tx.Resumed != strings.HasSuffix(path, kindLock) {
					t.Fatalf("%s: resumed is %v", path, tx.Resumed)
				}
				r.must(fill(tx, "halfdone"))
				r.must(tx.Publish())
				end(tx)
				r.wantOutputs("halfdone")
				r.wantBooks(kindRecord)
				r.neighbour("precious").wantOutputs("halfgold")
			}
		})
	}
}

func TestLongLogOfWritesResumesAndShowsOneWrongBit(t *testing.T) {
	const piece, pieces = 4 << 10, 2*logBuffer/extentBytes + 5
	r := newRig(t, "x")
	r.work.OutputBytes[0] = piece * pieces
	tx := r.begin()
	for i := range int64(pieces) {
		_, err := tx.Output(0).WriteAt(bytes.Repeat([]byte{byte(i)}, piece), i*piece)
		r.must(err)
		tx.Output(0).WriteBack(i*piece, piece)
	}
	r.must(tx.Commit())
	die(tx)
	if tx = r.begin(); !tx.Resumed {
		t.Fatal(tx.Restarted)
	}
	i := rand.New(rand.NewPCG(1, 1)).Int64N(pieces)
	_, err := tx.pending[0].data.WriteAt([]byte{byte(i) ^ 1}, i*piece+7)
	r.must(err)
	die(tx)
	tx = r.begin()
	defer end(tx)
	r.wantError(tx.Restarted, "do not read back")
}

func TestScratchStaysWhileACheckpointNeedsIt(t *testing.T) {
	r := newRig(t, "x")
	tx := r.begin()
	r.scratchFile(tx, "kept")
	r.must(tx.Commit())
	r.scratchFile(tx, "brief")
	r.must(tx.Discard("brief"))
	r.must(tx.Discard("kept"))
	r.wantBooks(kindLock, kindPending, kindCheckpoint, "scratch1")
	r.must(tx.Commit())
	r.wantBooks(kindLock, kindPending, kindCheckpoint)
	r.scratchFile(tx, "late")
	end(tx)
	r.wantBooks(kindPending, kindCheckpoint)
	tx = r.begin()
	tx.Abandon(false)
	r.wantBooks(kindLock)
}

func TestPurgeRemovesOnlyWhatDeadRunsCannotUse(t *testing.T) {
	r := newRig(t, "x")
	die(r.neighbour("dead").begin())
	r.neighbour("paused", "paused too").interrupt()
	live := r.neighbour("live").begin()
	r.must(os.WriteFile(live.claim.head().folder.private()+"/my.pending", nil, 0o600))
	r.must(os.WriteFile(r.path(FolderName+"/notes.txt"), nil, 0o600))
	r.lock().Release()
	r.must(fill(live, "new text"))
	r.must(live.Publish())
	end(live)
	paused := r.neighbour("paused", "paused too").begin()
	if die(paused); !paused.Resumed {
		t.Fatalf("another job's progress was lost: %v", paused.Restarted)
	}

	longAgo := time.Now().Add(-keepFor - time.Hour)
	for _, path := range r.books() {
		r.must(os.Chtimes(path, longAgo, longAgo))
	}
	r.lock().Release()
	r.wantBooks(kindRecord, kindPending, "txt")
}

func TestTemporaryScratchHasNoName(t *testing.T) {
	r := newRig(t)
	journal := Temporary{Folder: r.dir}
	defer journal.Close()
	f, err := journal.Scratch("tmp", outputSize)
	r.must(err)
	r.write(f, "half")
	f, err = journal.Scratch("tmp", outputSize)
	r.must(err)
	r.wantStart(f, "half\x00\x00\x00\x00")
	if left, _ := filepath.Glob(r.path("*")); len(left) > 0 {
		t.Fatalf("left %q", left)
	}
	r.must(journal.Discard("tmp"))
	_, err = f.ReadAt(make([]byte, 1), 0)
	r.wantError(err, "closed")
	_, err = journal.Scratch("huge", 1<<60)
	r.wantError(err, "--scratch")
}
