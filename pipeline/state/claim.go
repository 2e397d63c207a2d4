// Package state keeps the books that make a job safe to leave unattended: who
// may write an output, whether it is up to date, how far an interrupted run
// got, and how finished outputs replace the old ones. It all lives in
// .gemmbatch folders beside the outputs, and losing any of it costs only
// recomputation.
//
// A run calls Lock, asks Stale, fills the files of Claim.Begin, and ends with
// Transaction.Publish or Transaction.Abandon, then Claim.Release.
package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

// ErrBusy is wrapped by the error for an output that somebody else holds.
var ErrBusy = errors.New("in use")

// Request says what to lock and how.
type Request struct {
	// Outputs are distinct results of Resolve. The job's books are kept beside the first.
	Outputs []string
	// Scratch is the folder for scratch files; empty means beside the first output.
	Scratch string
	Shelf   Shelf
	// Wait queues for busy outputs, and Waiting, if set, is told once why.
	Wait    bool
	Waiting func(busy error)

	// Ticket names the submission that the caller is part of, if any. It is enough
	// that the submission's own starts with it.
	Ticket string
	// Alive reports whether a submission is still queued or running. Without it none is.
	Alive func(ctx context.Context, ticket string) (bool, error)

	Fault Fault
}

// Claim is the sole right to write a job's outputs. It ends with the process.
type Claim struct {
	outputs []*ledger
	scratch *ledger   // the first output's ledger unless the request names a folder
	ledgers []*ledger // all of the above, once each, in locking order
	folders []*folder
	shelf   *ledger // has the partial results; the first output's unless the request names another
	fault   Fault
}

const (
	// grace is how long a lock is tried for without Wait: long enough to outlast
	// a run that took it only to purge.
	grace         = 60 * time.Millisecond
	lockPoll      = 250 * time.Millisecond
	submittedPoll = 5 * time.Second
	// fewLocks is the most that keep their descriptors.
	fewLocks = 8
)

// Lock claims the outputs, creating their folders. It completes a publication
// that a crash cut short, and removes what other dead runs left in those folders.
func Lock(ctx context.Context, req Request) (*Claim, error) {
	c := newClaim(req)
	var waited time.Duration
	for pause := 4 * time.Millisecond; ; pause = min(2*pause, lockPoll) {
		err := c.lockAll()
		if err == nil {
			if err = c.checkSubmissions(ctx, req); err != nil {
				pause, waited = submittedPoll, grace
			}
		}
		if err == nil {
			break
		}
		// Nothing is locked while waiting, so a submission's last task can get in.
		c.Release()
		if !errors.Is(err, ErrBusy) || !req.Wait && waited >= grace {
			return nil, err
		}
		if waited >= grace && req.Waiting != nil {
			req.Waiting(err)
			req.Waiting = nil
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
		waited += pause
	}
	if err := c.finishPublishing(); err != nil {
		c.Release()
		return nil, err
	}
	c.purge()
	return c, nil
}

func newClaim(req Request) *Claim {
	c := &Claim{fault: req.Fault}
	folders := map[string]*folder{}
	add := func(dir, name, label string) *ledger {
		if folders[dir] == nil {
			folders[dir] = &folder{path: dir}
			c.folders = append(c.folders, folders[dir])
		}
		l := &ledger{folder: folders[dir], key: keyOf(name), target: label}
		c.ledgers = append(c.ledgers, l)
		return l
	}
	for _, path := range req.Outputs {
		c.outputs = append(c.outputs, add(filepath.Dir(path), filepath.Base(path), path))
	}
	slices.SortFunc(c.ledgers, func(a, b *ledger) int { return cmp.Compare(a.target, b.target) })
	c.scratch, c.shelf = c.head(), c.head()
	if req.Shelf != (Shelf{}) {
		c.shelf = &ledger{folder: &folder{path: req.Shelf.Folder}, key: keyOf(req.Shelf.Name)}
	}
	if req.Scratch != "" {
		c.scratch = add(req.Scratch, req.Outputs[0], req.Scratch)
	}
	return c
}

// head is the ledger that holds the books of the job as a whole.
func (c *Claim) head() *ledger { return c.outputs[0] }

func (c *Claim) lockAll() error {
	for _, l := range c.ledgers {
		if err := l.lock(); err != nil {
			return err
		}
		if len(c.ledgers) > fewLocks {
			l.lockFile.park()
		}
	}
	return nil
}

// stillLocked fails if a lock file is gone, since another run may then be using
// the same names.
func (c *Claim) stillLocked() error {
	for _, l := range c.ledgers {
		if !l.locked() {
			return fmt.Errorf("%s was deleted or changed during the run", l.folder.shared())
		}
	}
	return nil
}

// Release gives up the outputs, and removes the folders of ours that are empty.
func (c *Claim) Release() {
	for _, l := range c.ledgers {
		l.unlock()
	}
	for _, f := range slices.Backward(c.folders) {
		f.prune()
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
