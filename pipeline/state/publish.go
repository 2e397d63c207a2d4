package state

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// Publish syncs the pending outputs and renames them all into place. If it fails,
// the old outputs are back; on a file system without hard links, the next Lock
// finishes the renaming instead.
func (tx *Transaction) Publish() error {
	c := tx.claim
	if err := c.stillLocked(); err != nil {
		return err
	}
	if err := each(tx.pending, (*file).seal); err != nil {
		return err
	}
	if tx.verify != nil {
		if err := each(tx.files(), tx.verify); err != nil {
			return err
		}
	}
	if err := tx.declare(); err != nil {
		return err
	}

	undo := c.keepOld()
	err := c.install(tx.work.Job, c.outputs)
	if err != nil && undo() {
		return err
	}
	tx.settled = true
	if err != nil {
		return fmt.Errorf("%w; the next run will finish publishing", err)
	}
	tx.close()
	c.Tidy()
	return nil
}

// seal gives a pending output the owner and mode of the file it replaces, and syncs it.
func (f *file) seal() error {
	old, err := Existing(f.ledger.target)
	if err != nil {
		return err
	}
	info, err := f.data.Stat()
	if err != nil {
		return failed("finishing", f.label, err)
	}
	if info.Size() != f.size || !isAt(f.data, f.data.Name()) {
		return fmt.Errorf("the pending copy of %s was deleted or changed during the run", f.label)
	}
	if old != nil {
		// Only root can give a file away, and only a member can give it to a group.
		if was, is := old.Sys().(*syscall.Stat_t), info.Sys().(*syscall.Stat_t); was.Uid != is.Uid || was.Gid != is.Gid {
			_ = f.data.Chown(-1, int(was.Gid))
			_ = f.data.Chown(int(was.Uid), -1)
		}
		if old.Mode() != info.Mode() {
			if err := f.data.Chmod(old.Mode()); err != nil {
				return failed("setting the mode of", f.label, err)
			}
		}
	}
	// With its time set back by the least step, even a write in this same tick will
	// change it. File systems that refuse only lose that refinement.
	_ = os.Chtimes(f.data.Name(), time.Time{}, info.ModTime().Add(-time.Nanosecond))
	return f.sync()
}

// declare notes that the pending outputs are complete. One rename needs no help to
// be atomic, so then the note only saves work: it need not be synced, and a run
// too short for a checkpoint does without it.
func (tx *Transaction) declare() error {
	c, several := tx.claim, len(tx.pending) > 1
	if !several && tx.committed == nil {
		return nil
	}
	intent, err := c.describe(tx.work.Job, Times, func(l *ledger) string { return l.path(kindPending) })
	if err == nil {
		err = c.markKept()
	}
	if err == nil {
		err = writeNote(c.head(), kindIntent, c.fault, several, intent)
	}
	return failed("keeping records in", c.head().folder.path, err)
}

// describe makes a record of the outputs, looking for each where path says.
func (c *Claim) describe(job Job, depth Depth, path func(*ledger) string) (record, error) {
	rec, files := record{Job: job}, stamper{depth: depth}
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
func (c *Claim) install(job Job, pending []*ledger) error {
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
	rec, err := c.describe(job, Contents, func(l *ledger) string { return l.target })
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
	if err := c.install(intent.Job, pending); err != nil {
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
