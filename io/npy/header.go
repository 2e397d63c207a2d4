package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
)

const (
	magic          = "\x93NUMPY"
	maxHeaderBytes = 1 << 20
)

var errCutHeader = errors.New("the file is cut short inside its NPY header")

// array is what a header says.
type array struct {
	stored  dense.Matrix
	rank    int
	version byte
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
	stored, err := d.matrix(sel.BFloat16)
	if err != nil && len(d.shape) > 0 && d.shape[0] == 0 {
		// With no rows to go by, a writer gives an array any type, and pickles one of objects.
		d.descr, size = descrOf(matrix.Float64), offset
		stored, err = d.matrix(false)
	}
	if err != nil {
		return array{}, err
	}
	stored.Offset = offset
	return array{stored: stored, rank: len(d.shape), version: version[0]}, d.checkSize(stored, size-offset)
}

func readPart(r io.Reader, b []byte) error {
	_, err := io.ReadFull(r, b)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutHeader
	}
	return err
}

// matrix is the layout that the dictionary describes.
func (d dict) matrix(bfloat16 bool) (dense.Matrix, error) {
	t, bigEndian, err := parseDescr(d.descr, bfloat16)
	if err != nil {
		return dense.Matrix{}, err
	}
	rows, cols, order := 1, 1, matrix.RowMajor
	switch len(d.shape) {
	case 0:
	case 1:
		cols = d.shape[0]
	case 2:
		rows, cols = d.shape[0], d.shape[1]
		if d.fortran {
			order = matrix.ColMajor
		}
	default:
		return dense.Matrix{}, fmt.Errorf("the array has %d dimensions, shape %.200s, and a matrix has at most 2: reshape it before saving", len(d.shape), tuple(d.shape))
	}
	if tooLarge(t, rows, cols) {
		return dense.Matrix{}, fmt.Errorf("the shape %s is too large for any file", tuple(d.shape))
	}
	return dense.Matrix{Layout: matrix.Dense(t, rows, cols, order), BigEndian: bigEndian}, nil
}

// tooLarge reports whether a file of that matrix would outgrow 64-bit offsets.
func tooLarge(t matrix.DType, rows, cols int) bool {
	return max(rows, 1) > (math.MaxInt64-2*maxHeaderBytes)/t.Size()/max(cols, 1)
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
	return fmt.Errorf("%s: shape %s of %s takes %d bytes, and %d follow the header", cause, tuple(d.shape), m.DType, want, have)
}

// tuple writes a shape as Python does.
func tuple(shape []int) string {
	parts := make([]string, len(shape))
	for i, n := range shape {
		parts[i] = strconv.Itoa(n)
	}
	if len(parts) == 1 {
		return "(" + parts[0] + ",)"
	}
	return "(" + strings.Join(parts, ", ") + ")"
}
