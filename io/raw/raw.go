// Package raw reads files of bare elements, as ndarray.tofile and numpy.memmap write them.
package raw

import (
	"fmt"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
)

// Format is that of any file whose input describes it with Selection.Raw and Selection.Shape.
type Format struct{}

// Recognises implements matio.Format. Nothing in a file shows that it is raw.
func (Format) Recognises(string, []byte) bool { return false }

// Open wants the elements to fill the file exactly, since a wrong type or shape shows in no other way.
func (Format) Open(f matio.Input, sel matio.Selection) (matio.Source, error) {
	described := sel.Raw
	bytes, size := f.Size()-described.Offset, int64(described.DType.Size())
	if bytes < 0 {
		return nil, fmt.Errorf("%s: the offset is %d, and the file has only %d bytes", f.Name(), described.Offset, f.Size())
	}
	if bytes%size != 0 {
		return nil, fmt.Errorf("%s: its %d bytes from offset %d are not whole elements of %s: it is cut short, or has another type or offset",
			f.Name(), bytes, described.Offset, described.DType)
	}
	dimensions, err := sel.Shape.Fit(int(bytes / size))
	if err != nil {
		return nil, fmt.Errorf("%s: as %s from offset %d, %w", f.Name(), described.DType, described.Offset, err)
	}
	h := matio.Header{Shape: dimensions.Shape(described.DType, described.Order), Format: "raw"}
	m := dense.At(described.Offset, h.Shape)
	if m.BigEndian = described.BigEndian; m.BigEndian {
		h.Format += ", big-endian"
	}
	return dense.NewSource(f, f.Name(), m, h), nil
}
