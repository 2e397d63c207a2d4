package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/direct"
)

// Budget is what a plan was made for. Planning with it again gives the same plan.
type Budget struct {
	Memory  int64  `json:"memory"`
	Threads int    `json:"threads"`
	Backend string `json:"backend"`
	Index   int    `json:"index"`
	// Peers has a bit for the index of each further device.
	Peers uint64 `json:"peers,omitempty"`
	// DeviceFree is the device's free memory, and DeviceMemory the user's cap on it.
	DeviceFree   int64 `json:"device_free"`
	DeviceMemory int64 `json:"device_memory"`
	// ProductsOnly says that the device's driver could not build a kernel.
	ProductsOnly bool `json:"products_only,omitempty"`
}

// Work describes one way of running a job.
type Work struct {
	Job
	// Plan is a digest. Runs share progress only if it and the Job are equal.
	Plan   string `json:"plan"`
	Budget Budget `json:"budget"`

	OutputBytes []int64 `json:"output_bytes"` // the size of each output's file
	// Growing lists the outputs whose size is only a guess, and is set by truncating them in the end.
	Growing      []int `json:"growing,omitempty"`
	ScratchBytes int64 `json:"scratch_bytes"`
	// Direct, unless zero, lets the largest output bypass the page cache.
	Direct direct.Size `json:"-"`
}

// Transaction is the files of a run in progress: its pending outputs, which have
// yet to replace the old ones, and its pipeline.Journal.
type Transaction struct {
	// Resumed is set if the run carries on from a checkpoint. If there was one and
	// it could not, Restarted says why.
	Resumed   bool
	Restarted error

	claim   *Claim
	work    Work
	pending []*file
	verify  func(*file) error // nil unless the job asks for it
	settled bool              // published, or left for the next run to publish

	mu        sync.Mutex
	scratch   map[string]*file
	serial    int            // the number of the last scratch file
	committed map[*file]bool // what the last checkpoint needs; nil if there is none
	discarded []*file        // scratch files that only the last checkpoint needs
}

// Begin makes the pending outputs. It carries on from the last checkpoint if that is for
// the same work and all its data is intact, and otherwise clears it away.
func (c *Claim) Begin(ctx context.Context, work Work) (*Transaction, error) {
	tx := c.newTransaction(ctx, work)
	err := tx.resume(ctx)
	switch {
	case err == nil:
		tx.Resumed = true
	case ctx.Err() != nil:
		tx.close()
		return nil, context.Cause(ctx)
	default:
		tx.close()
		tx = c.newTransaction(ctx, work)
		if !errors.Is(err, errNoCheckpoint) {
			tx.Restarted = err
			c.clearOtherScratch()
		}
	}
	c.clear(tx.inUse())
	err = tx.checkRoom()
	for _, f := range tx.pending {
		if err == nil && !tx.Resumed {
			err = f.create()
		}
	}
	if err != nil {
		tx.Abandon(true)
		return nil, err
	}
	bypassLargest(tx.pending, work.Direct)
	return tx, nil
}

func (c *Claim) newTransaction(ctx context.Context, work Work) *Transaction {
	tx := &Transaction{claim: c, work: work, scratch: map[string]*file{}}
	for i, l := range c.outputs {
		tx.pending = append(tx.pending, &file{ledger: l, kind: kindPending, label: l.target, size: work.OutputBytes[i], grows: slices.Contains(work.Growing, i), fault: c.fault})
	}
	if work.Verify {
		tx.verify = func(f *file) error { return f.check(ctx) }
	}
	return tx
}

var errNoCheckpoint = errors.New("no checkpoint")

func (tx *Transaction) resume(ctx context.Context) error {
	last, err := readNote[checkpoint](tx.claim.head(), kindCheckpoint)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errNoCheckpoint
	case err != nil:
		return fmt.Errorf("the checkpoint: %w", cause(err))
	}
	if err := last.isFor(tx.work); err != nil {
		return err
	}
	for i, f := range tx.pending {
		if err := f.reopen(last.Pending[i]); err != nil {
			return failed("reopening", f.label, err)
		}
	}
	for name, was := range last.Scratch {
		f := tx.newScratch(was.Kind, was.Size)
		tx.scratch[name] = f
		if err := f.reopen(was); err != nil {
			return failed("reopening", f.label, err)
		}
	}
	tx.serial, tx.committed = last.Serial, map[*file]bool{}
	for _, f := range tx.files() {
		tx.committed[f] = true
	}
	return each(tx.files(), func(f *file) error { return f.check(ctx) })
}

// Output is where output number i is to be written.
func (tx *Transaction) Output(i int) matio.File { return tx.pending[i] }

// Abandon ends a run, unless it was published. With keep, the last checkpoint
// stays for the next run if there is one; nothing else does.
func (tx *Transaction) Abandon(keep bool) {
	tx.close()
	switch {
	case tx.settled:
	case keep:
		tx.claim.clear(tx.inUse())
	default:
		tx.claim.clear(nil)
	}
}

// files lists the pending outputs and the scratch files in use.
func (tx *Transaction) files() []*file {
	return slices.AppendSeq(slices.Clone(tx.pending), maps.Values(tx.scratch))
}

// inUse is the set of paths that the last checkpoint needs.
func (tx *Transaction) inUse() map[string]bool {
	paths := map[string]bool{}
	for f := range tx.committed {
		for _, kind := range []string{f.kind, f.kind + sumsSuffix, kindKeep} {
			paths[f.ledger.path(kind)] = true
		}
	}
	paths[tx.claim.head().path(kindCheckpoint)] = tx.committed != nil
	return paths
}

func (tx *Transaction) close() {
	for _, f := range append(tx.files(), tx.discarded...) {
		_ = f.close() // a checkpoint is checked when it is resumed
	}
}

// maxParallel bounds the threads and buffers taken by syncing and checking.
const maxParallel = 8

// each does slow, independent things side by side.
func each[T any](items []T, do func(T) error) error {
	if len(items) == 1 {
		return do(items[0])
	}
	var g errgroup.Group
	g.SetLimit(maxParallel)
	for _, item := range items {
		g.Go(func() error { return do(item) })
	}
	return g.Wait()
}
