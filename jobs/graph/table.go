package graph

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// Text, dates and the like cannot be elements of a matrix. A column that is only moved
// is therefore stood for by tickets: the float64 numbers of its rows, or NaN for a null.
// They are sliced, stacked and indexed as any matrix is, and exchanged for the values
// when the table is written.

// Carried is a column of an input that tickets can stand for.
type Carried struct {
	Name string
	table.Header
	// First is the ticket of its first row. Those of different columns do not overlap.
	First int
	// Text is set if it is no input's, but values that the job gives. Such columns come last.
	Text table.Text
}

// Table is an output that is written row by row.
type Table struct {
	Rows   int
	Fields []Field
	// Where, if set, is one column that is true in the rows to keep, or else a matrix. The
	// table then has a row for each match, or true element, and its fields broadcast against
	// that matrix. Rows is still the matrix's, and so only a guess at the table's length.
	Where *Node
	// Writer is set, before planning, by whoever knows the formats.
	Writer table.Writer
}

// Field is one of a Table's columns.
type Field struct {
	Name string
	// Node has a row for each of the table's, or is 1×1, and each row has Width values.
	Node  *Node
	Width int
	// DType is the type that it is written in, or Float64 for tickets.
	DType matrix.DType
	// Split makes each of the node's columns a column of the file.
	Split bool
	// Carries lists the carried columns, by number, if the node has tickets. Shuffled is
	// set if those may come in any order.
	Carries  []int
	Shuffled bool
}

// Matches reports whether the table has a row for each true element of a matrix.
func (t *Table) Matches() bool { return t.Where != nil && t.Where.Cols != 1 }

// RowBytes is the size of a row's numbers and tickets.
func (t *Table) RowBytes() (bytes int) {
	for _, f := range t.Fields {
		bytes += f.Width * f.DType.Size()
	}
	return bytes
}

// ValueBytes is the usual size of one of a field's values.
func (g *Graph) ValueBytes(f Field) int {
	if f.Carries == nil {
		return f.DType.Size()
	}
	bytes := 0
	for _, number := range f.Carries {
		bytes = max(bytes, g.Carried[number].ValueBytes())
	}
	return bytes
}

// ValueBytes is the usual size of a value.
func (c Carried) ValueBytes() int {
	return max(table.Size(c.Type), int(c.Bytes/int64(max(c.Rows, 1))), 1)
}

// DataBytes estimates the size of all the values in one of a table's rows.
func (g *Graph) DataBytes(t *Table) (bytes int) {
	for _, f := range t.Fields {
		bytes += f.Width * g.ValueBytes(f)
	}
	return bytes
}

// FileBytes estimates the size of a table's file, if it keeps every row.
func (g *Graph) FileBytes(t *Table) int64 {
	return t.Writer.FileBytes(int64(t.Rows), int64(t.Rows)*int64(g.DataBytes(t)))
}
