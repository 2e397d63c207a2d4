package jobs

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/jobs/infer"
)

const (
	// valuesColumn is the name of a matrix that is written as one column.
	valuesColumn = "values"
	// mostFields bounds the columns of a table, each of which has its share of every chunk's metadata.
	mostFields = 32768
)

// extension is the ending of the output's path, in lower case.
func (out Output) extension() string { return strings.ToLower(filepath.Ext(out.Path)) }

// isText reports whether the output's format has no lists and no types.
func (out Output) isText() bool { return out.extension() == ".csv" || out.extension() == ".tsv" }

// holdsTables reports whether the output's format can be written row by row. The others hold a matrix of numbers.
func (out Output) holdsTables() bool {
	return out.isText() || slices.Contains([]string{".arrow", ".feather", ".parquet"}, out.extension())
}

// byRows reports whether the output has to be written row by row.
func (out Output) byRows(scope *infer.Scope) bool {
	if out.columns != nil || out.where != nil || out.isText() || out.extension() == ".parquet" || scope.Values[out.Name].NotNumbers() != nil {
		return true
	}
	// Arrow packs bools into bits, so that neighbours cannot be written apart.
	return out.holdsTables() && out.Layout != matio.LayoutTensor && cmp.Or(out.DType, scope.Output(out.Name).DType) == matrix.Bool
}

// bindTable describes an output that is written row by row.
func (out Output) bindTable(scope *infer.Scope) (*graph.Table, *table.Schema, error) {
	t, schema := &graph.Table{Rows: 1}, &table.Schema{Matrix: out.columns == nil, Formulas: out.formulas}
	columns := out.columns
	var mask infer.Mask
	if out.where != nil {
		var err error
		if mask, err = scope.Mask(out.where.step); err != nil {
			return nil, nil, out.where.at.Errorf("%w", err)
		}
	}
	if schema.Matrix {
		v := scope.Values[out.Name]
		columns, schema.Rank = []column{{name: valuesColumn, step: out.Name, dtype: out.DType, at: out.At}}, v.Rank()
		if mask.IsMatrix() {
			schema.Rank = 1
		}
		// Numbers are written as in any other format, except that text keeps a column as it was typed.
		if asTyped := out.isText() && v.IsCarried(); v.NotNumbers() == nil && !asTyped {
			columns[0].dtype = cmp.Or(out.DType, scope.Output(out.Name).DType)
		}
	}
	var longest string // the column that has set the number of rows
	checkRows := func(n *graph.Node, name string, at Position) error {
		switch {
		case n.Rows == 1 && n.Cols == 1, mask.IsMatrix():
		case longest == "":
			t.Rows, longest = n.Rows, name
		case n.Rows != t.Rows:
			return at.fault("a matrix gives a row of the table for each of its own, and a vector one for each element",
				"%s has %d rows, but %s has %d", name, n.Rows, longest, t.Rows)
		}
		return nil
	}
	for _, c := range columns {
		f, kind, err := scope.Field(c.step, c.dtype, mask)
		switch {
		case err != nil:
			return nil, nil, c.at.Errorf("%s: %w", c.name, err)
		case f.Width == 0:
			return nil, nil, c.at.Errorf("%s has no columns, so there is nothing to write in a row", c.step)
		case f.DType == matrix.BFloat16:
			return nil, nil, c.at.fault("use float16 or float32", "only an NPY file can hold bfloat16")
		}
		if err := checkRows(f.Node, c.name, c.at); err != nil {
			return nil, nil, err
		}
		field := table.Field{Name: c.name, Type: cmp.Or(kind, table.TypeOf(f.DType)), Width: f.Width, Nullable: kind != nil}
		if field.List = f.Width > 1 || schema.Matrix && schema.Rank == 2; schema.Matrix && !mask.IsMatrix() {
			field.Items = scope.Values[out.Name].ColumnNames()
		}
		f.Name, f.Split = c.name, field.List && out.Layout == matio.LayoutColumns
		if f.Split && (kind != nil || field.Width > mostFields) {
			return nil, nil, out.At.fault("leave layout out", "layout: columns takes numbers, in at most %d columns", mostFields)
		}
		t.Fields, schema.Fields = append(t.Fields, f), append(schema.Fields, split(field, f.Split)...)
	}
	switch t.Where = mask.Node; {
	case mask.IsMatrix():
		t.Rows = t.Where.Rows * min(t.Where.Cols, 1)
	case t.Where != nil:
		if err := checkRows(t.Where, "where", out.where.at); err != nil {
			return nil, nil, err
		}
	}
	return t, schema, nil
}

// split makes a plain field of each of a list's values, if asked to.
func split(list table.Field, asked bool) []table.Field {
	if !asked {
		return []table.Field{list}
	}
	fields := make([]table.Field, list.Width)
	for i := range fields {
		if fields[i] = (table.Field{Name: strconv.Itoa(i), Type: list.Type, Width: 1}); list.Items != nil {
			fields[i].Name = list.Items[i]
		}
	}
	return fields
}
