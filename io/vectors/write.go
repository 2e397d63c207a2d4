package vectors

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
)

// Encoders has one for each extension.
func Encoders() (all []matio.Encoder) {
	for _, extension := range slices.Sorted(maps.Keys(elementTypes)) {
		all = append(all, encoder(extension))
	}
	return all
}

// encoder writes the files that have this extension.
type encoder string

func (e encoder) Extensions() []string { return []string{string(e)} }

func (e encoder) Layout(t matio.Target) (matio.Footprint, error) {
	_, bytes := e.place(t)
	footprint := matio.Footprint{Bytes: bytes, DType: elementTypes[string(e)]}
	switch {
	case t.Rank < 2:
		return footprint, errors.New("a vector set holds a matrix: make a column of a vector with v[:, None], or a row with v[None]")
	case isPrefixed(string(e)) && (t.Rows == 0 || t.Cols == 0):
		return footprint, fmt.Errorf("a %s file cannot hold a matrix with no elements", e)
	case t.Cols > math.MaxInt32, !isPrefixed(string(e)) && t.Rows > math.MaxUint32:
		return footprint, fmt.Errorf("%d×%d is more than a %s file can count", t.Rows, t.Cols, e)
	}
	return footprint, nil
}

// place gives where the elements lie, and the size of the file.
func (e encoder) place(t matio.Target) (m dense.Matrix, bytes int64) {
	m = dense.Matrix{Layout: matrix.Dense(elementTypes[string(e)], t.Rows, t.Cols, matrix.RowMajor), Offset: countsBytes}
	if isPrefixed(string(e)) {
		m.Offset, m.Stride = prefixBytes, m.Cols+prefixBytes/m.DType.Size()
	}
	if bytes = m.Offset + int64(m.Span()); t.Distances {
		bytes += int64(m.Span())
	}
	return m, bytes
}

func (e encoder) Create(f matio.File, t matio.Target) (matio.Sink, error) {
	m, bytes := e.place(t)
	if err := f.Truncate(bytes); err != nil {
		return nil, err
	}
	counts := matrix.Bytes([]uint32{uint32(t.Rows), uint32(t.Cols)})
	if isPrefixed(string(e)) {
		// The sink writes each row's length, but the file must open before that.
		prefix := counts[prefixBytes:]
		_, first := f.WriteAt(prefix, 0)
		_, last := f.WriteAt(prefix, int64((m.Rows-1)*m.Stride*m.DType.Size()))
		return dense.NewPrefixedSink(f, m, prefix), errors.Join(first, last)
	}
	_, err := f.WriteAt(counts, 0)
	if !t.Distances {
		return dense.NewSink(f, m), err
	}
	distances := m
	distances.DType, distances.Offset = matrix.Float32, m.Offset+int64(m.Span())
	return groundTruth{[2]matio.Sink{dense.NewSink(f, m), dense.NewSink(f, distances)}, t.Rows}, err
}

// groundTruth takes the neighbours and, below them, their distances.
type groundTruth struct {
	halves [2]matio.Sink
	rows   int // of each
}

// part is what lies of r in one half, counted from the top of that half.
func (g groundTruth) part(r matrix.Rect, half int) matrix.Rect {
	top := r.Row - half*g.rows
	r.Row, r.Rows = max(top, 0), min(top+r.Rows, g.rows)-max(top, 0)
	return r
}

func (g groundTruth) Write(src matrix.View, row, col int) error {
	for half, sink := range g.halves {
		if r := g.part(matrix.Rect{Row: row, Rows: src.Rows, Cols: src.Cols}, half); r.Rows > 0 {
			if err := sink.Write(src.Sub(matrix.Rect{Row: half*g.rows + r.Row - row, Rows: r.Rows, Cols: r.Cols}), r.Row, col); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g groundTruth) Settle(r matrix.Rect) {
	for half, sink := range g.halves {
		if part := g.part(r, half); part.Rows > 0 {
			sink.Settle(part)
		}
	}
}
