package leaf

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/gemmbatch/gemmbatch/io/parquet/internal/values"
)

// errUneven means that lists have another length than the column's, or that counts disagree.
// Whoever meets it looks for the row to blame.
var errUneven = errors.New("its pages do not hold the rows that the Parquet metadata says: the file is damaged")

// layout is what the levels of a data page say.
type layout struct {
	parts
	elements, values int
	// lead is the elements before the first row that starts in the page, or -1 if none does.
	lead int
}

// survey goes over the levels of the open page, and checks the lengths of its lists.
func (p *page) survey() (layout, error) {
	if p.large == nil {
		return p.surveyAgain()
	}
	p.large.mu.Lock()
	defer p.large.mu.Unlock()
	if p.large.layout == nil {
		found, err := p.surveyAgain()
		if err != nil {
			return found, err
		}
		p.large.layout = &found
	}
	return *p.large.layout, nil
}

func (p *page) surveyAgain() (found layout, err error) {
	width := p.column.Width
	rows := rowCount{width: width, start: -1, lead: -1}
	if found.parts, err = p.findParts(func(r values.Runs) error { return rows.count(p, r) }); err != nil {
		return found, err
	}
	slots, err := p.countSlots(found.definitions)
	found.elements, found.values, found.lead = p.Slots, slots.values, rows.lead
	if err != nil || !p.column.isList() {
		return found, err
	}
	// DuckDB gives a null array as many slots as any other, so its chunk is even.
	short := 0
	if !p.column.even(p.chunk) {
		short, found.elements = slots.lists, p.Slots+(width-1)*slots.lists
	}
	// The last row may go on in the next page, unless it has no items.
	last := p.Slots - rows.start
	if short > 0 && slots.endsWithList {
		if short--; last != 1 {
			return found, errUneven
		}
	}
	if width > 1 && rows.short != short || rows.lead >= width || rows.start >= 0 && last > width {
		return found, errUneven
	}
	return found, nil
}

// fits reports whether the page can start at that element of a chunk.
func (l *layout) fits(element, width int) bool {
	if l.lead < 0 {
		return element%width > 0 && element%width+l.elements <= width
	}
	return (element+l.lead)%width == 0
}

// rowCount follows the rows that start in a page.
type rowCount struct {
	width       int
	lead, start int // the slots at which the first and the latest start
	short       int // rows of one slot, apart from the latest
}

// startAt is false if the row before has neither one slot nor the width.
func (c *rowCount) startAt(slot int) bool {
	length := slot - c.start
	switch {
	case c.start < 0:
		c.lead = slot
	case length == c.width:
	case length == 1:
		c.short++
	default:
		return false
	}
	c.start = slot
	return true
}

func (c *rowCount) count(p *page, repetitions values.Runs) error {
	w := repetitions.Window(p.levels(), p.Slots)
	for slot := 0; slot < p.Slots; {
		run, err := repetitions.Peek(&w, p.Slots-slot)
		if err != nil {
			return err
		}
		switch {
		case run.Packed != nil:
			if !c.startAtZeros(run, slot) {
				return errUneven
			}
		case run.Value != 0:
		case !c.startAt(slot):
			return errUneven
		default:
			c.start, c.short = slot+run.Count-1, c.short+run.Count-1
		}
		repetitions.Advance(run.Count)
		slot += run.Count
	}
	return nil
}

// startAtZeros takes a run of bits, a word at a time. A view's padding allows that at its end too.
func (c *rowCount) startAtZeros(run values.Run, slot int) bool {
	end := run.Skip + run.Count
	for bit := 0; bit < end; bit += 64 {
		zeros := ^binary.LittleEndian.Uint64(run.Packed[bit/8 : bit/8+8])
		if bit == 0 {
			zeros &^= 1<<run.Skip - 1
		}
		if end-bit < 64 {
			zeros &= 1<<(end-bit) - 1
		}
		for ; zeros != 0; zeros &= zeros - 1 {
			if !c.startAt(slot + bit + bits.TrailingZeros64(zeros) - run.Skip) {
				return false
			}
		}
	}
	return true
}

// slotCount sorts a page's slots. Those that are neither values nor lists are null values.
type slotCount struct {
	values, lists int // null or empty ones
	endsWithList  bool
}

func (p *page) countSlots(definitions values.Runs) (c slotCount, err error) {
	defined, present := int32(p.column.Field.Defined), int32(p.column.Field.Present)
	if defined == 0 {
		return slotCount{values: p.Slots}, nil
	}
	w := definitions.Window(p.levels(), p.Slots)
	for left := p.Slots; left > 0; {
		run, err := definitions.Peek(&w, left)
		if err != nil {
			return c, err
		}
		levels, each := []int32{run.Value}, run.Count
		if run.Packed != nil {
			run.Count = min(run.Count, values.Batch)
			levels, each = definitions.Unpack(run, p.space.scratch), 1
		}
		for _, level := range levels {
			if level >= defined {
				c.values += each
			} else if level < present {
				c.lists += each
			}
		}
		c.endsWithList, left = levels[len(levels)-1] < present, left-run.Count
		definitions.Advance(run.Count)
	}
	return c, nil
}
