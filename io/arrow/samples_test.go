package arrow

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/formattest"
	"github.com/gemmbatch/gemmbatch/io/table"
)

const samples = "../testdata"

// sampleCase is a file with its right answer, in which null stands for NaN.
type sampleCase struct {
	Input struct {
		Path             string
		Columns, Exclude []string
	}
	Matrix   [][]*float64
	Cols     int      // if there are no rows
	Mentions []string `json:"error_mentions"`
}

func loadCases(t testing.TB, dir string) []sampleCase {
	var cases []sampleCase
	expect.NoError(t, json.Unmarshal(formattest.Load(t, filepath.Join(dir, "cases.json")).Data, &cases))
	return slices.DeleteFunc(cases, func(c sampleCase) bool { return strings.Contains(c.Input.Path, ".np") })
}

func (c sampleCase) selection() matio.Selection {
	return matio.Selection{Columns: c.Input.Columns, Exclude: c.Input.Exclude}
}

func checkCases(t *testing.T, dir string) {
	cases := loadCases(t, dir)
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, c := range cases {
		t.Run(c.Input.Path, func(t *testing.T) {
			f := formattest.Load(t, filepath.Join(dir, c.Input.Path))
			if !(IPC{}).Recognises("", f.Data[:64]) {
				t.Error("it is not recognised")
			}
			got, err := readAll(f, c.selection())
			if c.Mentions != nil {
				expect.Error(t, err, append(c.Mentions, c.Input.Path)...)
				return
			}
			expect.NoError(t, err)
			var want []float64
			for _, row := range c.Matrix {
				c.Cols = len(row)
				for _, x := range row {
					if x == nil {
						x = new(math.NaN())
					}
					want = append(want, *x)
				}
			}
			expect.NoError(t, differ(got, viewOf(len(c.Matrix), c.Cols, want)))
		})
	}
}

func TestSamples(t *testing.T) { checkCases(t, samples) }

func TestOtherFormatsAreNotRecognised(t *testing.T) {
	for _, start := range []string{"", "\x93NUMPY\x01\x00v\x00", "PK\x03\x04\x14\x00\x00\x00", "PAR1\x15\x04\x15\x00", "FEA1\x00\x00\x00\x00", "1,2,3\n4,5,6\n", "\x00\x00\x00\x00\x00\x00\x00\x00"} {
		if (IPC{}).Recognises("", []byte(start)) {
			t.Errorf("%q is taken for Arrow", start)
		}
	}
}

func TestCutAnywhere(t *testing.T) {
	for _, name := range []string{"stream.arrow", "zstd.arrow", "tensor.arrow", "polars-array.arrow"} {
		whole := formattest.Load(t, filepath.Join(samples, name)).Data
		for n := range whole {
			if _, err := (IPC{}).Open(inputOf(whole[:n]), matio.Selection{}); err == nil || !strings.Contains(err.Error(), "cut short") {
				t.Fatalf("%s cut to %d bytes gave %v", name, n, err)
			}
		}
	}
}

func TestJoinedFilesAreRefused(t *testing.T) {
	for _, name := range []string{"stream.arrow", "tensor.arrow", "pandas.feather", "polars-array.arrow"} {
		whole := formattest.Load(t, filepath.Join(samples, name)).Data
		_, err := IPC{}.Open(inputOf(slices.Concat(whole, whole)), matio.Selection{})
		expect.Error(t, err, "follow the end")
	}
}

// publicColumn is a column of a batch in the JSON files of Arrow's integration tests.
type publicColumn struct {
	Name     string
	Validity []int
	Data     []json.RawMessage
	Children []publicColumn
}

func (c publicColumn) numbers(t *testing.T) []float64 {
	numbers := make([]float64, len(c.Data))
	for i, raw := range c.Data {
		text := strings.NewReplacer(`"`, "", "true", "1", "false", "0").Replace(string(raw))
		expect.NoError(t, json.Unmarshal([]byte(text), &numbers[i]))
		if c.Validity[i] == 0 {
			numbers[i] = math.NaN()
		}
	}
	return numbers
}

type publicFile struct {
	Schema struct {
		Fields []struct {
			Name       string
			Type       struct{ Name, Precision string }
			Dictionary *struct{ ID int }
		}
	}
	Dictionaries []struct {
		ID   int
		Data struct{ Columns []publicColumn }
	}
	Batches []struct{ Columns []publicColumn }
}

