package state

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"os"
)

// Partials describes the partial results that a run has left for the next. They are a cache: they
// say for themselves what they were made from, and nothing else depends on their being there.
type Partials struct {
	Job
	// Files counts those of each of the job's inputs.
	Files []int `json:"files"`
	// Serial differs each time that they are saved.
	Serial string `json:"serial"`
	// Contents is the caller's account of the bytes.
	Contents json.RawMessage `json:"contents"`
}

// PartialBytes is what follows a Partials in its file.
type PartialBytes interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Shelf is where runs with different outputs leave their partials for each other. The zero
// Shelf is beside the first output. One needs no lock, since its file is only ever replaced whole.
type Shelf struct{ Folder, Name string }

// OpenPartials checks all of what was saved for the outputs (as for Request). It writes nothing.
func OpenPartials(outputs []string, shelf Shelf) (Partials, PartialBytes, error) {
	l := newClaim(Request{Outputs: outputs, Shelf: shelf}).shelf
	info, err := lstat(l.folder.private())
	if err == nil {
		l.folder.access, err = accessOf(l.folder.path)
	}
	if err == nil {
		err = l.folder.checkOwner(info)
	}
	if err != nil {
		return Partials{}, nil, err
	}
	return openNote[Partials](l, kindPartials)
}

// SavePartials has Publish replace them with the scratch file of that name. It need not sync, since damage shows.
func (tx *Transaction) SavePartials(p Partials, scratch string) error {
	c, head, f := tx.claim, tx.claim.head(), tx.scratch[scratch]
	if err := c.stillLocked(); err != nil {
		return err
	}
	p.Serial = rand.Text()
	return failed("saving partial results in", head.folder.path, streamNote(head, kindNextPartials, c.fault, false, p, io.NewSectionReader(f, 0, f.size)))
}

// installPartials follows the outputs. Until those are in place, a run that resumes needs the partials that it began with.
func (c *Claim) installPartials() {
	next, shelved, f := c.head().path(kindNextPartials), c.shelf.path(kindPartials), c.shelf.folder
	if _, err := lstat(next); err != nil {
		_ = os.Remove(shelved) // this run has none, and the old ones would only take room
	} else if f.prepare() == nil && f.checkPrivate() == nil {
		_ = f.inPrivate(func() error { // without them, the next run is only slower
			f.makeRecords()
			return os.Rename(next, shelved)
		})
	}
}

// Identity is a digest of all that the fingerprint says of the files.
func (in Input) Identity() string {
	var d digest
	for _, text := range [...]string{in.List, in.Stamps, in.Inodes, in.Targets, in.Contents} {
		d.add(text)
	}
	return d.String()
}
