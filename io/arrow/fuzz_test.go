package arrow

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/formattest"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// FuzzOpen checks that no file causes a panic, an error without its name, or an
// allocation that its size and its header do not account for.
func FuzzOpen(f *testing.F) {
	for _, c := range loadCases(f, samples) {
		f.Add(formattest.Load(f, filepath.Join(samples, c.Input.Path)).Data, strings.Join(c.Input.Columns, ","))
	}
	for seed := range uint64(60) {
		if file, sel, _ := randomTable(f, rand.New(rand.NewPCG(seed, 7))); file.Size() < 4<<10 {
			f.Add(file.Data, strings.Join(sel.Columns, ","))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, columns string) {
		const allowance = 32 << 20 // the longest usual frames, in each of a column's buffers
		before, promised := expect.AllocatedBytes(), int64(0)
		source, err := IPC{}.Open(inputOf(data), matio.Selection{Columns: strings.FieldsFunc(columns, func(r rune) bool { return r == ',' })})
		if err == nil {
			if h := source.Header(); h.SourceBytes+h.ReaderBytes < 256<<20 {
				promised = h.SourceBytes + h.ReaderBytes
				err = readCorners(source)
			}
		}
		if err != nil && !strings.HasPrefix(err.Error(), "test.arrow: ") {
			t.Errorf("the error does not name the file: %v", err)
		}
		if spent := expect.AllocatedBytes() - before; spent > promised+allowance+100*int64(len(data)) {
			t.Errorf("%d bytes were allocated for a file of %d", spent, len(data))
		}
	})
}

// FuzzOpenColumn does the same for carried columns.
func FuzzOpenColumn(f *testing.F) {
	for seed := range uint64(80) {
		if file, _ := randomCarried(f, rand.New(rand.NewPCG(seed, 8)), 12); file.Size() < 4<<10 {
			f.Add(file.Data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		before, promised := expect.AllocatedBytes(), int64(0)
		column, err := IPC{}.OpenColumn(inputOf(data), "c", matio.Selection{})
		if err == nil {
			h := column.Header()
			if promised = h.SourceBytes + h.ReaderBytes; promised < 256<<20 && h.Rows > 0 {
				r, count := column.NewReader(), min(h.Rows, 400)
				if _, err = r.Read(new(table.Cells), h.Rows-count, count, 1<<20); err == nil {
					_, err = r.Read(new(table.Cells), 0, count, 1<<20)
				}
			}
		}
		if err != nil && !strings.HasPrefix(err.Error(), "test.arrow: ") {
			t.Errorf("the error does not name the file: %v", err)
		}
		if spent := expect.AllocatedBytes() - before; spent > promised+3*maxValueBytes+100*int64(len(data)) {
			t.Errorf("%d bytes were allocated for a file of %d", spent, len(data))
		}
	})
}

func readCorners(source matio.Source) error {
	h, r := source.Header(), source.NewReader()
	defer r.Close()
	corner := matrix.New(matrix.Float64, min(h.Rows, 400), min(h.Cols, 50), h.Order)
	if err := r.Read(corner, 0, 0); err != nil {
		return err
	}
	return r.Read(corner, h.Rows-corner.Rows, h.Cols-corner.Cols)
}
