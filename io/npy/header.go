package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/descr"
)

const (
	magic          = "\x93NUMPY"
	maxHeaderBytes = 1 << 20
)

var errCutHeader = errors.New("the file is cut short inside its NPY header")

// array is what a header says.
type array struct {
	dimensions matio.Dimensions // as saved
	stored     dense.Matrix
	rank       int
	version    byte
}

func (a array) header() matio.Header {
	m := a.stored
	h := matio.Header{
		Shape:  matio.Shape{Rows: m.Rows, Cols: m.Cols, Rank: a.rank, DType: m.DType, Order: m.Order},
		Format: fmt.Sprintf("NPY %d.0", a.version),
	}
	if m.BigEndian {
		h.Format += ", big-endian"
	}
	return h
}

// readHeader reads up to the first element of an NPY file of that size.
func readHeader(r io.Reader, size int64, sel matio.Selection) (array, error) {
	var lead [len(magic) + 2 + 4]byte
	version, length := lead[len(magic):][:2], lead[len(magic)+2:]
	if err := readPart(r, lead[:len(magic)+2]); err != nil {
		return array{}, err
	}
	switch {
	case string(lead[:len(magic)]) != magic:
		return array{}, errors.New("it does not start as an NPY file does")
	case version[0] < 1 || version[0] > 3 || version[1] != 0:
		return array{}, fmt.Errorf("NPY version %d.%d is unknown: only 1.0 to 3.0 can be read", version[0], version[1])
	case version[0] == 1:
		length = length[:2]
	}
	if err := readPart(r, length); err != nil {
		return array{}, err
	}
	textBytes := int64(binary.LittleEndian.Uint32(lead[len(magic)+2:]))
	offset := int64(len(magic)+2+len(length)) + textBytes
	if textBytes > maxHeaderBytes {
		return array{}, fmt.Errorf("the NPY header claims %d bytes, and the limit is 1 MiB", textBytes)
	}
	if offset > size {
		return array{}, errCutHeader
	}
	if err := sel.Afford("its header", 2*textBytes); err != nil {
		return array{}, err
	}
	text := make([]byte, textBytes)
	if err := readPart(r, text); err != nil {
		return array{}, err
	}
	d, err := parseDict(string(text))
	if err != nil {
		return array{}, err
	}
	a, err := d.array(sel)
	if err != nil && len(d.shape) > 0 && d.shape[0] == 0 {
		// With no rows to go by, a writer gives an array any type, and pickles one of objects.
		d.descr, size = descr.Of(matrix.Float64), offset
		a, err = d.array(sel)
	}
	if err != nil {
		return array{}, err
	}
	a.stored.Offset, a.version = offset, version[0]
	return a, d.checkSize(a.stored, size-offset)
}

func readPart(r io.Reader, b []byte) error {
	_, err := io.ReadFull(r, b)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutHeader
	}
	return err
}

// array is what the dictionary describes.
func (d dict) array(sel matio.Selection) (array, error) {
	t, bigEndian, err := descr.Parse(d.descr, sel.BFloat16)
	if err != nil {
		return array{}, err
	}
	shape, err := dense.ArrayShape(t, d.shape, matrix.RowMajor.Turned(d.fortran), sel.Shape)
	if err != nil {
		return array{}, err
	}
	a := array{dimensions: d.shape, stored: dense.At(0, shape), rank: shape.Rank}
	a.stored.BigEndian = bigEndian
	return a, nil
}

func (d dict) checkSize(m dense.Matrix, have int64) error {
	want := int64(m.Span())
	if have == want {
		return nil
	}
	cause := "the file is truncated, or still being written"
	if have > want {
		cause = "the file is longer than its header says (were several arrays saved to it?)"
	}
	return fmt.Errorf("%s: shape %.200s of %s takes %d bytes, and %d follow the header", cause, d.shape, m.DType, want, have)
}
