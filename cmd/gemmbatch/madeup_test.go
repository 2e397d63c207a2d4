package main

import (
	"archive/zip"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/jobs"
)

// side is the size of a made-up matrix. Square ones fit any product.
const side = 16

var wildcard = regexp.MustCompile(`\*+|\?`)

// provide makes up the files that a command in the manual reads, if it can run here.
func (r *reader) provide(c *cli.Context) (runnable bool, err error) {
	switch c.Command.Name {
	case "info":
		for _, pattern := range c.Args().Slice() {
			makeUp(r.T, ".", pattern, selection(c))
		}
	case "eval":
		job, err := jobs.FromExpression(c.Args().First(), c.Args().Tail(), c.String("output"), jobs.Overrides{})
		if err != nil {
			return false, err
		}
		makeUpInputs(r.T, job)
	case "run", "plan":
		return r.provideJobs(c)
	}
	return true, nil
}

func (r *reader) provideJobs(c *cli.Context) (runnable bool, err error) {
	for _, path := range c.Args().Slice() {
		if _, err := os.Stat(path); err != nil && !strings.HasPrefix(path, "examples/") {
			// Jobs that are run together may not write the same file.
			writeFile(r.T, path, strings.ReplaceAll(r.job, "out/", "out/"+path+"/"))
		}
	}
	for _, path := range c.Args().Slice() {
		if text, err := os.ReadFile(path); err != nil || notForHere.Match(text) {
			return false, err
		}
	}
	entries, err := loadRuns(c, c.Args().Slice())
	for _, e := range entries {
		job, err := e.Job()
		if errors.Is(err, fs.ErrNotExist) && e.Template.HasPatterns() {
			// Any value shows which files a run reads.
			job, err = e.Template.Load(e.Given.With(jobs.Settings{{Name: "part", Value: "0"}}))
		}
		if err != nil {
			return false, err
		}
		if e.Producer() == nil {
			makeUpInputs(r.T, job)
		}
	}
	return true, err
}

func makeUpInputs(t *testing.T, job *jobs.Job) {
	for _, input := range job.Inputs {
		for _, pattern := range input.Patterns {
			makeUp(t, job.Dir, pattern.Text, input.Selection)
		}
	}
}

// makeUp writes a file that the pattern finds, unless there is one.
func makeUp(t *testing.T, dir, pattern string, wanted matio.Selection) {
	if _, err := shards.ExpandIn(dir, pattern); err == nil || strings.HasPrefix(pattern, "examples/") {
		return
	}
	path := filepath.Join(dir, wildcard.ReplaceAllString(pattern, "0"))
	values := make([]float64, side*side)
	for i := range values {
		values[i] = float64(i * i % 17)
	}
	dtype := matrix.Float32
	if wanted.BFloat16 {
		dtype = matrix.BFloat16
	}
	check(t, save(path, matrixTarget(dtype, side, side), doubles(side, values)))
	switch {
	case filepath.Ext(path) == ".npz":
		wrapInArchive(t, path, cmp.Or(wanted.Key, "arr_0"))
	case filepath.Ext(path) == ".parquet": // files go by their content, and Arrow is simpler to write here
		saveTable(t, path, matio.Selection{Exclude: []string{"id"}}, values)
	case len(wanted.Columns)+len(wanted.Exclude) > 0:
		saveTable(t, path, wanted, values)
	}
}

func wrapInArchive(t *testing.T, path, key string) {
	content, err := os.ReadFile(path)
	check(t, err)
	var text strings.Builder
	archive := zip.NewWriter(&text)
	member, err := archive.Create(key + ".npy")
	check(t, err)
	_, err = member.Write(content)
	check(t, err)
	check(t, archive.Close())
	writeFile(t, path, text.String())
}

// saveTable writes the columns that are named. A lone column to be used is a list.
func saveTable(t *testing.T, path string, wanted matio.Selection, values []float64) {
	builder := array.NewFloat64Builder(memory.DefaultAllocator)
	builder.AppendValues(values, nil)
	flat := builder.NewArray()
	columns := map[string]arrow.Array{}
	for _, name := range append(wanted.Columns, wanted.Exclude...) {
		columns[name] = array.NewSlice(flat, 0, side)
	}
	if len(wanted.Columns) < 2 {
		lists := array.NewData(arrow.FixedSizeListOf(side, flat.DataType()), side, []*memory.Buffer{nil}, []arrow.ArrayData{flat.Data()}, 0, 0)
		columns[append(wanted.Columns, "values")[0]] = array.MakeFromData(lists)
	}
	var fields []arrow.Field
	var arrays []arrow.Array
	for name, column := range columns {
		fields, arrays = append(fields, arrow.Field{Name: name, Type: column.DataType()}), append(arrays, column)
	}
	var text strings.Builder
	schema := arrow.NewSchema(fields, nil)
	stream := ipc.NewWriter(&text, ipc.WithSchema(schema))
	check(t, stream.Write(array.NewRecord(schema, arrays, side)))
	check(t, stream.Close())
	writeFile(t, path, text.String())
}