// column is the matrix that field i alone stands for, if it is of numbers or fixed lists.
func (p publicFile) column(t *testing.T, i int) matrix.View {
	field := p.Schema.Fields[i]
	var all []float64
	width := 1
	for _, batch := range p.Batches {
		c := batch.Columns[i]
		numbers := c.numbers(t)
		if field.Type.Name == "fixedsizelist" {
			numbers = c.Children[0].numbers(t)
			width = len(numbers) / len(c.Validity)
		}
		for j, x := range numbers {
			for _, d := range p.Dictionaries {
				if field.Dictionary != nil && d.ID == field.Dictionary.ID && !math.IsNaN(x) {
					x = d.Data.Columns[0].numbers(t)[int(x)]
				}
			}
			if c.Validity[j/width] == 0 {
				x = math.NaN()
			} else if field.Type.Precision == "SINGLE" {
				x = float64(float32(x))
			}
			all = append(all, x)
		}
	}
	return viewOf(len(all)/width, width, all)
}

// TestPublicFiles reads every column of Arrow's integration files, as a file and as a stream.
func TestPublicFiles(t *testing.T) {
	dir := os.Getenv("GEMMBATCH_PUBLIC_DATA")
	if dir == "" {
		t.Skip("needs GEMMBATCH_PUBLIC_DATA to name a folder with arrow-testing in it")
	}
	twins, err := filepath.Glob(filepath.Join(dir, "arrow-testing", "*.json.gz"))
	if err != nil || len(twins) == 0 {
		t.Fatalf("no Arrow files in %s: %v", dir, err)
	}
	for _, twin := range twins {
		packed, err := os.Open(twin)
		expect.NoError(t, err)
		text, err := gzip.NewReader(packed)
		expect.NoError(t, err)
		var expected publicFile
		expect.NoError(t, json.NewDecoder(text).Decode(&expected))
		expect.NoError(t, packed.Close())
		for _, extension := range []string{".arrow_file", ".stream"} {
			path := strings.TrimSuffix(twin, ".json.gz") + extension
			t.Run(filepath.Base(path), func(t *testing.T) { checkPublicFile(t, formattest.Load(t, path), expected) })
		}
	}
}

// checkPublicCells carries a column, and compares its nulls, and its values if they are integers or text.
func checkPublicCells(t *testing.T, f *formattest.File, name string, expected publicFile, field int) {
	stored, cells, err := carry(f, name)
	if errors.Is(err, matio.ErrNotCarried) && len(expected.Batches[0].Columns[field].Children) > 0 {
		return
	}
	expect.NoError(t, err)
	row, size := 0, table.Size(stored)
	for _, batch := range expected.Batches {
		c := batch.Columns[field]
		for i := 0; i < len(c.Data) && expected.Schema.Fields[field].Dictionary == nil; i, row = i+1, row+1 {
			var got, want string
			switch value := cells.Value(row, size); stored.Name() {
			case "int16", "int32", "int64":
				got, want = fmt.Sprint(flat.Signed(value, size)), strings.Trim(string(c.Data[i]), `"`)
			case "utf8":
				got = string(value)
				expect.NoError(t, json.Unmarshal(c.Data[i], &want))
			}
			if cells.IsNull(row) != (c.Validity[i] == 0) || !cells.IsNull(row) && got != want {
				t.Errorf("column %s, row %d: got %q, want %q", name, row, got, want)
			}
		}
	}
}

func checkPublicFile(t *testing.T, f *formattest.File, expected publicFile) {
	if !(IPC{}).Recognises("", f.Data[:64]) {
		t.Error("it is not recognised")
	}
	for i, field := range expected.Schema.Fields {
		checkPublicCells(t, f, field.Name, expected, i)
		got, err := readAll(f, matio.Selection{Columns: []string{field.Name}})
		if err == nil && got.Rows == 0 {
			continue // such a table may have any types
		}
		switch field.Type.Name {
		case "int", "floatingpoint", "bool", "fixedsizelist":
			expect.NoError(t, err)
			if err := differ(got, expected.column(t, i)); err != nil {
				t.Errorf("column %s: %v", field.Name, err)
			}
		case "list", "largelist":
			if err == nil || !strings.Contains(err.Error(), "ragged") && !strings.Contains(err.Error(), "dimensions") {
				t.Errorf("column %s gave %v", field.Name, err)
			}
		default:
			expect.Error(t, err, field.Name, "does not hold")
		}
	}
}
