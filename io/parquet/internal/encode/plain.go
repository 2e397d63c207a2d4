package encode

import (
	"encoding/binary"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// lengthBytes is the size of the length before a byte array, or before levels.
const lengthBytes = 4

// stretch is some values of a field, which make a page.
type stretch struct {
	*table.Cells
	start, end, size int
}

// data is the bytes of the values from one index up to another.
func (s stretch) data(from, to int) []byte {
	switch {
	case s.size > 0:
		return s.Data[from*s.size : to*s.size]
	case to == from:
		return nil
	case from == 0:
		return s.Data[:s.Ends[to-1]]
	}
	return s.Data[s.Ends[from-1]:s.Ends[to-1]]
}

// runs yields the values between the nulls, from one index up to another.
func (s stretch) runs(yield func(from, to int) bool) {
	for from := s.start; from < s.end; {
		to := s.end
		if len(s.Null) > 0 {
			if n := slices.Index(s.Null[from:s.end], true); n >= 0 {
				to = from + n
			}
		}
		if to > from && !yield(from, to) {
			return
		}
		from = to + 1
	}
}

// refusal is a value, by its index, that Parquet cannot hold.
type refusal struct {
	index int
	err   error
}

// encoding appends the values that are not null, in the PLAIN encoding.
type encoding func(dst []byte, s stretch) ([]byte, *refusal)

func nothing(dst []byte, _ stretch) ([]byte, *refusal) { return dst, nil }

func compacted(dst []byte, s stretch) ([]byte, *refusal) {
	for from, to := range s.runs {
		dst = append(dst, s.data(from, to)...)
	}
	return dst, nil
}

func byteArrays(dst []byte, s stretch) ([]byte, *refusal) {
	for from, to := range s.runs {
		for i := from; i < to; i++ {
			value := s.Value(i, 0)
			dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(value))), value...)
		}
	}
	return dst, nil
}

var errNotUTF8 = errors.New("the text is not UTF-8, and no program would read it from Parquet")

func text(dst []byte, s stretch) ([]byte, *refusal) {
	if !utf8.Valid(s.data(s.start, s.end)) {
		for i := s.start; i < s.end; i++ {
			if !utf8.Valid(s.Value(i, 0)) {
				return dst, &refusal{i, errNotUTF8}
			}
		}
	}
	return byteArrays(dst, s)
}

func bools(dst []byte, s stretch) ([]byte, *refusal) {
	count := 0
	for from, to := range s.runs {
		for _, b := range s.data(from, to) {
			if count%8 == 0 {
				dst = append(dst, 0)
			}
			dst[len(dst)-1] |= b & 1 << (count % 8)
			count++
		}
	}
	return dst, nil
}

// widened stores small integers in 32 bits.
func widened(e matrix.DType) encoding {
	return func(dst []byte, s stretch) ([]byte, *refusal) {
		for from, to := range s.runs {
			wide := matrix.View{Layout: matrix.Dense(matrix.Int32, 1, to-from, matrix.RowMajor)}
			dst = slices.Grow(dst, wide.Span())
			wide.Data, dst = dst[len(dst):][:wide.Span()], dst[:len(dst)+wide.Span()]
			matrix.Copy(wide, matrix.View{Layout: matrix.Dense(e, 1, to-from, matrix.RowMajor), Data: s.data(from, to)})
		}
		return dst, nil
	}
}

func bigEndian(dst []byte, s stretch) ([]byte, *refusal) {
	start := len(dst)
	dst, _ = compacted(dst, s)
	for value := range slices.Chunk(dst[start:], s.size) {
		slices.Reverse(value)
	}
	return dst, nil
}

var (
	errFarTime = errors.New("the time does not fit in Parquet, which counts milliseconds: write Arrow")
	errNotDay  = errors.New("the date has a time of day, or is too far off for Parquet: write Arrow")
)

// milliseconds stores seconds.
func milliseconds[T int32 | int64](dst []byte, s stretch) ([]byte, *refusal) {
	seconds := matrix.Elements[T](s.Data)
	for from, to := range s.runs {
		for i := from; i < to; i++ {
			stored := [...]T{seconds[i] * 1000}
			if stored[0]/1000 != seconds[i] {
				return dst, &refusal{i, errFarTime}
			}
			dst = append(dst, matrix.Bytes(stored[:])...)
		}
	}
	return dst, nil
}

// days stores dates that are counted in milliseconds.
func days(dst []byte, s stretch) ([]byte, *refusal) {
	const perDay = 24 * 60 * 60 * 1000
	dates := matrix.Elements[int64](s.Data)
	for from, to := range s.runs {
		for i := from; i < to; i++ {
			day := int32(dates[i] / perDay)
			if int64(day)*perDay != dates[i] {
				return dst, &refusal{i, errNotDay}
			}
			dst = binary.LittleEndian.AppendUint32(dst, uint32(day))
		}
	}
	return dst, nil
}
