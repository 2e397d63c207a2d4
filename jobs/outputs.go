package jobs

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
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
	typed, err := l.word(f["path"], "the path of "+out.Name)
	if err != nil {
		return err
	}
	if out.Path, err = outputPath(l.job.Dir, typed, out.At); err != nil {
		return err
	}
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
	switch npy := strings.EqualFold(filepath.Ext(out.Path), ".npy"); {
	case npy && layout != "":
		return l.doc.at(f["layout"]).fault("remove it, or end the path in .arrow", "layout is only for Arrow outputs")
	case !npy && out.Order == matrix.ColMajor:
		return l.doc.at(f["order"]).fault("in an Arrow file, use layout: columns", "order is only for .npy outputs")
	}
	l.job.Outputs = append(l.job.Outputs, out)
	return nil
}
