package state

import (
	"errors"
	"fmt"
	"io"
	"os"

	matio "github.com/gemmbatch/gemmbatch/io"
)

var errReadOnly = errors.New("only the run that holds the outputs may change its checkpoint")

// View is a pipeline.Journal that reads another process's last checkpoint. It
// takes no lock and changes nothing, so any number may be open on any hosts.
type View struct {
	parts   payload
	scratch map[string]plainFile
}

// OpenView opens the checkpoint of this work, with outputs as for Request.
func OpenView(work Work, outputs []string) (*View, error) {
	head := newClaim(Request{Outputs: outputs}).head()
	last, parts, err := openNote[checkpoint](head, kindCheckpoint)
	if err != nil {
		return nil, failed("reading the checkpoint in", head.folder.path, err)
	}
	v := &View{parts: parts, scratch: map[string]plainFile{}}
	if err := last.isFor(work); err != nil {
		v.Close()
		return nil, err
	}
	home := last.scratchLedger(head)
	for name, was := range last.Scratch {
		f, _, err := openHandle(home.path(was.Kind), os.O_RDONLY)
		if err != nil {
			v.Close()
			return nil, failed("opening a scratch file in", last.ScratchFolder, err)
		}
		v.scratch[name] = plainFile{f}
	}
	return v, nil
}

// Scratch returns a scratch file of the checkpoint, for reading.
func (v *View) Scratch(name string, _ int64) (matio.File, error) {
	if f, ok := v.scratch[name]; ok {
		return f, nil
	}
	return nil, fmt.Errorf("the checkpoint has no scratch file %q", name)
}

// Discard leaves the file to the run that owns it.
func (*View) Discard(string) error { return nil }

// Commit fails.
func (*View) Commit(...[]byte) error { return errReadOnly }

// Restore opens the parts of the commit.
func (v *View) Restore() (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(v.parts, 0, v.parts.Size())), nil
}

// Close closes the view's files.
func (v *View) Close() {
	v.parts.Close()
	for _, f := range v.scratch {
		_ = f.close() // it was only read
	}
}

// plainFile is a matio.File that is never synced.
type plainFile struct{ *handle }

func (plainFile) WriteBack(_, _ int64) {}
