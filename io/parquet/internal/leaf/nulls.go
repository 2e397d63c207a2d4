package leaf

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/values"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// nulls says which of a page's elements are null. A copy keeps the place.
type nulls struct {
	definitions values.Runs
	// owed is the nulls that are still to come of a null or empty list.
	owed int
}

// clean is how many of the next n elements are values, or 0 if too few are to be worth reading alone.
func (s *nulls) clean(p *page, n int) (int, error) {
	const worthwhile = 1024
	if s.owed > 0 {
		return 0, nil
	}
	w := s.definitions.Window(p.levels(), 0)
	run, err := s.definitions.Peek(&w, n)
	if run.Packed != nil || run.Value < int32(p.column.Field.Defined) || run.Count < min(n, worthwhile) {
		return 0, err
	}
	return run.Count, err
}

// pass goes over n elements, and counts the values. It marks the nulls in isNull, unless that is nil.
func (s *nulls) pass(p *page, n int, isNull []bool) (count int, err error) {
	defined, present, width := int32(p.column.Field.Defined), int32(p.column.Field.Present), p.column.Width
	if p.column.even(p.chunk) {
		width = 1
	}
	clear(isNull)
	w := s.definitions.Window(p.levels(), n)
	for at := 0; at < n; {
		if s.owed > 0 {
			end := min(n, at+s.owed)
			for i := at; isNull != nil && i < end; i++ {
				isNull[i] = true
			}
			s.owed, at = s.owed-(end-at), end
			continue
		}
		run, err := s.definitions.Peek(&w, n-at)
		switch {
		case err != nil:
			return 0, err
		case run.Packed == nil && run.Value >= defined:
			count, at = count+run.Count, at+run.Count
		case run.Packed == nil && run.Value >= present:
			s.owed = run.Count
		case run.Packed == nil:
			s.owed = run.Count * width
		default:
			run.Count = min(run.Count, values.Batch)
			for i, level := range s.definitions.Unpack(run, p.space.scratch) {
				if level < present && width > 1 {
					s.owed, run.Count = width, i+1
					break
				}
				if level >= defined {
					count++
				} else if isNull != nil {
					isNull[at] = true
				}
				at++
			}
		}
		s.definitions.Advance(run.Count)
	}
	return count, nil
}

// readWithNulls appends at least one of the page's next n elements, which are at most a batch.
func (r *Cursor) readWithNulls(dst *table.Cells, n, most int) (int, error) {
	p, size := &r.page, r.page.column.Type.Size
	if p.space.nulls == nil {
		p.space.nulls = make([]bool, values.Batch)
	}
	before, isNull, first := r.nulls, p.space.nulls[:n], dst.Len(size)
	wanted, err := r.nulls.pass(p, n, isNull)
	got := 0
	if err == nil && wanted > 0 {
		got, err = r.decoder.Read(dst, wanted, most)
	}
	if err != nil {
		return 0, err
	}
	if got < wanted {
		isNull, r.nulls = throughValue(isNull, got), before
		if _, err := r.nulls.pass(p, len(isNull), nil); err != nil {
			return 0, err
		}
	}
	if got < len(isNull) {
		spread(dst, first, isNull, size)
	}
	if got < len(isNull) || len(dst.Null) > 0 {
		dst.Null = append(append(dst.Null, make([]bool, first-len(dst.Null))...), isNull...)
	}
	return len(isNull), nil
}

// throughValue cuts a mask after that many values, which it has.
func throughValue(isNull []bool, count int) []bool {
	end := 0
	for ; count > 0; end++ {
		if !isNull[end] {
			count--
		}
	}
	return isNull[:end]
}

// spread moves the cells from first on apart, and puts nulls between them.
func spread(c *table.Cells, first int, isNull []bool, size int) {
	count := c.Len(size) - first
	if size == 0 {
		c.Ends = slices.Grow(c.Ends, len(isNull)-count)[:first+len(isNull)]
		// A null ends where the value before it does.
		for i := len(isNull) - 1; i >= count; i-- {
			if c.Ends[first+i] = 0; first+count > 0 {
				c.Ends[first+i] = c.Ends[first+count-1]
			}
			if !isNull[i] {
				count--
			}
		}
		return
	}
	c.Data = slices.Grow(c.Data, (len(isNull)-count)*size)[:(first+len(isNull))*size]
	switch data := c.Data[first*size:]; size {
	case 1:
		spreadNumbers(data, count, isNull)
	case 2:
		spreadNumbers(matrix.Elements[uint16](data), count, isNull)
	case 4:
		spreadNumbers(matrix.Elements[uint32](data), count, isNull)
	case 8:
		spreadNumbers(matrix.Elements[uint64](data), count, isNull)
	default:
		for i := len(isNull) - 1; i >= count; i-- {
			if cell := data[i*size:][:size]; isNull[i] {
				clear(cell)
			} else {
				count--
				copy(cell, data[count*size:])
			}
		}
	}
}

func spreadNumbers[T matrix.Number](data []T, count int, isNull []bool) {
	for i := len(isNull) - 1; i >= count; i-- {
		if isNull[i] {
			data[i] = 0
		} else {
			count--
			data[i] = data[count]
		}
	}
}
