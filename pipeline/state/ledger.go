package state

import (
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
)

// ledger is the lock and the files that belong to one output, or to one job in a
// scratch folder. Each file is named key.kind.
type ledger struct {
	folder *folder
	key    string
	target string // the output's path, or the scratch folder's

	lockFile *handle // nil unless locked
}

// The kinds of file in the shared folder.
const (
	kindLock      = "lock"
	kindSubmitted = "submitted"
)

// The kinds of file in the private folder.
const (
	kindRecord       = "record"        // what the published outputs were made from
	kindPartials     = "partials"      // partial results, for a run whose inputs have grown
	kindNextPartials = "next-partials" // the same, until the outputs are in place
	kindIntent       = "intent"        // the same, for outputs about to be renamed
	kindPending      = "pending"       // the new output
	kindOld          = "old"           // a link to the output being replaced
	kindScratch      = "scratch"       // followed by a number
	kindCheckpoint   = "checkpoint"    // the last commit
	kindDraft        = "draft"         // the next one
	kindKeep         = "keep"          // says that books in another ledger need these files
	kindWorkspace    = "workspace"     // a submission's folder
	sumsSuffix       = "-sums"         // follows the name of a pending or scratch file
)

// maxRaces bounds the retries of a step that another run can undo.
const maxRaces = 100

const keyBytes = 12

// keyOf stands for a name of any length and spelling.
func keyOf(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:keyBytes])
}

func (l *ledger) path(kind string) string {
	if kind == kindLock || kind == kindSubmitted {
		return filepath.Join(l.folder.shared(), l.key+"."+kind)
	}
	if lasts(kind) {
		return filepath.Join(l.folder.records(), l.key+"."+kind)
	}
	return l.listed(kind)
}

// listed is the path of one of the folder's leftovers.
func (l *ledger) listed(kind string) string {
	return filepath.Join(l.folder.private(), l.key+"."+kind)
}

// lasts reports whether files of that kind outlive a run that succeeds.
func lasts(kind string) bool { return kind == kindRecord || kind == kindPartials }

// create makes a new private file in place of whatever has that name.
func (l *ledger) create(kind string, perm fs.FileMode) (f *os.File, err error) {
	path := l.path(kind)
	err = l.folder.inPrivate(func() error {
		if lasts(kind) {
			l.folder.makeRecords()
		}
		if err := os.RemoveAll(path); err != nil {
			return err
		}
		f, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
		return err
	})
	return f, err
}
