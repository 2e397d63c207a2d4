package state

import (
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// checkRoom fails if an output could not be replaced, or if a file system lacks
// the space that the run has yet to take.
func (tx *Transaction) checkRoom() error {
	needs := map[*folder]int64{tx.claim.scratch.folder: tx.work.ScratchBytes}
	for _, f := range tx.scratch {
		needs[f.ledger.folder] -= f.size
	}
	for _, f := range tx.pending {
		if err := f.ledger.checkReplaceable(); err != nil {
			return err
		}
		if !tx.Resumed && !f.grows {
			needs[f.ledger.folder] += f.size
		}
	}

	totals := map[uint64]uint64{} // by device
	for _, f := range tx.claim.folders {
		var st unix.Stat_t
		var volume unix.Statfs_t
		if needs[f] <= 0 || unix.Stat(f.path, &st) != nil || unix.Statfs(f.path, &volume) != nil || volume.Blocks == 0 {
			continue // writing will tell
		}
		device := uint64(st.Dev) //nolint:unconvert // it is narrower on macOS
		totals[device] += uint64(needs[f])
		if free := freeBytes(&volume); totals[device] > free {
			return fmt.Errorf("%s: %w: the job needs %s there and %s is free",
				f.path, unix.ENOSPC, humanize.IBytes(totals[device]), humanize.IBytes(free))
		}
	}
	return nil
}

// checkReplaceable foresees the refusal to rename over another user's file in a
// folder such as /tmp.
func (l *ledger) checkReplaceable() error {
	old, err := Existing(l.target)
	if err != nil || old == nil || !l.folder.sticky() || ours(old) || os.Geteuid() == 0 {
		return err
	}
	if dir, err := os.Stat(l.folder.path); err != nil || ours(dir) {
		return err
	}
	return fmt.Errorf("cannot replace %s, which belongs to user %d: %w", l.target, ownerOf(old), unix.EPERM)
}
