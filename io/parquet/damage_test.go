package parquet

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/formattest"
	"github.com/gemmbatch/gemmbatch/io/table"
)

func seeds(t testing.TB) (files [][]byte) {
	paths, err := filepath.Glob(filepath.Join("testdata", "seeds", "*.parquet"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no seeds: %v", err)
	}
	for _, path := range paths {
		files = append(files, formattest.Load(t, path).Data)
	}
	return files
}

// tooCostly is a header that the planner would refuse.
const tooCostly = 256 << 20

func readCorners(f *formattest.File, sel matio.Selection) (promised int64, err error) {
	s, err := Parquet{}.Open(f, sel)
	if err != nil || s.Header().SourceBytes+s.Header().ReaderBytes > tooCostly {
		return 0, err
	}
	h, r := s.Header(), s.NewReader()
	corner := matrix.New(matrix.Float64, min(h.Rows, 15), min(h.Cols, 50), h.Order)
	if err = r.Read(corner, h.Rows-corner.Rows, h.Cols-corner.Cols); err == nil {
		err = r.Read(corner, 0, 0)
	}
	return h.SourceBytes + h.ReaderBytes, err
}

func readEnds(f *formattest.File, name string) (promised int64, err error) {
	c, err := Parquet{}.OpenColumn(f, name, matio.Selection{})
	if err != nil || c.Header().SourceBytes+c.Header().ReaderBytes > tooCostly || c.Header().Rows == 0 {
		return 0, err
	}
	h, r := c.Header(), c.NewReader()
	count := min(h.Rows, 15)
	if _, err = r.Read(new(table.Cells), h.Rows-count, count, 50); err == nil {
		_, err = r.Read(new(table.Cells), 0, count, 1<<20)
	}
	return h.SourceBytes + h.ReaderBytes + 4*int64(table.Size(h.Type)), err
}

// checkSurvives checks that a file causes no panic, no error without its name, and no allocation
// that its size and its header do not account for. It reports whether there was no error.
func checkSurvives(t *testing.T, data []byte) (sound bool) {
	const allowance = 24 << 20 // the longest usual windows
	f := inputOf(data)
	sound = true
	for _, read := range []func() (int64, error){
		func() (int64, error) {
			return readCorners(f, matio.Selection{Columns: []string{"n", "v", "b", "d"}, Memory: tooCostly})
		},
		func() (int64, error) {
			return readCorners(f, matio.Selection{Exclude: []string{"v"}, Memory: tooCostly})
		},
		func() (int64, error) { return readEnds(f, "s") },
	} {
		before := expect.AllocatedBytes()
		promised, err := read()
		if sound = sound && err == nil; err != nil && !strings.HasPrefix(err.Error(), f.Path+": ") {
			t.Errorf("the error does not name the file: %v", err)
		}
		if spent := expect.AllocatedBytes() - before; spent > promised+allowance+200*int64(len(data)) {
			t.Errorf("%d bytes were allocated for a file of %d", spent, len(data))
		}
	}
	return sound
}

func FuzzOpen(f *testing.F) {
	for _, data := range seeds(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkSurvives(t, data) })
}

func TestAnyByteChanged(t *testing.T) {
	for _, whole := range seeds(t) {
		if !checkSurvives(t, whole) {
			t.Fatal("a sound file is refused")
		}
		for i := range whole {
			damaged := slices.Clone(whole)
			damaged[i] = [...]byte{0xff, whole[i] + 1, whole[i] ^ 0x40}[i%3]
			checkSurvives(t, damaged)
		}
	}
}

func TestCutAnywhere(t *testing.T) {
	whole := seeds(t)[0]
	for n := range whole {
		_, err := Parquet{}.Open(inputOf(whole[:n]), matio.Selection{})
		expect.Error(t, err, "test.parquet", "cut short")
	}
}

func TestFilesThatAreNotWhatTheyEndAs(t *testing.T) {
	whole := seeds(t)[0]
	withFooter := func(footer []byte) []byte {
		return slices.Concat([]byte("PAR1"), footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
	}
	for _, c := range []struct {
		data    []byte
		mention string
	}{
		{slices.Concat(whole, whole), "joined"},
		{slices.Concat(wideFile(t, 300, 2), whole), "joined"},
		{append(slices.Clone(whole[:len(whole)-1]), 'E'), "encrypted"},
		{withFooter(bytes.Repeat([]byte{0x1c}, 20<<20)), "damaged"},                          // structs in structs
		{withFooter(append([]byte{0x1c}, bytes.Repeat([]byte{0x19}, 20<<20)...)), "damaged"}, // lists in lists
		{withFooter([]byte("\x29\xfc\xff\xff\xff\xff\x07")), "damaged"},                      // 2^31 columns
	} {
		before := expect.AllocatedBytes()
		_, err := Parquet{}.Open(inputOf(c.data), matio.Selection{})
		if expect.Error(t, err, "test.parquet", c.mention); expect.AllocatedBytes()-before > 4<<20 {
			t.Errorf("%d bytes were allocated before %v", expect.AllocatedBytes()-before, err)
		}
	}
}
