// Package tabular makes a matrix of a table's typed columns, in the same way for Arrow
// and for Parquet: its shape and type, its nulls, and what the file's metadata says about it.
package tabular

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/columns"
	"github.com/gemmbatch/gemmbatch/io/number"
)

const (
	// RankKey, in a file's metadata, says that its one column is a vector ("1") or
	// a scalar ("0"), and not a matrix of one column.
	RankKey = "gemmbatch:ndim"
	// UnknownWidth is the width of variable lists until one with items has been seen.
	UnknownWidth = -1
	// DeepObstacle is the matio.Column's Obstacle of lists of lists.
	DeepObstacle = "makes three or more dimensions, and a matrix has 2: flatten each row"

	maxElements = 1 << 56
)

// NumberKind is the kind of a column with one such number in each row.
func NumberKind(t number.Type) matio.ColumnKind {
	switch {
	case t == number.Type{}:
		return matio.NullColumn
	case t.DType() == matrix.Bool:
		return matio.BoolColumn
	case t.Whole():
		return matio.IntegerColumn
	default:
		return matio.FloatColumn
	}
}

// Choose picks a table's columns, after findIndex has marked those of a data frame's index, and
// names them in h. It picks none if the table is empty and they are not to be had.
func Choose(h *matio.Header, table columns.Table, findIndex func() error, sel matio.Selection, empty bool) (*columns.Choice, error) {
	if empty {
		sel.Siblings = nil
	}
	var chosen *columns.Choice
	err := findIndex()
	if err == nil {
		chosen, err = columns.Choose(table, sel)
	}
	if _, tooLarge := errors.AsType[*matio.MemoryError](err); err != nil && empty && !tooLarge {
		return new(columns.Choice), nil // with no rows to go by, a writer gives columns any types, or none
	}
	if err != nil {
		return nil, err
	}
	h.ColumnsUsed, h.LeftOut = chosen.Names(), chosen.Omissions()
	if !slices.ContainsFunc(chosen.Used, func(i int) bool { return IsList(table, chosen, i) }) {
		h.ColumnNames = h.ColumnsUsed
	}
	return chosen, nil
}

// IsList reports whether column i has lists, or has no type and stands for another shard's lists.
func IsList(table columns.Table, chosen *columns.Choice, i int) bool {
	own := table.Column(i).Kind
	return own == matio.ListColumn || own == matio.NullListColumn || chosen.Column(i).Kind == matio.ListColumn
}

// Shape starts a matrix of that many rows, to which Place adds each column.
func Shape(rows int) matio.Shape { return matio.Shape{Rows: rows, Rank: 2, Order: matrix.ColMajor} }

// Place adds a column to the right of the matrix, and gives its start and its width.
// nullLists says that it has a null list, which only matters if none has items.
func Place(h *matio.Header, name string, width int, nullLists bool, siblings matio.Siblings) (start, settled int, err error) {
	if width == UnknownWidth && h.Rows > 0 && siblings != nil {
		if width, err = siblings.Width(name); err != nil {
			return 0, 0, err
		}
	}
	// Lists that are all empty, and none null, are how a matrix of no columns is saved.
	if width <= 0 && nullLists {
		return 0, 0, fmt.Errorf("every list in column %q is null or empty, so the matrix has no width", name)
	}
	start, width = h.Cols, max(width, 0)
	if h.Cols += width; h.Cols > maxElements/max(h.Rows, 1) {
		return 0, 0, errors.New("its metadata is damaged: no file holds so many numbers")
	}
	if h.ColumnNames == nil {
		h.Order, h.ListWidths = matrix.RowMajor, append(h.ListWidths, width)
	}
	return start, width, nil
}

// Converters has the stored types that need more than a plain copy.
type Converters map[number.Type]*number.Converter

// ChooseType finds the matrix's type from those of its columns, and how each reaches it. It calls
// hasNulls only if the answer matters.
func ChooseType(h *matio.Header, columns iter.Seq[number.Type], hasNulls func() bool, rules number.Rules) Converters {
	var stored []number.Type
	var types []matrix.DType
	for numbers := range columns {
		if numbers != (number.Type{}) && !slices.Contains(stored, numbers) {
			stored, types = append(stored, numbers), append(types, numbers.DType())
		}
	}
	if h.Untyped = len(types) == 0; h.Untyped {
		h.DType = matrix.Float64
		return nil
	}
	h.DType = matio.CommonType(types)
	h.Nullable = h.Cols > 0 && !h.DType.IsFloat() && hasNulls()
	if !rules.InSource(stored, h.DType, h.Nullable) {
		return nil
	}
	h.Converted, h.Nullable = stored, !h.DType.IsFloat()
	converters := Converters{}
	for _, numbers := range stored {
		if converter := rules.For(numbers); converter != nil {
			converters[numbers] = converter
		}
	}
	return converters
}

// ApplyRank makes the one column of a table the matrix's one row, and reports that it has, if
// its RankKey has a value that asks for it.
func ApplyRank(h *matio.Header, tableColumns int, rankIs func(string) bool) bool {
	isVector := rankIs("1")
	if tableColumns != 1 || len(h.ColumnNames) != 1 || !isVector && (!rankIs("0") || h.Rows != 1) {
		return false
	}
	h.Rows, h.Cols, h.Order, h.Rank, h.ColumnNames = 1, h.Rows, matrix.RowMajor, 0, nil
	if isVector {
		h.Rank = 1
	}
	h.ChunkStarts = h.ChunkStarts[:min(1, len(h.ChunkStarts))]
	return true
}

// RaggedError is a list whose length is not its column's.
type RaggedError struct {
	Column             string
	Row, Length, Width int
}

func (e *RaggedError) Error() string {
	return fmt.Sprintf("column %q is ragged: the list in row %d has length %d, but earlier ones have %d", e.Column, e.Row, e.Length, e.Width)
}

// InColumn puts a column's name before err, unless err is nil or has it already.
func InColumn(name string, err error) error {
	if _, named := errors.AsType[*RaggedError](err); err == nil || named {
		return err
	}
	return fmt.Errorf("column %q: %w", name, err)
}
