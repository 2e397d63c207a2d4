// Package matio is the contract between the pipeline and file formats: matrices
// that are read and written by rectangle.
package matio

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/dialect"
	"github.com/gemmbatch/gemmbatch/io/number"
)

// Shape is the size and type of a stored matrix.
type Shape struct {
	Rows, Cols int
	// Rank is NumPy's ndim. A vector is held as one row, a scalar as 1×1.
	Rank  int
	DType matrix.DType
	// Order is the direction in which elements are neighbours on disk.
	Order matrix.Order
}

// Header is what is known about a source before any element is read.
type Header struct {
	Shape
	// Nullable is set when an integer or bool source holds nulls or missing values,
	// which only a floating-point view can receive.
	Nullable bool
	// Converted lists the stored types of a source that applies Selection.Rules
	// itself. Any other source gives its elements as they are stored.
	Converted []number.Type
	// Untyped is set when there are only nulls of no type, so any DType would do.
	Untyped bool
	// ColumnNames is set when each column has a name of its own.
	ColumnNames []string

	// RowLabels and ColLabels, unless 0, are digests of what the rows and the columns stand
	// for. They must agree between shards that share those rows or columns.
	RowLabels, ColLabels uint64

	// Compressed is set when an element can only be reached by decoding its
	// chunk from the start: all of the chunk in RowMajor order, its column in
	// ColMajor order. A Reader carries on where its last read ended, so it pays
	// to read RowMajor chunks from top to bottom and ColMajor chunks whole.
	// LZ4 that did not shrink its data does not count.
	Compressed bool
	// ChunkStarts has the first row of each chunk of a Compressed source, ascending from 0.
	ChunkStarts []int
	// Rereadable lets each pass decode a Compressed source again, if that beats keeping it unpacked.
	Rereadable bool
	// Inflates is set if each read decompresses, even though it may start anywhere.
	Inflates bool

	// SourceBytes bounds the memory that the open source holds, and ReaderBytes
	// what each of its readers adds.
	SourceBytes, ReaderBytes int64

	// Format, Chunking and LeftOut are for people: "NPY 1.0", "16 LZ4 batches".
	Format, Chunking string
	// ColumnsUsed names the stored columns that make up the matrix.
	ColumnsUsed []string
	// ListWidths has the width of each of ColumnsUsed, unless they are ColumnNames.
	ListWidths []int
	LeftOut    []Omission
	// Key names the member of an archive that is the matrix.
	Key string
	// Delimited is set if Selection.Dialect applies.
	Delimited bool
}

// Element says for people where an element of the matrix is in its file.
func (h Header) Element(row, col int) string {
	if h.Rank < 2 {
		return fmt.Sprintf("element %d", col)
	}
	if len(h.ColumnNames) > 0 {
		return fmt.Sprintf("column %q: row %d", h.ColumnNames[col], row)
	}
	for i, width := range h.ListWidths {
		if col -= width; col < 0 {
			return fmt.Sprintf("column %q: row %d", h.ColumnsUsed[i], row)
		}
	}
	return fmt.Sprintf("element (%d, %d)", row, col)
}

// Omission is a stored column that is not part of the matrix.
type Omission struct {
	Column string `json:"column"`
	Reason string `json:"reason"`
}

// Source is an open matrix. Its errors name the file.
type Source interface {
	Header() Header
	// NewReader makes a reader for one goroutine. Several may work at once.
	NewReader() Reader
	Close() error
}

// Reader reads rectangles of a Source.
type Reader interface {
	// Read fills dst with the rectangle whose top left corner is (row, col). dst
	// has either order and any stride; its type is the source's, Float32, Float64
	// or, for Bool, Int8 or Uint8. A dst of the source's type and order is fastest.
	Read(dst matrix.View, row, col int) error
	// Close frees the reader's buffers and decoders.
	Close() error
}

// Selection picks the matrix out of a file that could mean several, and says how
// to read it.
type Selection struct {
	Columns, Exclude []string // of a table: names or patterns
	Key              string   // NPZ, safetensors
	BFloat16         bool     // untyped two-byte NPY elements are bfloat16
	Rules            number.Rules
	Dialect          dialect.Dialect // CSV

	// Shape, unless nil, is what each file's elements become, taken in C order. A format
	// may leave that to package shards.
	Shape Dimensions
	// SideBySide joins shards along axis 1.
	SideBySide bool
	Raw        Raw

	// Memory, unless 0, is the most bytes that opening may take; see Afford.
	Memory int64
	// AbsentRows, unless nil, is how many rows to count beyond those that a file has. A plan
	// stands a short file in for one that is not made yet, and does not read it.
	AbsentRows func(path string) int
	// Siblings is nil unless the file is one of several shards.
	Siblings Siblings
}

// Raw describes a file of bare elements. Its DType is 0 for any other file.
type Raw struct {
	DType     matrix.DType
	BigEndian bool
	Offset    int64 // of the first element
	Order     matrix.Order
}
