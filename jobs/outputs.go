package jobs

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/table"
)

var (
	outputTypes = []matrix.DType{matrix.Float16, matrix.BFloat16, matrix.Float32, matrix.Float64, matrix.Int8, matrix.Uint8, matrix.Int16, matrix.Int32, matrix.Int64, matrix.Bool}
	orders      = []matrix.Order{matrix.RowMajor, matrix.ColMajor}
	layouts     = []matio.ArrowLayout{matio.LayoutList, matio.LayoutColumns, matio.LayoutTensor}
)

func newOutput(name string) Output { return Output{Name: name, Layout: matio.LayoutList} }

func outputPath(dir, typed string, at Position) (string, error) {
	path, err := expandHome(typed)
	if err != nil {
		return "", homeError(at, err)
	}
	if _, name := filepath.Split(path); name == "" || name == "." || name == ".." {
		return "", at.fault("add a file name, such as result.npy", "the output %s is a folder", typed)
	}
	return resolve(dir, path), nil
}

func (l *loader) readOutput(e entry) error {
	f, err := l.doc.pathOrFields(e, "output", outputKeys)
	if err != nil {
		return err
	}
	out := newOutput(e.key.Value)
	out.At, out.nameAt = l.doc.at(f["path"]), l.doc.at(e.key)
	typed, err := l.path(f["path"], "the path of "+out.Name)
	if err != nil {
		return err
	}
	if out.Path, err = outputPath(l.job.Dir, typed.value, out.At); err != nil {
		return err
	}
	out.Undated = undated(l.job.Dir, typed)
	if out.DType, err = choose(l, f["dtype"], "an output's dtype", outputTypes...); err != nil {
		return err
	}
	if out.Order, err = choose(l, f["order"], "order", orders...); err != nil {
		return err
	}
	layout, err := choose(l, f["layout"], "layout", layouts...)
	if err != nil {
		return err
	}
	out.Layout = cmp.Or(layout, out.Layout)
	if out.formulas, err = choose(l, f["formulas"], "formulas", table.EscapeFormulas, table.KeepFormulas); err != nil {
		return err
	}
	if err := l.checkKeys(out, f); err != nil {
		return err
	}
	if err := l.readTable(&out, f); err != nil {
		return err
	}
	out.distances, err = l.readExpressionKey(out, f, "distances")
	l.job.Outputs = append(l.job.Outputs, out)
	return err
}

// checkKeys refuses those that mean nothing to the output's format.
func (l *loader) checkKeys(out Output, f fields) error {
	refuse := func(key, fix, problem string) error { return l.doc.at(f[key]).fault(fix, "%s %s", key, problem) }
	const toTable = "end the path in .parquet, .arrow or .csv"
	switch plain, isTable := !out.holdsTables(), f["columns"] != nil; {
	case (plain || out.isText()) && f["layout"] != nil:
		return refuse("layout", "remove it, or end the path in .arrow", "is only for Arrow and Parquet outputs")
	case out.extension() != ".ibin" && f["distances"] != nil:
		return refuse("distances", "write them as another output, or as a column of a table", "is only for .ibin outputs")
	case out.extension() != ".npy" && out.Order == matrix.ColMajor:
		return refuse("order", "in an Arrow file, use layout: columns", "is only for .npy outputs")
	case !out.isText() && f["formulas"] != nil:
		return refuse("formulas", "remove it", "is only for .csv and .tsv outputs")
	case plain && isTable:
		return refuse("columns", toTable, "makes a table, which this format cannot hold")
	case plain && f["where"] != nil:
		return refuse("where", toTable, "needs a format that is written row by row")
	case isTable && f["dtype"] != nil:
		return refuse("dtype", "give it to a column, as in vector: {value: P, dtype: float16}", "is not for a whole table")
	case isTable && f["layout"] != nil:
		return refuse("layout", "remove it", "is for a matrix, not for a table with columns")
	case out.Layout == matio.LayoutTensor && (f["where"] != nil || out.extension() == ".parquet"):
		return refuse("layout", "use list or columns", "tensor is only for a whole matrix in an Arrow file")
	}
	return nil
}

func (l *loader) readTable(out *Output, f fields) error {
	entries, err := l.doc.entries(f["columns"], "columns")
	switch {
	case err != nil:
		return err
	case f["columns"] != nil && (len(entries) == 0 || len(entries) > mostFields):
		return l.doc.at(f["columns"]).fault(`write a line for each, such as id: X["id"]`, "a table needs from 1 to %d columns", mostFields)
	}
	named := map[string]bool{}
	for _, e := range entries {
		c, err := l.readColumn(out.Name, e)
		if err != nil {
			return err
		} else if named[c.name] {
			return l.doc.at(e.key).Errorf("the table has two columns named %q", c.name)
		}
		out.columns, named[c.name] = append(out.columns, c), true
	}
	out.where, err = l.readExpressionKey(*out, f, "where")
	return err
}

// readExpressionKey reads one of an output's keys as a step. It is nil if the key is absent.
func (l *loader) readExpressionKey(out Output, f fields, key string) (*column, error) {
	if f[key] == nil {
		return nil, nil
	}
	c := &column{step: key + " of " + out.Name, at: l.doc.at(f[key])}
	return c, l.readStep(entry{&yaml.Node{Value: c.step}, f[key]})
}

// readColumn reads an expression, or a mapping that has one or has text.
func (l *loader) readColumn(output string, e entry) (c column, err error) {
	if c.name, err = l.word(e.key, "a column's name"); err != nil {
		return c, err
	}
	f := fields{"value": e.value}
	if e.value.Kind == yaml.MappingNode {
		if f, err = l.doc.fields(e.value, "column "+c.name, columnKeys); err != nil {
			return c, err
		}
	}
	switch c.step, c.at = output+"."+c.name, l.doc.at(cmp.Or(f["value"], e.key)); {
	case f["text"] != nil && f["value"] == nil && f["dtype"] == nil:
		text, err := l.expand(f["text"], "text")
		c.text = &text.value
		return c, err
	case f["text"] != nil || f["value"] == nil:
		return c, c.at.fault("write name: expression, name: {value: expression, dtype: float16} or name: {text: words}", "a column needs either a value or text")
	}
	if c.dtype, err = choose(l, f["dtype"], "a column's dtype", outputTypes...); err != nil {
		return c, err
	}
	if value, _ := l.expand(f["value"], c.step); dateOnly.MatchString(value.value) { // reading the step reports an error
		return c, c.at.fault(fmt.Sprintf(`to write it as it is, use {text: %q}`, f["value"].Value), "%s looks like a date, but would be taken for arithmetic", value.value)
	}
	return c, l.readStep(entry{&yaml.Node{Value: c.step}, f["value"]})
}

var dateOnly = regexp.MustCompile(`^\s*(19|20)\d\d(-\d\d|([-/]\d\d?){2})\s*$`)
