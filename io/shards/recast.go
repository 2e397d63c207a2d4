package shards

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/number"
)

const (
	// recastItems pass through a recaster at a time, and stay in a core's cache.
	recastItems = 16 << 10
	// recastBytes holds them as stored, and as float64.
	recastBytes = 2 * 8 * recastItems
)

// recasting is how a file's elements reach the input's type.
type recasting struct {
	path   string
	header matio.Header // the file's own
	// converter is nil if the file's reader, or a plain copy, does all that is needed.
	converter *number.Converter
}

// storedTypes lists the types in which a file keeps the matrix.
func storedTypes(h matio.Header) []number.Type {
	if h.Untyped || len(h.Converted) > 0 {
		return h.Converted
	}
	return []number.Type{number.Of(h.DType)}
}

// newRecasting is for a file with that header, in an input with the other.
func newRecasting(path string, file, input matio.Header, rules number.Rules) recasting {
	c := recasting{path: path, header: file}
	if len(input.Converted) > 0 && len(file.Converted) == 0 && !file.Untyped {
		c.converter = rules.For(number.Of(file.DType))
	}
	return c
}

// recaster reads files for one goroutine. The zero value is ready.
type recaster struct {
	stored []byte
	floats []float64
}

// read is from.Read for a dst of the input's type, or of a float type.
func (r *recaster) read(c *recasting, from matio.Reader, dst matrix.View, row, col int) error {
	t, order := c.header.DType, c.header.Order
	if dst.Empty() || c.converter == nil && (dst.DType.IsFloat() || dst.DType == t) {
		return from.Read(dst, row, col)
	}
	if r.stored == nil {
		r.stored, r.floats = make([]byte, 8*recastItems), make([]float64, recastItems)
	}
	// Every format can give its own type and order.
	lines := dst.Layout // with the file's lines as rows, so that each is read to its end
	if order == matrix.ColMajor {
		lines = lines.T()
	}
	width := min(lines.Cols, recastItems)
	for rect := range lines.Blocks(recastItems/width, width) {
		if order == matrix.ColMajor {
			rect = rect.T()
		}
		block := matrix.View{Layout: matrix.Dense(t, rect.Rows, rect.Cols, order), Data: r.stored}
		if err := from.Read(block, row+rect.Row, col+rect.Col); err != nil {
			return err
		}
		if c.converter == nil {
			matrix.Copy(dst.Sub(rect), block)
		} else if refused := r.convert(c.converter, dst.Sub(rect), block); refused != nil {
			i, j := block.Place(refused.Col)
			return matio.InFile(c.path, fmt.Errorf("%s: %w", c.header.Element(row+rect.Row+i, col+rect.Col+j), refused))
		}
	}
	return nil
}

// convert fills dst from a dense block, directly if it is laid out alike.
func (r *recaster) convert(converter *number.Converter, dst, block matrix.View) *matrix.RoundingError {
	direct := dst.DType == matrix.Float64 && dst.Order == block.Order && dst.Contiguous()
	floats := dst
	if !direct {
		floats = matrix.View{Layout: matrix.Dense(matrix.Float64, block.Rows, block.Cols, block.Order), Data: matrix.Bytes(r.floats)}
	}
	refused := converter.Convert(matrix.Elements[float64](floats.Data[:floats.Span()]), block.Data)
	if !direct {
		matrix.Copy(dst, floats)
	}
	return refused
}

// marked is one file of 64-bit integers, some of which stand for missing values.
type marked struct {
	matio.Source
	header matio.Header
	how    recasting
}

// withRules makes a source apply the rules itself, if it has to and does not.
func withRules(source matio.Source, path string, rules number.Rules) matio.Source {
	own := source.Header()
	if len(own.Converted) > 0 || !rules.InSource(storedTypes(own), own.DType, own.Nullable) {
		return source
	}
	h := own
	h.Converted, h.Nullable, h.ReaderBytes = storedTypes(own), true, own.ReaderBytes+recastBytes
	return &marked{Source: source, header: h, how: newRecasting(path, own, h, rules)}
}

func (m *marked) Header() matio.Header { return m.header }

func (m *marked) NewReader() matio.Reader {
	return &markedReader{Reader: m.Source.NewReader(), how: &m.how}
}

type markedReader struct {
	matio.Reader
	how      *recasting
	recaster recaster
}

func (r *markedReader) Read(dst matrix.View, row, col int) error {
	return r.recaster.read(r.how, r.Reader, dst, row, col)
}
