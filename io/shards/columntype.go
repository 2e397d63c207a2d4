package shards

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// columnTypes finds the type that holds the column of every shard.
type columnTypes struct {
	common table.Type // of the shards with rows; nil until there is one
	from   string     // the last shard that made it what it is
	// Failing rows, these come from the shards that have none.
	declared table.Type
	nested   error
}

func (k *columnTypes) add(seen columnSighting, name string) error {
	t := seen.header.Type
	switch {
	case seen.empty:
		if errors.Is(seen.err, matio.ErrNotCarried) {
			k.nested = seen.err
		}
	case seen.header.Rows == 0:
		if k.declared == nil || k.declared.ID() == arrow.NULL {
			k.declared = t
		}
	case k.common == nil:
		k.common, k.from = t, seen.path
	case !holds(k.common, t):
		wider := commonType(k.common, t)
		if wider == nil {
			return fmt.Errorf("%s: column %q is %s in this shard and %s in %s, and no type holds both: save them alike", seen.path, name, t, k.common, k.from)
		}
		k.common, k.from = wider, seen.path
	}
	return nil
}

func (k *columnTypes) joined() (table.Type, error) {
	switch {
	case k.common != nil && (k.common.ID() != arrow.NULL || k.declared == nil):
		return k.common, nil
	case k.declared != nil:
		return k.declared, nil
	default:
		return arrow.Null, k.nested
	}
}

func holds(wide, narrow table.Type) bool {
	common := commonType(wide, narrow)
	return common != nil && arrow.TypeEqual(common, wide)
}

// commonType holds every value of both types exactly, or is nil.
func commonType(a, b table.Type) table.Type {
	if a.ID() > b.ID() {
		a, b = b, a
	}
	x, y := table.ElementType(a), table.ElementType(b)
	switch {
	case a.ID() == arrow.NULL, arrow.TypeEqual(a, b),
		a.ID() == arrow.STRING && b.ID() == arrow.LARGE_STRING, a.ID() == arrow.BINARY && b.ID() == arrow.LARGE_BINARY:
		return b
	case x != 0 && y != 0:
		if common := matio.CommonType([]matrix.DType{x, y}); !common.IsFloat() || !x.IsLong() && !y.IsLong() {
			return table.TypeOf(common)
		}
	case a.ID() == b.ID() && arrow.IsDecimal(a.ID()): // pyarrow gives each shard the digits that it needs
		if p, q := a.(arrow.DecimalType), b.(arrow.DecimalType); p.GetScale() == q.GetScale() {
			return slices.MaxFunc([]arrow.DecimalType{p, q}, func(p, q arrow.DecimalType) int { return int(p.GetPrecision() - q.GetPrecision()) })
		}
	}
	return nil
}

// readShard is Read within the reader's shard, whose type may be narrower. It may stop early.
func (r *columnReader) readShard(dst *table.Cells, row, count, most int) (int, error) {
	from, to := r.shard.opened.Header().Type, r.column.header.Type
	stored, wanted, size := table.ElementType(from), table.ElementType(to), table.Size(to)
	if stored == wanted && from.ID() != arrow.NULL {
		return r.reader.Read(dst, row, count, most)
	}
	if size > 0 {
		count = min(count, max(1, (most-len(dst.Data))/size))
	}
	if from.ID() == arrow.NULL {
		for range count {
			dst.AppendNull(size)
		}
		return count, nil
	}
	r.stored.Reset()
	n, err := r.reader.Read(&r.stored, row, min(count, recastItems), recastBytes)
	if err != nil {
		return 0, err
	}
	before := dst.Len(size)
	dst.Data = append(dst.Data, make([]byte, n*size)...)
	matrix.Copy(matrix.View{Layout: matrix.Dense(wanted, 1, n, matrix.RowMajor), Data: dst.Data[before*size:]},
		matrix.View{Layout: matrix.Dense(stored, 1, n, matrix.RowMajor), Data: r.stored.Data})
	if len(dst.Null)+len(r.stored.Null) > 0 {
		dst.Null = append(dst.Null, make([]bool, before+n-len(dst.Null))...)
		copy(dst.Null[before:], r.stored.Null)
	}
	return n, nil
}
