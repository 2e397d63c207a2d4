package matio

import (
	"errors"

	"github.com/gemmbatch/gemmbatch/io/table"
)

// ColumnKind is what a table's column holds, as far as choosing it goes.
type ColumnKind uint8

// The kinds of column.
const (
	OtherColumn    ColumnKind = iota // dates, durations: no number can hide in it
	TextColumn                       // strings
	BytesColumn                      // binary values
	FloatColumn                      // floats, or decimals with a fraction
	IntegerColumn                    // integers, or decimals without one
	BoolColumn                       // true or false
	ListColumn                       // a list of numbers in each row
	NestedColumn                     // any other list, a tensor, a struct, a map
	NullColumn                       // only nulls, so it was saved with no type
	NullListColumn                   // lists whose items were saved with no type
)

// Untyped reports whether the column could be of another kind in another shard.
func (k ColumnKind) Untyped() bool { return k == NullColumn || k == NullListColumn }

// Column describes a column of a table.
type Column struct {
	Name string
	Type string // for people
	Kind ColumnKind
	// Index is set for a data frame's index.
	Index bool
	// Obstacle is empty unless the column seems to hold numbers and the format cannot
	// read them. It follows the column's name in a message, and says what to do.
	Obstacle string
}

// TableFormat is a Format whose files may be tables.
type TableFormat interface {
	Format
	// Columns visits the columns of a file, unless it has no rows or is no table.
	Columns(f Input, sel Selection, visit func(Column)) error
}

// Siblings tells a shard what the other shards know of a column in which it has
// only nulls or empty lists. Goroutines may share it.
type Siblings interface {
	// Typed is c as the first shard that gives it a type has it, or else c itself.
	Typed(c Column) (Column, error)
	// Width is the length of the lists in the column of that name, or 0 if no shard shows it.
	Width(name string) (int, error)
}

// CarryingFormat is a Format whose files may have columns that can be carried to an output.
type CarryingFormat interface {
	Format
	// OpenColumn opens the column of exactly that name. Of sel it heeds only Memory and
	// Dialect, and whether there are Siblings. The caller closes f after the column. An error
	// wraps ErrNotCarried if the column is there, but is a list or has other parts.
	OpenColumn(f Input, name string, sel Selection) (table.Column, error)
}

// ErrNotCarried says that a column does not hold one plain value in each row.
var ErrNotCarried = errors.New("only a column with one plain value in each row can be carried")
