package table

import (
	"fmt"
	"io"
)

// Field is a column of an output.
type Field struct {
	Name string
	Type Type
	// List is set if each row has Width values, and not one.
	List  bool
	Width int
	// Items, if set, names each of a list's values, for a format that has no lists.
	Items []string
	// Nullable is set if a value may be null. A list itself never is.
	Nullable bool
}

// Formulas says what becomes of text that a spreadsheet would run.
type Formulas string

// The choices.
const (
	RefuseFormulas Formulas = ""
	EscapeFormulas Formulas = "escape"
	KeepFormulas   Formulas = "keep"
)

// Schema describes an output that is written row by row.
type Schema struct {
	Fields []Field
	// Matrix is set if the output is not a table but one value, of that Rank. A vector or
	// a scalar is then one plain field, and is marked so that it reads back with the same
	// dimensions where the format allows. A format that has no lists writes no header for a
	// Matrix whose columns have no names.
	Matrix   bool
	Rank     int
	Formulas Formulas
}

// Encoder writes one kind of file whose size is not known beforehand. Such a file is a
// head, any number of chunks of rows, and a tail.
type Encoder interface {
	// Extensions lists the file name endings that ask for it, such as ".csv".
	Extensions() []string
	// Table checks that a file with that ending can hold the schema.
	Table(extension string, s Schema) (Writer, error)
}

// Writer encodes one file. It has no state, so that a file can be continued by another
// process, and its bytes follow from the schema and the chunks alone.
type Writer interface {
	Head() []byte
	// NewChunker makes a chunker for one goroutine. Several may work at once.
	NewChunker() Chunker
	// ChunkBytes bounds the memory that a chunker takes for that many rows, whose cells
	// have that many bytes of Data in all.
	ChunkBytes(rows, data int) int
	// FileBytes estimates the size of a file with such rows.
	FileBytes(rows, data int64) int64
	// Tail writes what follows the chunks, which lie in file from the head's end up to end.
	// However many there are, it takes little memory.
	Tail(dst io.Writer, file io.ReaderAt, end int64) error
}

// Chunker encodes rows.
type Chunker interface {
	// Chunk encodes at least one row, given the cells of each field. The parts, joined, may be
	// put anywhere after the head. They may refer to the cells, and last until the next call.
	Chunk(rows int, fields []Cells) (parts [][]byte, err error)
}

// Leader is a Writer that may need some bytes before the first chunk of a file.
type Leader interface {
	// Lead gives them, for a chunk that starts with that part. They do no harm before any other chunk.
	Lead(part []byte) []byte
}

// CellError is a value that a Chunker refuses.
type CellError struct {
	Row    int // within the chunk
	Column string
	Err    error
}

func (e *CellError) Error() string {
	return fmt.Sprintf("row %d of the column %q: %v", e.Row, e.Column, e.Err)
}
func (e *CellError) Unwrap() error { return e.Err }
