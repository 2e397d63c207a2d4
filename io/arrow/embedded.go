package arrow

import (
	"bytes"
	"errors"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/number"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// Embedded is the Arrow schema that a Parquet file keeps, to say what its own types cannot.
type Embedded struct{ schema message.Schema }

// ReadEmbedded parses a schema message. It first asks whether it may take that many bytes.
func ReadEmbedded(data []byte, permit func(bytes int64) error) (*Embedded, error) {
	contents, err := message.Open(flat.NewPages(bytes.NewReader(data), int64(len(data))), func(_ int, bytes int64) error {
		return permit(bytes + flat.PagesBytes)
	})
	if err == nil && !contents.Batches.Stream {
		err = errors.New("it is no schema")
	}
	return &Embedded{contents.Schema}, err
}

// Embed is the schema message of an output, and the names that it gives the fields.
func Embed(s table.Schema) (data []byte, names []string, err error) {
	f, err := newFrame(s, false)
	return f.SchemaMessage(), distinctNames(s.Fields), err
}

// Len is the number of fields.
func (e *Embedded) Len() int { return len(e.schema.Fields) }

// EmbeddedField is what Arrow knows of a column.
type EmbeddedField struct {
	matio.Column
	// NoMatrix is set if the column cannot be part of one, however it is stored: durations
	// are stored as integers, and tensors as flat lists.
	NoMatrix bool
	// Number is the type of its numbers, if it has any. Width is the length of its lists if that is fixed, or 0.
	Number number.Type
	Width  int
}

// Field describes field i.
func (e *Embedded) Field(i int) EmbeddedField {
	f := &e.schema.Fields[i]
	kind := f.Type.Kind
	found := EmbeddedField{Column: columnOf(f), Number: f.Type.Number, NoMatrix: kind == message.NotNumeric || kind == message.Nested || kind == message.DeepTensor}
	if kind == message.FixedList {
		found.Width = f.Type.Width
	}
	return found
}

// Type is that of field i as a carried column, or nil.
func (e *Embedded) Type(i int) table.Type {
	storage, _ := e.schema.Storage(i) // it has no Type if there is an error
	return storage.Type
}
