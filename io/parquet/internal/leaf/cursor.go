package leaf

import (
	"errors"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/gemmbatch/gemmbatch/io/parquet/internal/body"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/meta"
	"github.com/gemmbatch/gemmbatch/io/parquet/internal/values"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// Cursor reads columns for one goroutine. It is quickest if it keeps to one, and goes
// on where it stopped. The zero value is ready.
type Cursor struct {
	page   page
	layout layout
	// entered is set if the page is ready to be read. It has the chunk's elements from start
	// up to the next page's, and at is the one that comes next.
	entered   bool
	start, at int
	next      mark

	nulls   nulls
	decoder values.Decoder

	dictionary   table.Cells
	dictionaryOf *Chunk
}

// Read appends count elements of a column to dst, from that one on, and returns count. If their
// sizes vary it stops, after one at least, once dst.Data has grown to most bytes.
func (r *Cursor) Read(space *Workspace, c *Column, dst *table.Cells, element, count, most int) (done int, err error) {
	for done < count && (done == 0 || c.Type.Size > 0 || len(dst.Data) < most) {
		n := 0
		if err = r.seek(space, c, element+done); err == nil {
			n, err = r.read(dst, min(count-done, r.next.element-r.at), most)
		}
		if err != nil {
			r.entered = false
			return 0, r.page.explain(err)
		}
		done, r.at = done+n, r.at+n
	}
	return done, nil
}

func (r *Cursor) seek(space *Workspace, c *Column, element int) error {
	p := &r.page
	if k := p.chunk; p.column != c || element < k.Row*c.Width || element >= (k.Row+k.Rows)*c.Width {
		p.space, p.column, p.chunk, r.entered = space, c, c.chunkAt(element), false
	}
	element -= p.chunk.Row * c.Width
	var err error
	switch {
	case r.entered && element >= r.next.element:
		err = r.enter(r.next, element)
	case !r.entered || element < r.start:
		err = r.enter(mark{offset: p.chunk.Start}, element)
	case element < r.at:
		err = r.rewind()
	}
	if n := element - r.at; n > 0 && err == nil {
		r.at, err = element, r.skip(n)
	}
	return err
}

// enter goes from a page that is known to the one that has an element.
func (r *Cursor) enter(at mark, element int) error {
	p := &r.page
	for r.entered = false; ; {
		if at = p.column.nearest(p.chunk, at, element); at.offset == p.chunk.Start+p.chunk.Stored {
			return errUneven
		}
		elements, err := r.measure(at, element)
		if err != nil {
			return err
		}
		r.start, r.next = at.element, mark{p.End(), at.element + elements}
		if at = r.next; element < at.element {
			break
		}
	}
	if p.Encoding == format.RLEDictionary && r.dictionaryOf != p.chunk {
		header, large := p.Page, p.large
		if err := r.loadDictionary(); err != nil {
			return err
		}
		p.Page, p.large = header, large
	}
	if err := p.verify(); err != nil {
		return err
	}
	if err := r.lookOver(r.start, false); err != nil {
		return err
	}
	all, last := p.chunk.Rows*p.column.Width, p.End() == p.chunk.Start+p.chunk.Stored
	if r.next.element > all || last && r.next.element < all {
		return errUneven
	}
	r.entered = true
	return r.rewind()
}

// measure reads the header of a page, and gives the number of its elements. It checks the lists of
// one that comes before the wanted element, since ragged ones would move all the rows after them.
func (r *Cursor) measure(at mark, wanted int) (int, error) {
	p := &r.page
	switch err := p.readHeader(at.offset); {
	case err != nil, !p.isData(), p.Slots == 0:
		return 0, err
	case p.column.even(p.chunk) && (p.column.Width == 1 || wanted < at.element+p.Slots):
		return p.Slots, nil
	}
	err := r.lookOver(at.element, true)
	return r.layout.elements, err
}

// lookOver opens and surveys the page, which starts at that element.
func (r *Cursor) lookOver(start int, skim bool) (err error) {
	p := &r.page
	if err := p.open(skim); err != nil {
		return err
	}
	if r.layout, err = p.survey(); err == nil && p.column.isList() && !r.layout.fits(start, p.column.Width) {
		return errUneven
	}
	return err
}

// rewind goes to the start of the page.
func (r *Cursor) rewind() (err error) {
	p, from := &r.page, r.page.body.Track()
	r.at, r.decoder, r.nulls = r.start, nil, nulls{definitions: r.layout.definitions}
	if r.layout.values == 0 {
		return nil
	}
	if r.hasNulls() && p.Type == format.DataPage {
		from = from.Next(1)
	}
	r.decoder, err = values.New(p.Encoding, &p.column.Type, from, r.layout.valuesAt, &r.dictionary, p.space.scratch)
	return err
}

func (r *Cursor) hasNulls() bool { return r.layout.values < r.layout.elements }

func (r *Cursor) skip(n int) (err error) {
	if r.hasNulls() {
		n, err = r.nulls.pass(&r.page, n, nil)
	}
	if err != nil || n == 0 {
		return err
	}
	return r.decoder.Skip(n)
}

// read appends at least one of the page's next n elements.
func (r *Cursor) read(dst *table.Cells, n, most int) (_ int, err error) {
	if r.hasNulls() {
		clean, err := r.nulls.clean(&r.page, n)
		if err != nil {
			return 0, err
		}
		if clean == 0 {
			return r.readWithNulls(dst, min(n, values.Batch), most)
		}
		n = clean
	}
	if n, err = r.decoder.Read(dst, n, most); err != nil {
		return 0, err
	}
	if r.hasNulls() {
		r.nulls.definitions.Advance(n)
	}
	if len(dst.Null) > 0 {
		dst.Null = append(dst.Null, make([]bool, n)...)
	}
	return n, nil
}

var errNoDictionary = errors.New("a Parquet page lacks its dictionary: the file is damaged")

// loadDictionary leaves the cursor on the dictionary's page.
func (r *Cursor) loadDictionary() error {
	p, t := &r.page, &r.page.column.Type
	r.dictionaryOf = nil
	if err := p.readHeader(p.chunk.Start); err != nil {
		return err
	}
	data, ends := p.dictionarySize()
	switch {
	case p.Type != format.DictionaryPage:
		return errNoDictionary
	case data < 0 || data+4*ends > p.column.dictionaryBytes || p.Encoding != format.Plain:
		return meta.ErrDamaged
	}
	if err := errors.Join(p.verify(), p.open(false)); err != nil {
		return err
	}
	decoder, err := values.New(format.Plain, t, p.body.Track(), 0, nil, p.space.scratch)
	if err != nil {
		return err
	}
	r.dictionary.Reset()
	if data > cap(r.dictionary.Data) || ends > cap(r.dictionary.Ends) {
		// A little more spares replacing it for the next chunk's.
		room := func(n int) int { return n + n/dictionarySpare }
		r.dictionary = table.Cells{Data: slices.Grow([]byte(nil), room(data)), Ends: slices.Grow([]uint32(nil), room(ends))}
	}
	if _, err := decoder.Read(&r.dictionary, p.Slots, math.MaxInt); err != nil {
		return err
	}
	r.dictionaryOf = p.chunk
	return nil
}

// dictionarySpare is the room to spare in a dictionary: one part in so many.
const dictionarySpare = 16

// dictionarySize is the Data and the Ends that the page's entries take. Data is negative if they cannot be there.
func (p *page) dictionarySize() (data, ends int) {
	t, least := p.column.Type, p.Slots*p.column.Type.Stored
	switch t.Physical {
	case format.ByteArray:
		least = p.Slots * values.LengthBytes
	case format.Boolean:
		least = p.Slots / 8
	default:
	}
	switch {
	case least > p.Size || !body.Plausible(p.extent()):
		return -1, 0
	case t.Size == 0:
		return p.Size - least, p.Slots
	}
	return p.Slots * t.Size, 0
}
