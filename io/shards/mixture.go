package shards

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/number"
)

// mixture gathers how the shards that have elements store them.
type mixture struct {
	types                   []matrix.DType
	stored                  []number.Type
	formats                 []string
	nullable, anyCompressed bool
	anyReadOnce             bool // is compressed and not Rereadable
	anyInflates             bool
	plain, compressed       [2]float64 // elements in each order
}

func (m *mixture) add(h matio.Header) {
	if m.formats = withNew(m.formats, h.Format); !h.Untyped {
		m.types, m.stored = withNew(m.types, h.DType), withNew(m.stored, storedTypes(h)...)
	}
	m.nullable, m.anyCompressed = m.nullable || h.Nullable || h.Untyped, m.anyCompressed || h.Compressed
	m.anyInflates = m.anyInflates || h.Inflates
	elements := &m.plain
	if h.Compressed {
		elements, m.anyReadOnce = &m.compressed, m.anyReadOnce || !h.Rereadable
	}
	elements[h.Order] += float64(h.Rows) * float64(h.Cols)
}

// withNew adds to a list the items that it lacks.
func withNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// describe gives the whole input's header its format, type and order. Without shards it keeps its own.
func (m *mixture) describe(h *matio.Header, rules number.Rules) {
	h.Format, h.Nullable, h.Compressed = cmp.Or(strings.Join(m.formats, "; "), h.Format), m.nullable, m.anyCompressed
	if h.Inflates = m.anyInflates; len(m.types) > 0 {
		h.DType = matio.CommonType(m.types)
	}
	if rules.InSource(m.stored, h.DType, h.Nullable) {
		h.Converted, h.Nullable = m.stored, true
	}
	h.Nullable = h.Nullable && !h.DType.IsFloat()
	// Reading across the grain costs a compressed shard far more than a plain one.
	elements := m.plain
	if h.Compressed {
		elements, h.Rereadable = m.compressed, !m.anyReadOnce
	} else {
		h.ChunkStarts = nil
	}
	h.Order = matrix.RowMajor.Turned(elements[matrix.ColMajor] > elements[matrix.RowMajor])
	if len(m.types) > 1 || len(h.Converted) > 0 {
		h.ReaderBytes += recastBytes
	}
}

// differ reports whether two digests of labels are both known, and not the same.
func differ(a, b uint64) bool { return a != 0 && b != 0 && a != b }
