package state

import (
	"os"
	"slices"
	"strings"
	"time"
)

// keepFor is how long the progress of an interrupted job outlives it when other
// jobs use the same folder.
const keepFor = 7 * 24 * time.Hour

// leftovers lists, by key, the kinds of file in the private folder that are ours
// and only matter to a run in progress.
func (f *folder) leftovers() map[string][]string {
	dir, err := os.Open(f.private())
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0) // what cannot be listed now is left for next time
	kinds := map[string][]string{}
	for _, name := range names {
		key, kind, _ := strings.Cut(name, ".")
		if kind != "" && len(key) == 2*keyBytes && strings.Trim(key, "0123456789abcdef") == "" {
			kinds[key] = append(kinds[key], kind)
		}
	}
	return kinds
}

// clear removes the files of the claim's ledgers, except the paths in keep and a
// submission's workspace. It reports whether there is a workspace.
func (c *Claim) clear(keep map[string]bool) (hasWorkspace bool) {
	listed := map[*folder]map[string][]string{}
	for _, f := range c.folders {
		listed[f] = f.leftovers()
	}
	for _, l := range c.ledgers {
		kinds := listed[l.folder][l.key]
		if len(kinds) == 0 || !l.locked() {
			continue
		}
		for _, kind := range kinds {
			if kind != kindWorkspace && !keep[l.path(kind)] {
				_ = os.RemoveAll(l.listed(kind)) // what stays is removed by a later run
			}
		}
	}
	return slices.Contains(listed[c.head().folder][c.head().key], kindWorkspace)
}

// Tidy removes all progress towards outputs that are up to date.
func (c *Claim) Tidy() {
	c.clearOtherScratch()
	hasWorkspace := c.clear(nil)
	if c.Withdraw(); !hasWorkspace {
		return
	}
	// NFS remembers that a name is absent if it was looked for or removed, but not if
	// it was renamed. A scheduler may soon open the next submission's log under it.
	path := c.head().path(kindWorkspace)
	if aside := c.head().path(kindOld); os.Rename(path, aside) == nil {
		path = aside
	}
	_ = os.RemoveAll(path)
}

// clearOtherScratch removes the checkpoint's scratch files from a folder that
// this run does not use.
func (c *Claim) clearOtherScratch() {
	last, err := readNote[checkpoint](c.head(), kindCheckpoint)
	if err != nil || !last.ScratchApart {
		return
	}
	if l := last.scratchLedger(c.head()); l.path(kindLock) != c.scratch.path(kindLock) && len(l.folder.leftovers()[l.key]) > 0 {
		l.purge(func([]string) bool { return false })
		l.folder.prune()
	}
}

// markKept protects the files outside the head's ledger from other jobs' purges.
func (c *Claim) markKept() error {
	for _, l := range c.ledgers {
		if l != c.head() {
			f, err := l.create(kindKeep, 0o600)
			if err != nil {
				return err
			}
			f.Close()
		}
	}
	return nil
}

// purge removes what dead runs of other jobs left in the claim's folders.
func (c *Claim) purge() {
	own := map[string]bool{}
	for _, l := range c.ledgers {
		own[l.path(kindLock)] = true
	}
	for _, f := range c.folders {
		for key, kinds := range f.leftovers() {
			if l := (&ledger{folder: f, key: key}); !own[l.path(kindLock)] && !l.resumable(kinds) {
				l.purge(l.resumable)
			}
		}
	}
}

// resumable reports whether the ledger's files hold progress that is worth keeping.
func (l *ledger) resumable(kinds []string) bool {
	if _, err := lstat(l.path(kindSubmitted)); err == nil {
		return true
	}
	return slices.ContainsFunc(kinds, func(kind string) bool {
		if kind != kindCheckpoint && kind != kindIntent && kind != kindKeep && kind != kindWorkspace {
			return false
		}
		info, err := lstat(l.path(kind))
		return err == nil && time.Since(info.ModTime()) < keepFor
	})
}

// purge removes the files of a ledger, unless somebody holds it or keep says no.
func (l *ledger) purge(keep func(kinds []string) bool) {
	if l.lock() != nil {
		return
	}
	var open []*handle
	if kinds := l.folder.leftovers()[l.key]; !keep(kinds) {
		for _, kind := range kinds {
			// Freeing a large file is slow. Holding it open puts that off until the
			// lock is released, so that its owner does not find the output busy.
			if f, _, err := openHandle(l.path(kind), os.O_RDONLY); err == nil {
				open = append(open, f)
			}
			_ = os.RemoveAll(l.listed(kind))
		}
	}
	l.unlock()
	for _, f := range open {
		_ = f.close() // it was not even read
	}
}
