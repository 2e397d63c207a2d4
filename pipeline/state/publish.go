package state

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// Publish syncs the pending outputs and renames them all into place. If it fails,
// the old outputs are back; on a file system without hard links, the next Lock
// finishes the renaming instead. The remarks are kept for another process to read.
func (tx *Transaction) Publish(remarks ...string) error {
	c, made := tx.claim, record{Job: tx.work.Job, Remarks: remarks}
	if err := c.stillLocked(); err != nil {
		return err
	}
	if tx.verify != nil {
		if err := each(tx.files(), tx.verify); err != nil {
			return err
		}
	}
	if err := tx.seal(); err != nil {
		return err
	}
	if err := tx.declare(made); err != nil {
		return err
	}

	undo := c.keepOld()
	err := c.install(made, c.outputs)
	if err != nil && undo() {
		return err
	}
	tx.settled = true
	if err != nil {
		return fmt.Errorf("%w; the next run will finish publishing", err)
	}
	tx.close()
	c.installPartials()
	c.Tidy()
	return nil
}

// seal gives each pending output the access of the file that it replaces, or of a
// new file in its place. It then syncs and closes it, since some file systems set
// a file's times when it is closed.
func (tx *Transaction) seal() error {
	bequests := map[*folder]func() (*access, error){}
	for _, l := range tx.claim.outputs {
		bequests[l.folder] = sync.OnceValues(func() (*access, error) { return l.folder.bequest(l.key) })
	}
	return each(tx.pending, func(f *file) error {
		old, err := Existing(f.ledger.target)
		if err != nil {
			return err
		}
		due := new(access)
		if old != nil {
			*due, err = accessOf(f.ledger.target)
		} else {
			due, err = bequests[f.ledger.folder]()
		}
		if err != nil {
			return failed("finding who may use", f.label, err)
		}
		// The new access may forbid opening the file again, so one descriptor does it all.
		err = f.data.use(func(data *os.File) error {
			if err := f.finish(data, due); err != nil {
				return err
			}
			return f.fault.sync(data)
		})
		if err := cmp.Or(err, f.behind.failure()); err != nil {
			return failed("finishing", f.label, err)
		}
		return f.close()
	})
}

// finish leaves the file's access as it is if none is due.
func (f *file) finish(data *os.File, due *access) error {
	if err := f.bypass.flush(); err != nil {
		return err
	}
	info, err := data.Stat()
	if err != nil {
		return err
	}
	if info.Size() != f.size || !f.data.inPlace() {
		return errors.New("its pending copy was deleted or changed during the run")
	}
	// With its time set back by the least step, even a write in this same tick will
	// change it. File systems that refuse only lose that refinement.
	_ = os.Chtimes(data.Name(), time.Time{}, info.ModTime().Add(-time.Nanosecond))
	if due == nil {
		return nil
	}
	if err := due.give(data); err != nil {
		return fmt.Errorf("setting who may use it: %w", cause(err))
	}
	return nil
}

// declare notes that the pending outputs are complete. One rename needs no help to
// be atomic, so then the note only saves work: it need not be synced, and a run
// too short for a checkpoint does without it.
func (tx *Transaction) declare(made record) error {
	c, several := tx.claim, len(tx.pending) > 1
	if !several && tx.committed == nil {
		return nil
	}
	intent, err := c.describe(made, Times, func(l *ledger) string { return l.path(kindPending) })
	if err == nil {
		err = c.markKept()
	}
	if err == nil {
		err = writeNote(c.head(), kindIntent, c.fault, several, intent)
	}
	return failed("keeping records in", c.head().folder.path, err)
}

// describe puts the outputs in a record, looking for each where path says.
func (c *Claim) describe(rec record, depth Depth, path func(*ledger) string) (record, error) {
	files := stamper{depth: depth}
	rec.Outputs = nil
	for _, l := range c.outputs {
		st, _, err := files.stamp(path(l))
		if err != nil {
			return rec, err
		}
		rec.Outputs = append(rec.Outputs, published{Key: keyOf(l.target), stamp: st})
	}
	return rec, nil
}

// keepOld links to the outputs about to be replaced. The function it returns puts
// them back, and reports whether it could.
func (c *Claim) keepOld() (undo func() bool) {
	linked := make([]error, len(c.outputs))
	for i, l := range c.outputs {
		linked[i] = os.Link(l.target, l.path(kindOld))
	}
	return func() bool {
		var restore []func() error
		for i, l := range c.outputs {
			switch _, err := os.Lstat(l.path(kindPending)); {
			case err == nil: // not renamed
			case linked[i] == nil:
				restore = append(restore, func() error { return c.fault.rename(l.path(kindOld), l.target) })
			case errors.Is(linked[i], fs.ErrNotExist) && l.locked():
				restore = append(restore, func() error { return os.Remove(l.target) })
			default:
				return false
			}
		}
		return !slices.ContainsFunc(restore, func(do func() error) bool { return do() != nil })
	}
}

// install renames the pending outputs, syncs the folders, and records the result.
// The record needs no sync: it is believed only while the outputs match it.
func (c *Claim) install(made record, pending []*ledger) error {
	for _, l := range pending {
		if err := c.fault.rename(l.path(kindPending), l.target); err != nil {
			return failed("replacing", l.target, err)
		}
	}
	var dirs []string
	for _, l := range c.outputs {
		dirs = append(dirs, l.folder.path)
		for _, made := range l.folder.created {
			dirs = append(dirs, filepath.Dir(made))
		}
	}
	slices.Sort(dirs)
	var syncs errgroup.Group
	syncs.Go(func() error { return each(slices.Compact(dirs), c.fault.syncFolder) })
	rec, err := c.describe(made, Contents, func(l *ledger) string { return l.target })
	if err == nil {
		err = writeNote(c.head(), kindRecord, c.fault, false, rec)
	}
	return cmp.Or(syncs.Wait(), failed("keeping records in", c.head().folder.path, err))
}

// finishPublishing completes the renames of a run that died, provided that each
// output is, untouched, either still pending or already in place.
func (c *Claim) finishPublishing() error {
	intent, err := readNote[record](c.head(), kindIntent)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	pending, ok := c.unrenamed(intent)
	if err != nil || !ok {
		return failed("keeping records in", c.head().folder.path, os.RemoveAll(c.head().path(kindIntent)))
	}
	if err := c.install(intent, pending); err != nil {
		return err
	}
	c.Tidy()
	return nil
}

func (c *Claim) unrenamed(intent record) (pending []*ledger, ok bool) {
	if !intent.covers(c.outputs) {
		return nil, false
	}
	var files stamper
	for i, l := range c.outputs {
		want := intent.Outputs[i].stamp
		if found, _, err := files.stamp(l.path(kindPending)); err == nil && found.matches(want) {
			pending = append(pending, l)
			continue
		}
		placed, _, err := files.stamp(l.target)
		if placed.Ctime = want.Ctime; err != nil || !placed.matches(want) { // renaming changes the ctime
			return nil, false
		}
	}
	return pending, true
}
