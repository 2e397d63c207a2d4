package npy

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/descr"
)

// Extensions lists the endings of NPY files.
func (NPY) Extensions() []string { return []string{".npy"} }

// Layout gives the size and order of the file that Create makes.
func (NPY) Layout(t matio.Target) (matio.Footprint, error) {
	_, m, err := encodeHeader(t.Shape)
	return matio.Footprint{Bytes: m.Offset + int64(m.Span()), Order: m.Order}, err
}

// Create starts a file that will hold the very bytes that numpy.save writes.
func (NPY) Create(f matio.File, t matio.Target) (matio.Sink, error) {
	header, m, err := encodeHeader(t.Shape)
	if err != nil {
		return nil, err
	}
	if err := f.Truncate(m.Offset + int64(m.Span())); err != nil {
		return nil, err
	}
	if _, err := f.WriteAt(header, 0); err != nil {
		return nil, err
	}
	return dense.NewSink(f, m), nil
}

// encodeHeader returns a version 1.0 header and the place of the elements after it.
func encodeHeader(s matio.Shape) ([]byte, dense.Matrix, error) {
	const (
		alignment    = 64
		growthDigits = 21 // NumPy leaves room for the outer dimension to grow
	)
	if _, err := (matio.Dimensions{s.Rows, s.Cols}).Elements(); err != nil {
		return nil, dense.Matrix{}, fmt.Errorf("%d×%d elements of %s are too many for any file", s.Rows, s.Cols, s.DType)
	}
	shape := matio.Dimensions{s.Rows, s.Cols}
	if s.Rank < 2 {
		shape, s.Order = []int{s.Rows * s.Cols}[:s.Rank], matrix.RowMajor
	}
	// An array that is in both orders at once is called C.
	fortran, outer := "False", 0
	if s.Order == matrix.ColMajor && min(s.Rows, s.Cols) > 1 {
		fortran, outer = "True", 1
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }", descr.Of(s.DType), fortran, shape)
	if len(shape) > 0 {
		text += strings.Repeat(" ", growthDigits-len(strconv.Itoa(shape[outer])))
	}
	header := append([]byte(magic), 1, 0)
	text += strings.Repeat(" ", alignment-(len(header)+2+len(text)+1)%alignment) + "\n"
	header = append(binary.LittleEndian.AppendUint16(header, uint16(len(text))), text...)
	return header, dense.At(int64(len(header)), s), nil
}
