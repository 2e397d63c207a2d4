package state

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"

	"golang.org/x/sync/errgroup"

	matio "github.com/gemmbatch/gemmbatch/io"
)

// checkpoint heads the note that holds a commit.
type checkpoint struct {
	Work
	Pending       []fileState          `json:"pending"`
	Scratch       map[string]fileState `json:"scratch"`
	ScratchFolder string               `json:"scratch_folder"`
	ScratchApart  bool                 `json:"scratch_apart"` // the request named the folder
	Serial        int                  `json:"serial"`
}

// isFor says why the checkpoint is of no use to this work, if it is not.
func (c checkpoint) isFor(work Work) error {
	switch {
	case c.Maker() != "":
		return errors.New("the checkpoint was made by " + c.Maker())
	case c.Change(work.Job) != "" || len(c.Pending) != len(work.OutputBytes):
		return errors.New("the checkpoint is for another job or other inputs")
	case c.Plan != work.Plan:
		return errors.New("the checkpoint is for another plan")
	}
	return nil
}

// scratchLedger holds the scratch files of a checkpoint that was found in head.
func (c checkpoint) scratchLedger(head *ledger) *ledger {
	if !c.ScratchApart {
		return head
	}
	return &ledger{folder: &folder{path: c.ScratchFolder}, key: keyOf(head.target)}
}

// Interrupted describes the run of this job, with outputs as for Request, that
// left a checkpoint. It writes nothing.
func Interrupted(job Job, outputs []string) (Work, bool) {
	last, err := readNote[checkpoint](newClaim(Request{Outputs: outputs}).head(), kindCheckpoint)
	return last.Work, err == nil && last.Change(job) == ""
}

func (tx *Transaction) newScratch(kind string, size int64) *file {
	l := tx.claim.scratch
	return &file{ledger: l, kind: kind, label: "a scratch file in " + l.folder.path, size: size, fault: tx.claim.fault}
}

// Scratch creates a scratch file, or returns the one that has this name.
func (tx *Transaction) Scratch(name string, bytes int64) (matio.File, error) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if f := tx.scratch[name]; f != nil {
		if f.size != bytes {
			return nil, fmt.Errorf("scratch file %q has %d bytes, not %d", name, f.size, bytes)
		}
		return f, nil
	}
	tx.serial++
	f := tx.newScratch(kindScratch+strconv.Itoa(tx.serial), bytes)
	if err := f.create(); err != nil {
		f.remove()
		return nil, err
	}
	tx.scratch[name] = f
	return f, nil
}

// Discard removes a scratch file as soon as no checkpoint needs it.
func (tx *Transaction) Discard(name string) error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	f := tx.scratch[name]
	if f == nil {
		return nil
	}
	if tx.verify != nil {
		if err := tx.verify(f); err != nil {
			return err
		}
	}
	delete(tx.scratch, name)
	if tx.committed[f] {
		tx.discarded = append(tx.discarded, f)
	} else {
		f.remove()
	}
	return nil
}

// Commit syncs all that has been written, then atomically replaces the checkpoint
// with the parts, joined. Writing may go on meanwhile.
func (tx *Transaction) Commit(parts ...[]byte) error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	c, head := tx.claim, tx.claim.head()
	if err := c.stillLocked(); err != nil {
		return err
	}

	var syncs errgroup.Group
	syncs.SetLimit(maxParallel)
	next, err := tx.save(&syncs)
	if err == nil {
		err = failed("saving progress in", head.folder.path, writeNote(head, kindDraft, c.fault, true, next, parts...))
	}
	if err = cmp.Or(syncs.Wait(), err); err != nil {
		return err
	}
	if tx.committed == nil {
		err = c.markKept()
	}
	if err == nil {
		err = c.fault.rename(head.path(kindDraft), head.path(kindCheckpoint))
	}
	if err != nil {
		return failed("saving progress in", head.folder.path, err)
	}
	tx.committed = map[*file]bool{}
	for _, f := range tx.files() {
		tx.committed[f] = true
	}
	if err := c.fault.syncFolder(head.folder.private()); err != nil {
		return err
	}
	for _, f := range tx.discarded {
		f.remove()
	}
	tx.discarded = nil
	return nil
}

func (tx *Transaction) save(syncs *errgroup.Group) (next checkpoint, err error) {
	next = checkpoint{
		Work: tx.work, Pending: make([]fileState, len(tx.pending)), Scratch: map[string]fileState{},
		ScratchFolder: tx.claim.scratch.folder.path, ScratchApart: tx.claim.scratch != tx.claim.head(), Serial: tx.serial,
	}
	for i, f := range tx.pending {
		if next.Pending[i], err = f.save(syncs); err != nil {
			return next, err
		}
	}
	for name, f := range tx.scratch {
		if next.Scratch[name], err = f.save(syncs); err != nil {
			return next, err
		}
	}
	return next, nil
}

// Restore opens the parts of the last commit, or is nil if there is none.
func (tx *Transaction) Restore() (io.ReadCloser, error) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.committed == nil {
		return nil, nil
	}
	head := tx.claim.head()
	_, parts, err := openNote[checkpoint](head, kindCheckpoint)
	if err != nil {
		return nil, failed("reading the checkpoint in", head.folder.path, err)
	}
	return parts, nil
}
