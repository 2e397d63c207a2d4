package shards_test

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow"
	"github.com/gemmbatch/gemmbatch/io/dialect"
	"github.com/gemmbatch/gemmbatch/io/npy"
	"github.com/gemmbatch/gemmbatch/io/shards"
)

const samples = "../testdata/"

var formats = []matio.Format{npy.NPY{}, npy.NPZ{}, arrow.IPC{}}

// load reads a whole input, row by row.
func load(sel matio.Selection, paths ...string) (matio.Header, []float64, error) {
	source, err := shards.Open(paths, sel, formats)
	if err != nil {
		return matio.Header{}, nil, err
	}
	h, reader := source.Header(), source.NewReader()
	all := matrix.New(matrix.Float64, h.Rows, h.Cols, matrix.RowMajor)
	return h, matrix.Elements[float64](all.Data), errors.Join(reader.Read(all, 0, 0), reader.Close(), source.Close())
}

func TestSamplesAloneAndAsShards(t *testing.T) {
	var cases []struct {
		Input struct {
			Path, Key, DType string
			Columns, Exclude []string
		}
		Matrix   [][]*float64
		Mentions []string `json:"error_mentions"`
	}
	text, err := os.ReadFile(samples + "cases.json")
	expect.NoError(t, err, json.Unmarshal(text, &cases))
	for _, c := range cases {
		t.Run(c.Input.Path, func(t *testing.T) {
			sel := matio.Selection{Columns: c.Input.Columns, Exclude: c.Input.Exclude, Key: c.Input.Key, BFloat16: c.Input.DType == "bfloat16"}
			for _, copies := range []int{1, 3} {
				h, got, err := load(sel, slices.Repeat([]string{samples + c.Input.Path}, copies)...)
				if c.Mentions != nil {
					expect.Error(t, err, append(c.Mentions, c.Input.Path)...)
					continue
				}
				expect.NoError(t, err)
				same := slices.EqualFunc(got, slices.Repeat(slices.Concat(c.Matrix...), copies), func(x float64, want *float64) bool {
					return want == nil && math.IsNaN(x) || want != nil && x == *want
				})
				if !same || h.Cols != len(c.Matrix[0]) {
					t.Errorf("%d copies read as %d×%d %v", copies, h.Rows, h.Cols, got)
				}
			}
		})
	}
}

func TestOtherFilesAreNamedForWhatTheyAre(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "x.npy")
	for content, kind := range map[string]string{
		"":                                   "empty",
		"\x93NUM":                            "cut short",
		"FEA1\x00\x00\x00\x00":               "Feather v1",
		"\x89HDF\r\n\x1a\n\x00":              "HDF5",
		"\x80\x04\x95\x00":                   "pickle",
		"\x1f\x8b\x08\x00":                   "gzip",
		"version https://git-lfs.github.com": "git lfs pull",
		"\xef\xbb\xbfa,b\r\n1,2\r\n":         "CSV",
		"\xff\xfe1\x00,\x002\x00":            "CSV",
		"<!DOCTYPE html>":                    "HTML",
		"\x6c\x1b\x10\x00":                   "PLINK 2",
		"\x00\x00\x80\x3f\x00\x00\x00\x40":   "raw: float32",
	} {
		expect.NoError(t, os.WriteFile(path, []byte(content), 0o644))
		_, _, err := load(matio.Selection{}, path)
		expect.Error(t, err, path, kind)
	}
	pipe := filepath.Join(dir, "fifo")
	expect.NoError(t, syscall.Mkfifo(pipe, 0o644))
	for path, kind := range map[string]string{dir: "folder", pipe: "pipe", dir + "/absent": "no such file"} {
		_, _, err := load(matio.Selection{}, path)
		expect.Error(t, err, path, kind)
	}
}

func TestASelectionThatMeansNothingIsRefused(t *testing.T) {
	for word, sel := range map[string]matio.Selection{
		"columns": {Columns: []string{"a"}}, "exclude": {Exclude: []string{"a"}}, "key": {Key: "a"}, "bfloat16": {BFloat16: true},
		"CSV": {Dialect: dialect.Dialect{Skip: 1}},
	} {
		for _, copies := range []int{1, 2} {
			_, _, err := load(sel, slices.Repeat([]string{samples + "fortran.npy"}, copies)...)
			expect.Error(t, err, "fortran.npy", word)
		}
	}
}

func TestAFileThatShrinksIsAnError(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "x.npy"), counting(matrix.Float32, 4, 4, 0), 2)
	source, err := shards.Open([]string{path}, matio.Selection{}, formats)
	expect.NoError(t, err, os.Truncate(path, 150))
	defer source.Close()
	expect.Error(t, source.NewReader().Read(matrix.New(matrix.Float32, 4, 4, matrix.RowMajor), 0, 0), path, "cut short")
}
