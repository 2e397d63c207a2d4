// Package table is the contract for columns that are carried from file to file as they
// are, and for the formats that are written row by row.
package table

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/dustin/go-humanize"
)

// Type is that of a column's values, in Arrow's words whatever the format. It is a type
// without children: a number, bool, text, bytes, a date, time or duration, a decimal, or null.
// A dictionary-encoded column has the type of its values.
type Type = arrow.DataType

// Size is the bytes of each value of type t in Cells, or 0 if they differ. A bool takes
// one, and so does a value of type null.
func Size(t Type) int {
	switch t := t.(type) {
	case *arrow.BooleanType, *arrow.NullType:
		return 1
	case arrow.FixedWidthDataType:
		return t.BitWidth() / 8
	}
	return 0
}

// Cells is a sequence of values of one Type.
type Cells struct {
	// Data has the values end to end, numbers little-endian. A null of a type with a Size
	// takes that many zeros.
	Data []byte
	// Ends has the offset in Data after each value, for a type without a Size.
	Ends []uint32
	// Null has an element for each value, or none if no value is null.
	Null []bool
	// Limit, unless 0, is the most that Data may hold. Whoever adds a long value asks Admit first.
	Limit int
}

// LimitError says that cells would exceed their Limit.
type LimitError struct{ Bytes int }

func (e *LimitError) Error() string {
	return fmt.Sprintf("there is too little memory for %s of unusually long values", humanize.IBytes(uint64(e.Bytes)))
}

// Admit returns a *LimitError unless Data may grow by that many bytes.
func (c *Cells) Admit(bytes int) error {
	if c.Limit > 0 && len(c.Data)+bytes > c.Limit {
		return &LimitError{len(c.Data) + bytes}
	}
	return nil
}

// Reset empties the cells, and keeps their memory.
func (c *Cells) Reset() { c.Data, c.Ends, c.Null = c.Data[:0], c.Ends[:0], c.Null[:0] }

// Truncate keeps the first n values, for a type of that Size.
func (c *Cells) Truncate(n, size int) {
	end := n * size
	if size == 0 && n > 0 {
		end = int(c.Ends[n-1])
	}
	c.Data, c.Ends, c.Null = c.Data[:end], c.Ends[:min(n, len(c.Ends))], c.Null[:min(n, len(c.Null))]
}

// Len is the number of values, for a type of that Size.
func (c *Cells) Len(size int) int {
	if size == 0 {
		return len(c.Ends)
	}
	return len(c.Data) / size
}

// Value is the bytes of value i, for a type of that Size.
func (c *Cells) Value(i, size int) []byte {
	switch {
	case size > 0:
		return c.Data[i*size:][:size]
	case i == 0:
		return c.Data[:c.Ends[0]]
	}
	return c.Data[c.Ends[i-1]:c.Ends[i]]
}

// IsNull reports whether value i is null.
func (c *Cells) IsNull(i int) bool { return len(c.Null) > 0 && c.Null[i] }

// Append adds a value that is not null, to cells of a type of that Size.
func (c *Cells) Append(value []byte, size int) {
	if c.Data = append(c.Data, value...); size == 0 {
		c.Ends = append(c.Ends, uint32(len(c.Data)))
	}
	if len(c.Null) > 0 {
		c.Null = append(c.Null, false)
	}
}

// AppendNull adds a null, to cells of a type of that Size.
func (c *Cells) AppendNull(size int) {
	c.Null = append(append(c.Null, make([]bool, c.Len(size)-len(c.Null))...), true)
	if c.Data = append(c.Data, make([]byte, size)...); size == 0 {
		c.Ends = append(c.Ends, uint32(len(c.Data)))
	}
}
