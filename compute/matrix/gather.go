package matrix

// longRow is the bytes from which a copy beats a loop.
const longRow = 16

// Gather sets row i of dst to row rows[i]-first of src, which has its type and width.
func Gather(dst, src View, rows []int64, first int) {
	size := dst.DType.Size()
	switch {
	case dst.Order == RowMajor && src.Order == RowMajor && dst.Cols*size >= longRow:
		width, toStride, fromStride := dst.Cols*size, dst.Stride*size, src.Stride*size
		for i, row := range rows {
			copy(dst.Data[i*toStride:][:width], src.Data[(int(row)-first)*fromStride:][:width])
		}
	case size == 1:
		gatherAs[uint8](dst, src, rows, first)
	case size == 2:
		gatherAs[uint16](dst, src, rows, first)
	case size == 4:
		gatherAs[uint32](dst, src, rows, first)
	default:
		gatherAs[uint64](dst, src, rows, first)
	}
}

func gatherAs[T Number](dst, src View, rows []int64, first int) {
	to, from := Elements[T](dst.Data), Elements[T](src.Data)
	toDown, toAcross := dst.Steps()
	down, across := src.Steps()
	if src.Order == RowMajor && src.Cols > 1 {
		for i, row := range rows {
			for col := range dst.Cols {
				to[i*toDown+col*toAcross] = from[(int(row)-first)*down+col]
			}
		}
		return
	}
	for col := range dst.Cols {
		to, from := to[col*toAcross:], from[col*across:]
		for i, row := range rows {
			to[i*toDown] = from[(int(row)-first)*down]
		}
	}
}

// Move is a row's number in one matrix and in another.
type Move struct{ From, To int32 }

// MoveRows copies those rows of src to dst, which has its type and width.
func MoveRows(dst, src View, moves []Move) {
	switch size := dst.DType.Size(); {
	case dst.Order == RowMajor && src.Order == RowMajor && dst.Cols*size >= longRow:
		width, toStride, fromStride := dst.Cols*size, dst.Stride*size, src.Stride*size
		for _, m := range moves {
			copy(dst.Data[int(m.To)*toStride:][:width], src.Data[int(m.From)*fromStride:][:width])
		}
	case size == 1:
		moveAs[uint8](dst, src, moves)
	case size == 2:
		moveAs[uint16](dst, src, moves)
	case size == 4:
		moveAs[uint32](dst, src, moves)
	default:
		moveAs[uint64](dst, src, moves)
	}
}

func moveAs[T Number](dst, src View, moves []Move) {
	toDown, toAcross := dst.Steps()
	down, across := src.Steps()
	for col := range dst.Cols {
		to, from := Elements[T](dst.Data)[col*toAcross:], Elements[T](src.Data)[col*across:]
		for _, m := range moves {
			to[int(m.To)*toDown] = from[int(m.From)*down]
		}
	}
}

// Place is an element's row and column.
type Place struct{ Row, Col int32 }

// Pick fills the gapless column dst with the elements of src at those places. Src has
// its type, and broadcasts.
func Pick(dst, src View, places []Place) {
	switch dst.DType.Size() {
	case 1:
		pickAs[uint8](dst, src, places)
	case 2:
		pickAs[uint16](dst, src, places)
	case 4:
		pickAs[uint32](dst, src, places)
	default:
		pickAs[uint64](dst, src, places)
	}
}

func pickAs[T Number](dst, src View, places []Place) {
	to, from := Elements[T](dst.Data), Elements[T](src.Data)
	down, across := src.BroadcastSteps()
	for i, p := range places {
		to[i] = from[int(p.Row)*down+int(p.Col)*across]
	}
}
