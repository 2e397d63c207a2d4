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

// OpenPartials checks all of what was saved for the outputs (as for Request). It writes nothing.
func OpenPartials(outputs []string) (Partials, PartialBytes, error) {
	return openNote[Partials](newClaim(Request{Outputs: outputs}).head(), kindPartials)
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
	if head := c.head(); os.Rename(head.path(kindNextPartials), head.path(kindPartials)) != nil {
		_ = os.Remove(head.path(kindPartials)) // this run has none, and the old ones would only take room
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
