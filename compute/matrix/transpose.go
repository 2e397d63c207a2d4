package matrix

import "github.com/gemmbatch/gemmbatch/compute/simd"

// transposeAndConvert copies a column-major src into a row-major dst of another
// type. It transposes in the narrower type, through a block that stays in L1.
func transposeAndConvert(dst, src View) {
	const edge = 64
	var room [2048]uint64
	narrow := src.DType
	if dst.DType.Size() < narrow.Size() {
		narrow = dst.DType
	}
	capacity := len(room) * 8 / narrow.Size()
	cols := min(dst.Cols, capacity/min(dst.Rows, edge))
	for r := range dst.Blocks(capacity/cols, cols) {
		if narrow == src.DType {
			block := View{Dense(narrow, r.Rows, r.Cols, RowMajor), Bytes(room[:])}
			transpose(block, src.Sub(r))
			convert(dst.Sub(r), block)
		} else {
			block := View{Dense(narrow, r.Rows, r.Cols, ColMajor), Bytes(room[:])}
			convert(block.T(), src.Sub(r).T())
			transpose(dst.Sub(r), block)
		}
	}
}

// stripBytes of each row of dst are written at a time.
const stripBytes = 64

// transpose moves the elements of a column-major src into a row-major dst.
func transpose(dst, src View) {
	size := dst.DType.Size()
	if transposeTiles(dst, src) {
		return
	}
	switch size {
	case 1:
		transposeAs[uint8](dst, src)
	case 2:
		transposeAs[uint16](dst, src)
	case 4:
		transposeAs[uint32](dst, src)
	default:
		transposeAs[uint64](dst, src)
	}
}

// transposeTiles reports whether there was a vector kernel for the job. Kernels
// move whole tiles, so at the edges the last tile overlaps the one before.
func transposeTiles(dst, src View) bool {
	size, width := dst.DType.Size(), 32
	if dst.Cols*size < width || simd.Best.Bytes() < width {
		width = 16
	}
	tileRows, tileCols := min(16/size, 8), width/size
	if dst.Rows < tileRows || dst.Cols < tileCols {
		return false
	}
	to, from := dst.Operand(), src.Operand()
	for strip := range dst.Blocks(dst.Rows, stripBytes/size) {
		for _, rows := range wholeTiles(strip.Row, strip.Rows, tileRows) {
			for _, cols := range wholeTiles(strip.Col, strip.Cols, tileCols) {
				if rows.length == 0 || cols.length == 0 {
					continue
				}
				to.Data = &dst.Data[rows.start*to.Stride+cols.start*size]
				from.Data = &src.Data[cols.start*from.Stride+rows.start*size]
				if !transposeVector(size, width, to, from, rows.length, cols.length) {
					return false
				}
			}
		}
	}
	return true
}

type run struct{ start, length int }

// wholeTiles covers a run with tiles whose size is a power of two. The second result is empty,
// or one more tile that overlaps the others so as to end where the run does.
func wholeTiles(start, length, tile int) [2]run {
	rest := length & (tile - 1)
	return [2]run{{start, length - rest}, {start + length - tile, min(rest, 1) * tile}}
}

// transposeAs goes by blocks that stay in L1, along their longer side.
func transposeAs[T Number](dst, src View) {
	const edge = 16
	d, s := Elements[T](dst.Data), Elements[T](src.Data)
	cols := min(dst.Cols, 4*edge*edge/min(dst.Rows, 4*edge))
	for r := range dst.Blocks(4*edge*edge/cols, cols) {
		d, s := d[r.Row*dst.Stride+r.Col:], s[r.Col*src.Stride+r.Row:]
		if r.Cols >= r.Rows {
			for row := range r.Rows {
				gather(d[row*dst.Stride:][:r.Cols], s[row:], src.Stride)
			}
		} else {
			for col := range r.Cols {
				scatter(d[col:], dst.Stride, s[col*src.Stride:][:r.Rows])
			}
		}
	}
}

func gather[T Number](dst, src []T, stride int) {
	for i := range dst {
		dst[i] = src[i*stride]
	}
}

func scatter[T Number](dst []T, stride int, src []T) {
	for i, x := range src {
		dst[i*stride] = x
	}
}
