package state

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/io/volume"
)

// Revision counts the releases that corrected results. Raise it with any change
// after which a job that used to succeed gives other values, rounding aside. All
// that was published, checkpointed or submitted under another is then made again.
const Revision = 1

// Job is everything that decides what a job's outputs hold.
type Job struct {
	// Revision is that of the program that does the work.
	Revision int `json:"revision"`
	// Meaning is a digest of what the job computes and where it puts it.
	Meaning string  `json:"meaning"`
	Inputs  []Input `json:"inputs"`
	// Verify asks for products, and for the bytes written, to be checked.
	Verify bool `json:"verify"`
}

// Maker says in words what is wrong with the program that did the job's work, or
// is empty if it gives the same results as this one.
func (j Job) Maker() string {
	switch {
	case j.Revision < Revision:
		return "a version of gemmbatch whose results have since been corrected"
	case j.Revision > Revision:
		return "a later version of gemmbatch, whose results differ"
	}
	return ""
}

// Change says in words why work done for the job is of no use to it as it is now,
// or is empty.
func (j Job) Change(now Job) string {
	if j.Revision != now.Revision || j.Meaning != now.Meaning || j.Verify != now.Verify {
		return "the job changed"
	}
	return Change(j.Inputs, now.Inputs)
}

// record says what a job's outputs were made from, and how they looked then.
type record struct {
	Job
	Outputs []published `json:"outputs"`
	Remarks []string    `json:"remarks,omitempty"`
}

// Remarks is what was given to Publish when the outputs were last made.
func Remarks(outputs []string) []string {
	last, _ := readNote[record](newClaim(Request{Outputs: outputs}).head(), kindRecord) // without it there are none
	return last.Remarks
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

// Idle reports whether no run or submission holds the outputs, or has left anything to
// finish or tidy. If they are also up to date, locking them would change nothing.
func Idle(outputs []string) bool {
	absent := func(path string) bool { return errors.Is(unix.Lstat(path, new(unix.Stat_t)), fs.ErrNotExist) }
	c := newClaim(Request{Outputs: outputs})
	return absent(c.head().path(kindCheckpoint)) && !slices.ContainsFunc(c.outputs, func(l *ledger) bool {
		return !absent(l.path(kindLock)) || !absent(l.path(kindSubmitted))
	})
}

// Stale says in words why the job has to run, or is empty if its outputs (as for
// Request) are up to date. It writes nothing.
func Stale(job Job, outputs []string) string {
	c := newClaim(Request{Outputs: outputs})
	if _, err := lstat(c.head().path(kindIntent)); err == nil {
		return "a run has not finished publishing the outputs"
	}
	files := stamper{Times, volume.Survey{Paths: outputs}}
	for _, path := range outputs {
		if _, _, err := files.stamp(path); errors.Is(err, fs.ErrNotExist) {
			return fmt.Sprintf("output %s does not exist", path)
		} else if err != nil {
			return fmt.Sprintf("output %s: %v", path, err)
		}
	}
	last, err := readNote[record](c.head(), kindRecord)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = lstat(c.head().listed(kindRecord)) // where revision 0 kept it; an empty record is of that revision
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "there is no record of an earlier run"
	case errors.Is(err, fs.ErrPermission):
		return "this user may not read the record of the last run"
	case err != nil:
		return "the record of the last run is damaged"
	case last.Maker() != "":
		return "the outputs were made by " + last.Maker()
	case last.Meaning != job.Meaning:
		return "the job changed"
	case !last.covers(c.outputs):
		return "the job's outputs are different"
	}
	if change := Change(last.Inputs, job.Inputs); change != "" {
		return change
	}
	files.depth = Contents
	for i, path := range outputs {
		if now, _, err := files.stamp(path); err != nil || !now.matches(last.Outputs[i].stamp) {
			return fmt.Sprintf("output %s changed since it was written", path)
		}
	}
	if job.Verify && !last.Verify {
		return "the outputs were not verified"
	}
	return ""
}
