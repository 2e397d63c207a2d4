package cuda

import (
	"cmp"
	"math/bits"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// The only int8 product that cuBLAS promises on every GPU has a row-major A, a
// column-major B, and M and K in multiples of int8Multiple. Any other is put in
// that form on the device, a block at a time.
const (
	int8Multiple = 4
	int8Edge     = 4096
	int8Depth    = 2048
)

// int8Packer is a stream's room to rearrange int8 products.
type int8Packer struct{ a, b, c *buffer }

func (s *stream) multiplyInt8(g compute.Gemm) error {
	m, n, k := g.Dims()
	if ragged := m % int8Multiple; ragged > 0 && m > ragged {
		// Only the last few rows need to pass through a padded C.
		if err := s.multiplyInt8(g.Part(matrix.Rect{Rows: m - ragged, Cols: n}, 0, k)); err != nil {
			return err
		}
		return s.multiplyInt8(g.Part(matrix.Rect{Row: m - ragged, Rows: ragged, Cols: n}, 0, k))
	}
	paddedM, paddedK := round.Up(m, int8Multiple), round.Up(k, int8Multiple)
	c, p := g.C, &s.packer
	var err error
	if g.A.Tile, err = s.pack(&p.a, g.A.Tile, matrix.Dense(matrix.Int8, paddedM, paddedK, matrix.RowMajor)); err != nil {
		return err
	}
	if g.B.Tile, err = s.pack(&p.b, g.B.Tile, matrix.Dense(matrix.Int8, paddedK, n, matrix.ColMajor)); err != nil {
		return err
	}
	if g.C, err = s.pack(&p.c, c, matrix.Dense(matrix.Int32, paddedM, n, matrix.ColMajor)); err != nil {
		return err
	}
	if err := s.gemmEx(g); err != nil || m == paddedM {
		return err
	}
	return s.queue().Convert(c, g.C.Sub(matrix.Rect{Rows: m, Cols: n}))
}

// pack returns t in the order and size of want, padded with zeros. Unless t is
// so already it is copied to the scratch buffer, which grows as needed.
func (s *stream) pack(scratch **buffer, t compute.Tile, want matrix.Layout) (compute.Tile, error) {
	if t.Order == want.Order && t.Rows == want.Rows && t.Cols == want.Cols {
		return t, nil
	}
	want.Stride = round.Up(want.Stride, compute.TileAlign/want.DType.Size())
	if *scratch == nil || (*scratch).bytes < want.Span() {
		// Queued work may still use the old one, which stays until Close.
		larger, err := s.device.alloc(1 << bits.Len(uint(want.Span()-1)))
		if err != nil {
			return t, err
		}
		*scratch = larger
	}
	packed, queue := compute.Tile{Layout: want, Buffer: *scratch}, s.queue()
	right, below := matrix.Rect{Col: t.Cols, Rows: t.Rows, Cols: want.Cols - t.Cols}, matrix.Rect{Row: t.Rows, Rows: want.Rows - t.Rows, Cols: want.Cols}
	return packed, cmp.Or(queue.Convert(packed.Sub(matrix.Rect{Rows: t.Rows, Cols: t.Cols}), t), queue.Fill(packed.Sub(right), 0), queue.Fill(packed.Sub(below), 0))
}
