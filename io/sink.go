package matio

import (
	"io"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// ArrowLayout says how an Arrow output holds its matrix.
type ArrowLayout string

// The Arrow layouts.
const (
	LayoutList    ArrowLayout = "list"
	LayoutColumns ArrowLayout = "columns"
	LayoutTensor  ArrowLayout = "tensor"
)

// Target describes an output to be written.
type Target struct {
	Shape
	Layout      ArrowLayout
	ColumnNames []string // optional
	// Distances makes it a search's ground truth: its Sink takes the matrix of neighbours
	// and, below that, as many rows of their distances.
	Distances bool
	// Schema is set for an output that a table.Encoder writes. Its Shape is then only for people.
	Schema *table.Schema
}

// Sink is a matrix being written. Its methods may be called from several
// goroutines at once.
type Sink interface {
	// Write stores src, of any type, order and stride, with its top left corner at
	// (row, col). Rectangles come in any order, and may come again with the same
	// values. A value that the target's type cannot hold is an error.
	Write(src matrix.View, row, col int) error
	// Settle says that r is complete, so that it can start on its way to disk.
	Settle(r matrix.Rect)
}

// SinkBytes bounds the memory that one Write in progress takes.
const SinkBytes = 512 << 10

// File is where a Sink or a scratch matrix keeps its bytes. Whoever opened it
// syncs and closes it.
type File interface {
	io.ReaderAt
	io.WriterAt
	Truncate(size int64) error
	// WriteBack starts writing a range to disk and does not wait.
	WriteBack(offset, length int64)
}

// Footprint is how an output will lie on disk.
type Footprint struct {
	Bytes int64
	Order matrix.Order
	// DType is set if the file's extension decides it, whatever the target's.
	DType matrix.DType
}
