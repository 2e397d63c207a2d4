package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Job is everything that decides what a job's outputs hold.
type Job struct {
	// Meaning is a digest of what the job computes and where it puts it.
	Meaning string  `json:"meaning"`
	Inputs  []Input `json:"inputs"`
	// Verify asks for products, and for the bytes written, to be checked.
	Verify bool `json:"verify"`
}

// record says what a job's outputs were made from, and how they looked then.
type record struct {
	Job
	Outputs []published `json:"outputs"`
}

type published struct {
	Key string `json:"key"` // of the whole path
	stamp
}

// covers reports whether the record is about exactly these outputs.
func (r record) covers(outputs []*ledger) bool {
	if len(r.Outputs) != len(outputs) {
		return false
	}
	for i, l := range outputs {
		if r.Outputs[i].Key != keyOf(l.target) {
			return false
		}
	}
	return true
}

// Stale says in words why the job has to run, or is empty if its outputs (as for
// Request) are up to date. It writes nothing and opens no input or output.
func Stale(job Job, outputs []string) string {
	c := newClaim(Request{Outputs: outputs})
	if _, err := os.Lstat(c.head().path(kindIntent)); err == nil {
		return "a run has not finished publishing the outputs"
	}
	stamps := make([]stamp, len(outputs))
	for i, path := range outputs {
		var err error
		if stamps[i], err = stampOf(path); errors.Is(err, fs.ErrNotExist) {
			return fmt.Sprintf("output %s does not exist", path)
		} else if err != nil {
			return fmt.Sprintf("output %s: %v", path, err)
		}
	}
	last, err := readNote[record](c.head(), kindRecord)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "there is no record of an earlier run"
	case errors.Is(err, fs.ErrPermission):
		return "this user may not read the record of the last run"
	case err != nil:
		return "the record of the last run is damaged"
	case last.Meaning != job.Meaning:
		return "the job changed"
	case !last.covers(c.outputs):
		return "the job's outputs are different"
	}
	if change := Change(last.Inputs, job.Inputs); change != "" {
		return change
	}
	for i, path := range outputs {
		if stamps[i] != last.Outputs[i].stamp {
			return fmt.Sprintf("output %s changed since it was written", path)
		}
	}
	if job.Verify && !last.Verify {
		return "the outputs were not verified"
	}
	return ""
}
