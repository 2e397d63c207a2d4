package csv

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/formattest"
	"github.com/gemmbatch/gemmbatch/io/shards"
)

// awkward is a table whose text has lines that look like rows, with the numbers and the text.
func awkward(rows int) (text string, m matrix.View, notes []string) {
	rng := rand.New(rand.NewPCG(3, 4))
	m = matrix.New(matrix.Float64, rows, 3, matrix.RowMajor)
	return "a,note,b,c\n" + lines(rows, func(i int) string {
		x := matrix.Elements[float64](m.Line(i))
		x[0], x[1], x[2] = rng.NormFloat64(), float64(rng.IntN(1000)), rng.ExpFloat64()*1e-7
		note, end := "n"+strconv.Itoa(i)+strings.Repeat("\n1,\"x\",2,3", rng.IntN(4)), []string{"", "\r", "\n", "\n,,,", "\n# note"}[rng.IntN(5)]
		if i == rows/2 {
			note += strings.Repeat("\n1,x,2,3", 40_000)
		}
		notes = append(notes, note)
		return fmt.Sprintf(`%v,"%s",%v,%v%s`, x[0], strings.ReplaceAll(note, `"`, `""`), x[1], x[2], end)
	}), m, notes
}

func TestRectanglesOfALargeFile(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	const rows = 40_000
	text, want, notes := awkward(rows)
	var members []string
	for part := range slices.Chunk([]byte(text), 60_000) {
		members = append(members, string(part))
	}
	for name, c := range map[string]struct {
		file   string
		chunks int
	}{"plain": {text, 8}, "gzip": {gzipped(text), 3}, "members": {gzipped(members...), 3}, "UTF-16": {utf16(text, unicode.LittleEndian, unicode.UseBOM), 1}} {
		t.Run(name, func(t *testing.T) {
			source, err := Format{}.Open(inputOf(c.file), matio.Selection{})
			expect.NoError(t, err)
			h, r, rng := source.Header(), source.NewReader(), rand.New(rand.NewPCG(5, 6))
			if h.Rows != rows || !h.Compressed || len(h.ChunkStarts) < c.chunks {
				t.Fatalf("%d rows in chunks from %v", h.Rows, h.ChunkStarts)
			}
			for trial := range 12 {
				rect := matrix.Rect{Rows: rows, Cols: 3}
				if trial > 0 {
					rect.Row, rect.Col = rng.IntN(rows), rng.IntN(3)
					rect.Rows, rect.Cols = 1+rng.IntN(min(rows-rect.Row, 9000)), 1+rng.IntN(3-rect.Col)
				}
				dtype, order := []matrix.DType{matrix.Float64, matrix.Float32}[trial/2%2], matrix.Order(trial%2)
				got, same := matrix.New(dtype, rect.Rows+1, rect.Cols+1, order), matrix.New(dtype, rect.Rows+1, rect.Cols+1, order)
				within := matrix.Rect{Rows: rect.Rows, Cols: rect.Cols}
				expect.NoError(t, r.Read(got.Sub(within), rect.Row, rect.Col))
				if matrix.Copy(same.Sub(within), want.Sub(rect)); !slices.Equal(got.Data, same.Data) {
					t.Fatalf("%+v is wrong", rect)
				}
			}
			if got, err := carry(inputOf(c.file), "note", matio.Selection{}); err != nil || !slices.Equal(got, notes) {
				t.Errorf("the notes differ: %v", err)
			}
		})
	}
}

// Processes that share a job must make the same plan.
func TestHeaderDoesNotDependOnThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	text, _, _ := awkward(20_000)
	var headers []string
	for _, threads := range []int{1, 3} {
		runtime.GOMAXPROCS(threads)
		h, _, err := load(text, matio.Selection{})
		expect.NoError(t, err)
		headers = append(headers, fmt.Sprint(h))
		_, _, err = load(text+"1,x,2\n", matio.Selection{})
		expect.Error(t, err, fmt.Sprint("line ", strings.Count(text, "\n")+1))
	}
	if headers[0] != headers[1] {
		t.Error(headers)
	}
}

// onDisk counts what is read of a real file.
type onDisk struct {
	*formattest.File
	opened *os.File
}

func (f onDisk) Fstat(stat *unix.Stat_t) error { return unix.Fstat(int(f.opened.Fd()), stat) }

func TestAFileIsScannedOnceAndParsedOnce(t *testing.T) {
	dir := t.TempDir()
	openSaved := func(text string) onDisk {
		// As a job publishes it.
		expect.NoError(t, os.Rename(save(t, dir, "new", text), dir+"/x.csv"))
		f, err := os.Open(dir + "/x.csv")
		expect.NoError(t, err)
		t.Cleanup(func() { f.Close() })
		return onDisk{formattest.Input(f.Name(), []byte(text)), f}
	}
	text := "id,a\n" + lines(200_000, func(i int) string { return fmt.Sprintf("k%d,%d.5", i, i) })
	f := openSaved(text)
	source, err := Format{}.Open(f, matio.Selection{})
	expect.NoError(t, err)
	opening := f.BytesRead.Swap(0)
	_, err = Format{}.OpenColumn(f, "id", matio.Selection{})
	expect.NoError(t, err)
	again, r, panel := f.BytesRead.Swap(0), source.NewReader(), matrix.New(matrix.Float64, 100, 1, matrix.RowMajor)
	for row := 0; row < 200_000; row += panel.Rows {
		expect.NoError(t, r.Read(panel, row, 0))
	}
	if size := f.Size(); opening > 2*size || again > size/50 || f.BytesRead.Load() > size {
		t.Errorf("of %d bytes, opening read %d, opening again %d, and a pass %d", size, opening, again, f.BytesRead.Load())
	}
	source, err = Format{}.Open(openSaved(strings.Replace(text, "k0,0.5", "\n\n\n\n\n\n", 1)), matio.Selection{})
	if err != nil || source.Header().Rows != 199_999 {
		t.Errorf("a file that was replaced was not scanned again: %v", err)
	}
}

func TestALongCellIsHeldOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // or each scanner has a buffer too
	const length = 3 << 20
	for _, filling := range []string{"y", "7"} {
		f := inputOf("a,b\n1,x\n2," + strings.Repeat(filling, length) + "\n3,z\n")
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Format{}.Open(f, matio.Selection{})
		if runtime.ReadMemStats(&after); err != nil || after.TotalAlloc-before.TotalAlloc > 2*length {
			t.Errorf("opening took %d bytes: %v", after.TotalAlloc-before.TotalAlloc, err)
		}
	}
}

func TestMemoryIsDeclaredAndKeptTo(t *testing.T) {
	const width = 100_000
	row := func(prefix string) string {
		return strings.TrimSuffix(strings.ReplaceAll(lines(width, func(i int) string { return prefix + strconv.Itoa(i) }), "\n", ","), ",") + "\n"
	}
	tall, _, _ := awkward(30_000)
	for name, text := range map[string]string{
		"wide": row("c") + row("0.") + row("1."), "no header": row("0.") + row("1."), "gzip": gzipped(tall),
		"long cell": "a,b\n1,x\n2," + strings.Repeat("y", 5<<20) + "\n3,z\n",
	} {
		f, sel := inputOf(text), matio.Selection{Memory: 1 << 20}
		before := expect.LiveBytes()
		source, err := Format{}.Open(f, sel)
		expect.Error(t, err, "too little memory")
		for tries := 0; err != nil; tries++ {
			tooLarge, ok := errors.AsType[*matio.MemoryError](err)
			if !ok || tries == 2 {
				t.Fatalf("%s: %v", name, err)
			}
			sel.Memory = tooLarge.Allowance * 5 / 4
			source, err = Format{}.Open(f, sel)
		}
		h, opened := source.Header(), expect.LiveBytes()
		r, last := source.NewReader(), matrix.New(matrix.Float32, 1, 1, matrix.RowMajor)
		expect.NoError(t, r.Read(last, h.Rows-1, h.Cols-1))
		if held := expect.LiveBytes() - opened; opened-before > h.SourceBytes+32<<10 || held > h.ReaderBytes {
			t.Errorf("%s: the source holds %d bytes and a reader %d; the header says %d and %d", name, opened-before, held, h.SourceBytes, h.ReaderBytes)
		}
		expect.NoError(t, r.Close())
	}
}

func TestDamagedGzip(t *testing.T) {
	packed := gzipped(lines(2000, func(i int) string { return fmt.Sprint(math.Sqrt(float64(i+2)), ",1") }))
	for cut := 2; cut < len(packed); cut += max(1, min(cut, len(packed)-cut)/4) {
		_, _, err := load(packed[:cut], matio.Selection{})
		expect.Error(t, err, fileName, "cut short")
	}
	for _, at := range []int{2, len(packed) / 2, len(packed) - 6, len(packed) - 2} {
		damaged := []byte(packed)
		damaged[at] ^= 0x10
		_, _, err := load(string(damaged), matio.Selection{})
		expect.Error(t, err, fileName, "gzip")
	}
}

func TestALongLineInGzipIsNotDecodedOverAndOver(t *testing.T) {
	f := inputOf(gzipped("1.5," + strings.Repeat("x", 4<<20)))
	source, err := Format{}.Open(f, matio.Selection{})
	if err != nil || source.Header().Rows != 1 || f.BytesRead.Load() > 8*f.Size() {
		t.Errorf("%d bytes were read of %d: %v", f.BytesRead.Load(), f.Size(), err)
	}
}

func TestShards(t *testing.T) {
	dir := t.TempDir()
	var paths []string
	for i, text := range []string{"name,a,b\n,1,2\n", "x\n", gzipped("b;a;name\n3,5;4;Bo\n"), "5,6\n", "name,a,b\nAl,,7\n"} {
		paths = append(paths, save(t, dir, fmt.Sprint(i, ".csv"), text))
	}
	source, err := shards.Open(paths, keys(t, "missing=6"), []matio.Format{Format{}})
	expect.NoError(t, err)
	m, err := readAll(source)
	if got := show(source.Header().ColumnNames, m); err != nil || got != "a b: 1 2 / 4 3.5 / 5 NaN / NaN 7" {
		t.Errorf("%s: %v", got, err)
	}
	expect.NoError(t, source.Close())
}
