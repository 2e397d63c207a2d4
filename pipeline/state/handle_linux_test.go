package state

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

const manyFiles = 150

// starve leaves the process fewer descriptors than manyFiles, and none to keep.
func (r *rig) starve() {
	var limit unix.Rlimit
	r.must(unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	left := keepable().Swap(0)
	r.must(unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 64, Max: limit.Max}))
	r.Cleanup(func() {
		keepable().Add(left)
		r.must(unix.Setrlimit(unix.RLIMIT_NOFILE, &limit))
	})
}

func letters(i int) string { return fmt.Sprintf("%08d", i) }

func TestMoreFilesThanDescriptors(t *testing.T) {
	var names []string
	for i := range manyFiles {
		names = append(names, letters(i))
	}
	r := newRig(t, names...)
	r.work.Verify = true
	r.starve()
	tx := r.begin()
	r.neighbour(names[manyFiles-1]).wantBusy("in use")
	for _, name := range names {
		r.write(r.scratchFile(tx, name), name)
	}
	r.must(fill(tx, "halfdone"))
	r.must(tx.Commit())
	die(tx)

	view, err := OpenView(r.work, r.Outputs)
	r.must(err)
	defer view.Close()
	if tx = r.begin(); !tx.Resumed {
		t.Fatal(tx.Restarted)
	}
	for _, name := range names {
		seen, err := view.Scratch(name, outputSize)
		r.must(err)
		r.wantStart(seen, name)
		r.wantStart(r.scratchFile(tx, name), name)
	}
	r.must(tx.Publish())
	end(tx)
	r.wantOutputs("halfdone")
	r.wantBooks(kindRecord)
}

func TestAParkedFileIsNotMistakenForItsSuccessor(t *testing.T) {
	r := newRig(t, "x")
	r.starve()
	tx := r.begin()
	defer end(tx)
	r.must(os.RemoveAll(r.path(FolderName)))
	next := r.begin()
	defer end(next)
	r.wantError(fill(tx, "old text"), "replaced during the run")
}

func TestMoreTemporaryScratchThanDescriptors(t *testing.T) {
	r := newRig(t)
	r.starve()
	journal := Temporary{Folder: r.dir}
	defer journal.Close()
	for i := range manyFiles {
		f, err := journal.Scratch(letters(i), outputSize)
		r.must(err)
		r.write(f, letters(i))
	}
	for i := range manyFiles {
		f, err := journal.Scratch(letters(i), outputSize)
		r.must(err)
		r.wantStart(f, letters(i))
		r.must(journal.Discard(letters(i)))
	}
}
