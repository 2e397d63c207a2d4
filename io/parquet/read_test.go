package parquet

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/formattest"
	"github.com/gemmbatch/gemmbatch/io/number"
)

// readCase is a file with its right answer, as testdata/answers.py records it.
type readCase struct {
	Path, Missing    string
	Columns, Exclude []string
	Round            bool

	Answer, DType        string
	Rows, Cols           int
	Compressed, Nullable *bool
	Mentions             []string
}

func checkCases(t *testing.T, dir string) {
	var cases []readCase
	expect.NoError(t, json.Unmarshal(formattest.Load(t, filepath.Join(dir, "cases.json")).Data, &cases))
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	f, rng := new(formattest.File), rand.New(rand.NewPCG(1, 2))
	for _, c := range cases {
		if f.Path != c.Path {
			f = formattest.Load(t, c.Path)
		}
		if err := c.check(t, rng, f, dir); err != nil {
			t.Errorf("%s %q: %v", f.Path, c.Columns, err)
		}
	}
}

func (c readCase) check(t *testing.T, rng *rand.Rand, f *formattest.File, dir string) (err error) {
	if !(Parquet{}).Recognises(f.Path, f.Data[:64]) {
		return errors.New("it is not recognised")
	}
	sel := matio.Selection{Columns: c.Columns, Exclude: c.Exclude, Rules: number.Rules{Round: c.Round}}
	if c.Missing != "" {
		sel.Rules.Missing, err = number.ParseMarker(c.Missing)
		expect.NoError(t, err)
	}
	var got matrix.View
	s, err := Parquet{}.Open(f, sel)
	if err == nil {
		got, err = readAll(s)
	}
	if c.Mentions != nil {
		expect.Error(t, err, append(c.Mentions, f.Path)...)
		return nil
	}
	if err != nil {
		return err
	}
	h := s.Header()
	if c.DType != "" && c.DType != h.DType.String() || c.Compressed != nil && *c.Compressed != h.Compressed || c.Nullable != nil && *c.Nullable != h.Nullable {
		return fmt.Errorf("the header is %+v", h)
	}
	if strings.Contains(h.Chunking, "ZSTD") && c.Cols > 0 && !h.Inflates {
		return errors.New("the header does not say that reads decompress")
	}
	want := matrix.View{Layout: matrix.Dense(matrix.Float64, c.Rows, c.Cols, matrix.RowMajor), Data: formattest.Load(t, filepath.Join(dir, c.Answer)).Data}
	if err := differ(got, want); err != nil {
		return err
	}
	if f.Size() > 1<<20 && c.Columns == nil {
		return checkLarge(f, sel, want)
	}
	return checkRectangles(rng, s, s.NewReader(), want, 8)
}

// checkLarge has several readers find their ways through a file together, in the memory that they declare.
func checkLarge(f *formattest.File, sel matio.Selection, want matrix.View) error {
	before := expect.LiveBytes()
	s, err := Parquet{}.Open(f, sel)
	if err != nil {
		return err
	}
	var group errgroup.Group
	readers := []matio.Reader{s.NewReader(), s.NewReader()}
	for i, r := range readers {
		group.Go(func() error { return checkRectangles(rand.New(rand.NewPCG(uint64(i), 3)), s, r, want, 5) })
	}
	err = group.Wait()
	if held, h := expect.LiveBytes()-before, s.Header(); err == nil && held > h.SourceBytes+2*h.ReaderBytes {
		err = fmt.Errorf("the source and two readers hold %d bytes, and declare %d and %d", held, h.SourceBytes, h.ReaderBytes)
	}
	runtime.KeepAlive(readers)
	runtime.KeepAlive(want)
	return err
}

func TestEveryWriter(t *testing.T) {
	python, dir := need.Python(t, "duckdb", "numpy", "pandas", "polars", "pyarrow"), t.TempDir()
	runPython(t, python, "make_inputs.py", dir)
	checkCases(t, dir)

	t.Run("the last rows cost little, with no page index", func(t *testing.T) {
		for _, name := range []string{"usual", "large-noise", "large-none"} {
			f := formattest.Load(t, filepath.Join(dir, name+".parquet"))
			s, err := Parquet{}.Open(f, matio.Selection{})
			expect.NoError(t, err)
			h := s.Header()
			f.BytesRead.Store(0)
			expect.NoError(t, s.NewReader().Read(matrix.New(h.DType, 10, h.Cols, h.Order), h.Rows-10, 0))
			if read := f.BytesRead.Load(); read > f.Size()/6 {
				t.Errorf("%s: %d of %d bytes were read", name, read, f.Size())
			}
		}
	})
	t.Run("only the chosen column is read", func(t *testing.T) {
		f := formattest.Load(t, filepath.Join(dir, "columns-zstd.parquet"))
		s, err := Parquet{}.Open(f, matio.Selection{Columns: []string{"7"}})
		expect.NoError(t, err)
		_, err = readAll(s)
		if expect.NoError(t, err); f.BytesRead.Load() > f.Size()/30 {
			t.Errorf("%d of %d bytes were read", f.BytesRead.Load(), f.Size())
		}
	})
	t.Run("a changed byte fails its page's checksum", func(t *testing.T) {
		f := formattest.Load(t, filepath.Join(dir, "large-snappy.parquet"))
		f.Data[len(f.Data)/4]++
		s, err := Parquet{}.Open(f, matio.Selection{})
		expect.NoError(t, err)
		_, err = readAll(s)
		expect.Error(t, err, f.Path, `column "v"`, "checksum")
	})
}

// TestPublicFiles reads the numbers in Apache's parquet-testing, and carries every column that is plain.
func TestPublicFiles(t *testing.T) {
	public, err := filepath.Abs(filepath.Join("..", "..", "..", "shared", "public"))
	if named := os.Getenv("GEMMBATCH_PUBLIC_DATA"); named != "" {
		public = named
	}
	public = filepath.Join(public, "parquet-testing")
	if _, absent := os.Stat(public); err != nil || absent != nil {
		t.Skip("needs GEMMBATCH_PUBLIC_DATA to name a folder with parquet-testing in it")
	}
	python, dir := need.Python(t, "duckdb", "numpy", "pandas", "polars", "pyarrow"), t.TempDir()
	runPython(t, python, "public.py", dir, public)
	checkCases(t, dir)
	checkCarrying(t, python, dir)
}

func TestTextIsNotTakenForParquet(t *testing.T) {
	for _, start := range []string{"", "PAR1,PAR2\n1,2\n", "PARENT\tCHILD\r\n", "ARROW1\x00\x00"} {
		if (Parquet{}).Recognises("", []byte(start)) {
			t.Errorf("%q is taken for Parquet", start)
		}
	}
}

func TestTooLittleMemoryIsRefusedWithWhatWouldDo(t *testing.T) {
	f := inputOf(wideFile(t, 3000, 4))
	sel := matio.Selection{Memory: 100 << 10}
	for range 8 {
		before := expect.LiveBytes()
		s, err := Parquet{}.Open(f, sel)
		if tooLarge, ok := errors.AsType[*matio.MemoryError](err); ok && tooLarge.Allowance > sel.Memory {
			sel.Memory = tooLarge.Allowance
			continue
		}
		expect.NoError(t, err)
		if held, h := expect.LiveBytes()-before, s.Header(); held > h.SourceBytes || h.SourceBytes > sel.Memory {
			t.Errorf("it holds %d bytes, declares %d and was allowed %d", held, h.SourceBytes, sel.Memory)
		}
		return
	}
	t.Error("no allowance would do")
}
