package leaf

import (
	"errors"

	"github.com/gemmbatch/gemmbatch/io/parquet/internal/meta"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/values"
	"github.com/gemmbatch/gemmbatch/io/tabular"
)

// list is one row of a column of lists.
type list struct {
	row, length int
	null        bool
}

// lister follows the lists of a chunk across its pages.
type lister struct {
	present int32
	current list // its row is before the chunk's until one starts
	// visit is false to stop. It may be given only the first and last of several equal lists.
	visit   func(list) bool
	started bool
	stopped bool
}

// add takes count slots that have the same levels.
func (l *lister) add(repetition, definition int32, count int) {
	items := 0
	if definition >= l.present {
		items = 1
	}
	if repetition != 0 {
		l.current.length += items * count
		return
	}
	for _, rows := range [...]int{1, count - 1} {
		if rows > 0 {
			l.end()
			l.current, l.started = list{row: l.current.row + rows, length: items, null: definition < l.present-1}, true
		}
	}
}

func (l *lister) end() { l.stopped = l.stopped || l.started && !l.visit(l.current) }

// eachList measures the lists of the page's chunk from its top, until visit is false.
// It is slow, but takes nothing for granted.
func (p *page) eachList(visit func(list) bool) error {
	k := p.chunk
	l := lister{present: int32(p.column.Field.Present), current: list{row: k.Row - 1}, visit: visit}
	for offset := k.Start; offset < k.Start+k.Stored && !l.stopped; offset = p.End() {
		err := p.readHeader(offset)
		if err == nil && p.isData() && p.Slots > 0 {
			err = p.listSlots(&l)
		}
		if err != nil {
			return err
		}
	}
	l.end()
	return nil
}

func (p *page) listSlots(l *lister) error {
	if err := p.open(true); err != nil {
		return err
	}
	found, err := p.findParts(nil)
	kinds := [...]*values.Runs{&found.repetitions, &found.definitions}
	for left := p.Slots; left > 0 && err == nil && !l.stopped; {
		var levels [len(kinds)][256]int32
		// A long stretch of equal slots is taken at once.
		same := left
		for i, runs := range kinds {
			w := runs.Window(p.levels().Next(i), 0)
			run, err := runs.Peek(&w, same)
			if err != nil {
				return err
			}
			if same, levels[i][0] = run.Count, run.Value; run.Packed != nil {
				same = 1
			}
		}
		count, each := 1, same
		if same < len(levels[0]) {
			count, each = min(left, len(levels[0])), 1
		}
		for i, runs := range kinds {
			if each > 1 {
				runs.Advance(each)
			} else if err == nil {
				err = runs.Read(p.levels().Next(i), levels[i][:count], p.space.scratch)
			}
		}
		for i := 0; i < count && err == nil; i++ {
			l.add(levels[0][i], levels[1][i], each)
		}
		left -= count * each
	}
	return err
}

// MeasureLists sets an unknown Width by the first list that has items, if there is one, and else reports
// whether any is null. It finds most ragged lists, by the first page and the counts of slots. The rest are
// found as they are read.
func (c *Column) MeasureLists(space *Workspace) (nullLists bool, err error) {
	r := Cursor{page: page{space: space, column: c}}
	p := &r.page
	for i := 0; i < len(c.Chunks) && c.Width == 0 && err == nil; i++ {
		p.chunk = &c.Chunks[i]
		err = p.eachList(func(l list) bool {
			c.Width, nullLists = l.length, nullLists || l.null
			return c.Width == 0
		})
	}
	if err != nil || c.Width == 0 {
		return nullLists, err
	}
	last := &c.Chunks[len(c.Chunks)-1]
	if c.Width > meta.MaxElements/(last.Row+last.Rows) {
		return false, meta.ErrDamaged
	}
	p.chunk = &c.Chunks[0]
	err = r.eachLayout(func() bool { return false })
	for i := 0; i < len(c.Chunks) && err == nil; i++ {
		p.chunk = &c.Chunks[i]
		// Each null or empty list lacks all its slots but one.
		lacking := int64(p.chunk.Rows*c.Width) - p.chunk.Slots
		if c.uneven = c.uneven || lacking > 0; lacking < 0 || lacking > 0 && lacking%int64(c.Width-1) != 0 {
			err = errUneven
		}
	}
	return false, p.explain(err)
}

// explain turns errUneven into the first list of the page's chunk that is to blame, if any is.
func (p *page) explain(err error) error {
	if c := p.column; errors.Is(err, errUneven) && c.isList() {
		// Whatever else is wrong with the chunk, err already says that something is.
		_ = p.eachList(func(l list) bool {
			if l.length == 0 || l.length == c.Width {
				return true
			}
			err = &tabular.RaggedError{Column: c.Field.Name, Row: l.row, Length: l.length, Width: c.Width}
			return false
		})
	}
	return err
}

// HasNulls looks at pages only where the footer does not tell, and asks first for the memory.
func (c *Column) HasNulls(space *Workspace, permit func(bytes int64) error) (found bool, err error) {
	r := Cursor{page: page{space: space, column: c}}
	for i := 0; i < len(c.Chunks) && !found && err == nil && c.Field.Defined > 0; i++ {
		k := &c.Chunks[i]
		// polars does not count null lists, and with one item to a list the slots do not show them.
		if found = !c.even(k); !found && (!k.NoNulls || c.isList() && c.Width == 1) {
			if r.page.chunk == nil {
				cost := c.Cost()
				if err := permit(cost.Pages + cost.Workspace); err != nil {
					return false, err
				}
			}
			r.page.chunk = k
			err = r.eachLayout(func() bool {
				found = r.hasNulls()
				return !found
			})
		}
	}
	return found, r.page.explain(err)
}

// eachLayout surveys the data pages of the cursor's chunk, until visit is false.
func (r *Cursor) eachLayout(visit func() bool) error {
	p := &r.page
	for at := (mark{offset: p.chunk.Start}); at.offset < p.chunk.Start+p.chunk.Stored; at.offset = p.End() {
		if err := p.readHeader(at.offset); err != nil {
			return err
		}
		if !p.isData() || p.Slots == 0 {
			continue
		}
		if err := r.lookOver(at.element, true); err != nil || !visit() {
			return err
		}
		at.element += r.layout.elements
	}
	return nil
}
