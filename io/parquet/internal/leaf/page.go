package leaf

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/gemmbatch/gemmbatch/io/parquet/internal/body"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/meta"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/values"
)

// Workspace is what the cursors of one goroutine share.
type Workspace struct {
	headers *meta.Decoder
	bodies  *body.Workspace
	scratch *values.Scratch // nil until a page is opened
	nulls   []bool
	// unsplit is set if the file's Snappy has no blocks, and probed once that is known.
	unsplit, probed bool
}

// NewWorkspace allocates little yet.
func NewWorkspace(file io.ReaderAt) *Workspace {
	return &Workspace{headers: meta.NewDecoder(file, meta.HeaderBytes), bodies: body.NewWorkspace(file)}
}

// page is an open page of a column.
type page struct {
	meta.Page
	column *Column
	chunk  *Chunk
	large  *largePage
	space  *Workspace

	body body.Body
	// bare is the levels of a DataPageV2, which lie before its body.
	bare body.Body
}

func (p *page) isData() bool { return p.Type == format.DataPage || p.Type == format.DataPageV2 }

// readHeader moves to the page at an offset of the chunk.
func (p *page) readHeader(offset int64) (err error) {
	if p.Page, err = p.space.headers.Page(&p.chunk.Chunk, offset); err == nil {
		p.large = p.column.large(p.chunk, &p.Page)
	}
	return err
}

func (p *page) bareBytes() int { return p.RepetitionBytes + p.DefinitionBytes }

func (p *page) extent() body.Extent {
	bare := p.bareBytes()
	e := body.Extent{Offset: p.Offset + int64(bare), Stored: p.Stored - bare, Size: p.Size - bare, Codec: p.chunk.Codec}
	if p.Uncompressed {
		e.Codec = format.Uncompressed
	}
	return e
}

// open makes the page's bytes readable. To skim is to want only its levels.
func (p *page) open(skim bool) error {
	if p.space.scratch == nil {
		p.space.scratch = new(values.Scratch)
	}
	// Cost allows for a decoder that can stop early only in these cases.
	canStop := p.column.uneven || p.chunk.Codec == format.Snappy || p.chunk.Size > body.WholeBytes
	use := body.Use{Sparingly: p.chunk.sparse || skim && canStop, Window: p.column.window}
	if p.large != nil {
		use.Blocks = &p.large.blocks
	}
	bare := body.Extent{Offset: p.Offset, Stored: p.bareBytes(), Size: p.bareBytes()}
	return errors.Join(p.bare.Open(p.space.bodies, bare, body.Use{}), p.body.Open(p.space.bodies, p.extent(), use))
}

// verify compares the page with its checksum, if it has one.
func (p *page) verify() (err error) {
	if !p.Checksum.Valid {
		return nil
	}
	if p.large != nil {
		p.large.mu.Lock()
		defer p.large.mu.Unlock()
		if p.large.verified {
			return nil
		}
		defer func() { p.large.verified = err == nil }()
	}
	return p.space.bodies.Verify(p.Offset, p.Stored, uint32(p.Checksum.V))
}

// levels is the track that has them.
func (p *page) levels() body.Track {
	if p.Type == format.DataPageV2 {
		return p.bare.Track()
	}
	return p.body.Track()
}

// parts is where the levels and the values of a data page start.
type parts struct {
	// A slot's repetition level is 0 if it starts a row. Its definition level says what is null.
	repetitions, definitions values.Runs
	valuesAt                 int
}

var errOldLevels = errors.New("its nulls are in the obsolete encoding BIT_PACKED: read it with pyarrow and save it again")

// findParts calls between when it is about to go past the repetition levels, since going back may be slow.
func (p *page) findParts(between func(repetitions values.Runs) error) (found parts, err error) {
	at := 0
	next := func(encoding format.Encoding, length, width int) (values.Runs, error) {
		if p.Type == format.DataPage {
			if encoding != format.RLE {
				return values.Runs{}, errOldLevels
			}
			head, err := p.levels().View(at, values.LengthBytes)
			if err != nil {
				return values.Runs{}, err
			}
			at, length = at+values.LengthBytes, int(binary.LittleEndian.Uint32(head))
		}
		if at += length; at > p.levels().Size() {
			return values.Runs{}, body.ErrDamaged
		}
		return values.NewRuns(at-length, at, width), nil
	}
	if p.column.isList() {
		if found.repetitions, err = next(p.RepetitionEncoding, p.RepetitionBytes, 1); err == nil && between != nil {
			err = between(found.repetitions)
		}
	} else {
		at = p.RepetitionBytes
	}
	if defined := p.column.Field.Defined; defined > 0 && err == nil {
		found.definitions, err = next(p.DefinitionEncoding, p.DefinitionBytes, bits.Len8(defined))
	}
	if p.Type == format.DataPage {
		found.valuesAt = at
	}
	return found, err
}
