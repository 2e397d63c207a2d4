package state

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	matio "github.com/gemmbatch/gemmbatch/io"
)

const outputSize = 8

// rig is a job whose outputs each hold eight letters.
type rig struct {
	*testing.T
	dir string
	Request
	work Work
}

func newRig(t *testing.T, outputs ...string) *rig {
	dir, err := Resolve(t.TempDir())
	r := &rig{T: t, dir: dir, work: Work{Job: Job{Revision: Revision, Meaning: "job"}, Plan: "plan"}}
	r.must(err)
	for _, name := range outputs {
		r.Outputs = append(r.Outputs, r.path(name))
		r.work.OutputBytes = append(r.work.OutputBytes, outputSize)
	}
	return r
}

// neighbour is another job in the same folder.
func (r *rig) neighbour(outputs ...string) *rig {
	other := newRig(r.T, outputs...)
	other.dir, other.work.Meaning = r.dir, "another job"
	for i, name := range outputs {
		other.Outputs[i] = r.path(name)
	}
	return other
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) wantError(err error, text string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		r.Fatalf("got %v, want an error with %q", err, text)
	}
}

func (r *rig) lock() *Claim {
	r.Helper()
	c, err := Lock(r.Context(), r.Request)
	r.must(err)
	r.Cleanup(c.Release)
	return c
}

func (r *rig) begin() *Transaction {
	r.Helper()
	tx, err := r.lock().Begin(r.Context(), r.work)
	r.must(err)
	return tx
}

func fill(tx *Transaction, text string) error {
	for _, f := range tx.pending {
		if _, err := f.WriteAt([]byte(text), 0); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) publish(text string) {
	r.Helper()
	tx := r.begin()
	r.must(fill(tx, text))
	r.must(tx.Publish())
	end(tx)
}

func end(tx *Transaction) {
	tx.Abandon(true)
	tx.claim.Release()
}

// die closes a run's files as the end of its process would, and tidies nothing.
func die(tx *Transaction) {
	tx.close()
	for _, l := range tx.claim.ledgers {
		_ = l.lockFile.close()
		l.lockFile = nil
	}
	tx.claim.folders = nil
}

// interrupt leaves a checkpoint, half of each output and a scratch file.
func (r *rig) interrupt() {
	r.Helper()
	tx := r.begin()
	r.must(fill(tx, "half"))
	r.write(r.scratchFile(tx, "tmp"), "scratchy")
	r.must(tx.Commit([]byte("pro"), []byte("gress")))
	die(tx)
}

func (r *rig) scratchFile(tx *Transaction, name string) matio.File {
	r.Helper()
	f, err := tx.Scratch(name, outputSize)
	r.must(err)
	return f
}

func (r *rig) write(f io.WriterAt, text string) {
	r.Helper()
	_, err := f.WriteAt([]byte(text), 0)
	r.must(err)
}

func (r *rig) wantRead(from io.Reader, want string) {
	r.Helper()
	if got, err := io.ReadAll(from); err != nil || string(got) != want {
		r.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func (r *rig) wantStart(f io.ReaderAt, want string) {
	r.Helper()
	r.wantRead(io.NewSectionReader(f, 0, int64(len(want))), want)
}

// wantOutputs takes "" for outputs that do not exist.
func (r *rig) wantOutputs(want string) {
	r.Helper()
	for _, path := range r.Outputs {
		if got, err := os.ReadFile(path); string(got) != want || want == "" && !errors.Is(err, fs.ErrNotExist) {
			r.Fatalf("%s holds %q (%v), want %q", path, got, err, want)
		}
	}
}

// books lists the files in all the bookkeeping folders.
func (r *rig) books() (paths []string) {
	r.must(filepath.WalkDir(r.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(path, FolderName+"/") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func (r *rig) wantBooks(kinds ...string) {
	r.Helper()
	var got []string
	for _, path := range r.books() {
		got = append(got, strings.TrimPrefix(filepath.Ext(path), "."))
	}
	slices.Sort(got)
	if slices.Sort(kinds); !slices.Equal(got, kinds) {
		r.Fatalf("the books hold %q, want %q", got, kinds)
	}
}

// wantStale takes "" for a job that is up to date.
func (r *rig) wantStale(want string) {
	r.Helper()
	if got := Stale(r.work.Job, r.Outputs); !strings.Contains(got, want) || want == "" && got != "" {
		r.Fatalf("stale because %q, want %q", got, want)
	}
}
