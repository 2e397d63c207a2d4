package plink

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
)

const (
	// packedBytes are read at a time.
	packedBytes = 128 << 10
	// turnedCalls are widened at a time on their way to a matrix of the other order, from
	// at least turnedVariants, so that whole cache lines are written.
	turnedCalls, turnedVariants = 16 << 10, 16
	readerBytes                 = dense.BufferBytes + packedBytes + 4*turnedCalls
)

type source struct {
	file   matio.Input
	header matio.Header
	packed dense.Matrix // of bytes, with a column for each variant
}

func (s *source) Header() matio.Header    { return s.header }
func (s *source) NewReader() matio.Reader { return &reader{source: s} }
func (s *source) Close() error            { return nil }

type reader struct {
	source *source
	dense  dense.Reader
	packed []byte
	turned []float32
}

func (r *reader) Read(dst matrix.View, row, col int) error {
	if dst.Empty() {
		return nil
	}
	if r.packed == nil {
		r.packed = make([]byte, packedBytes)
	}
	dst, direct := dst.InOrder(matrix.ColMajor)
	fewest := 1
	if !direct {
		fewest = turnedVariants
	}
	// Samples that start within a byte take one more.
	samples := min(dst.Rows, (packedBytes/fewest-1)*matrix.CallsPerByte)
	variants := packedBytes / (bytesFor(samples) + 1)
	for rect := range dst.T().Blocks(variants, samples) {
		rect = rect.T()
		first, skip := (row+rect.Row)/matrix.CallsPerByte, (row+rect.Row)%matrix.CallsPerByte
		packed := matrix.View{Layout: matrix.Dense(matrix.Uint8, bytesFor(skip+rect.Rows), rect.Cols, matrix.ColMajor), Data: r.packed}
		if err := r.dense.Read(r.source.file, r.source.packed, packed, first, col+rect.Col); err != nil {
			return matio.InFile(r.source.file.Name(), err)
		}
		if direct {
			matrix.WidenGenotypes(dst.Sub(rect), packed, skip)
		} else {
			r.widenAndTurn(dst.Sub(rect), packed, skip)
		}
	}
	return nil
}

func bytesFor(calls int) int { return (calls + matrix.CallsPerByte - 1) / matrix.CallsPerByte }

func (r *reader) widenAndTurn(dst, packed matrix.View, skip int) {
	if r.turned == nil {
		r.turned = make([]float32, turnedCalls)
	}
	samples := min(dst.Rows, turnedCalls/turnedVariants)
	for rect := range dst.Blocks(samples, turnedCalls/samples) {
		block := matrix.View{Layout: matrix.Dense(matrix.Float32, rect.Rows, rect.Cols, matrix.ColMajor), Data: matrix.Bytes(r.turned)}
		matrix.WidenGenotypes(block, packed.Sub(matrix.Rect{Col: rect.Col, Rows: packed.Rows, Cols: rect.Cols}), skip+rect.Row)
		matrix.Copy(dst.Sub(rect), block)
	}
}

func (r *reader) Close() error {
	r.dense.Release()
	r.packed, r.turned = nil, nil
	return nil
}
