package columns

import matio "github.com/gemmbatch/gemmbatch/io"

// census sorts the columns that could be part of the matrix, or could hide it.
type census struct {
	lists, nested, opaque []int // opaque is text and bytes
	// The columns with one number in a row are only counted, as there may be millions.
	floats, integers, nulls int // bools count as integers
}

// doubts are the columns that a user has to decide about.
type doubts struct {
	nested   []int // cannot be read, and may hold the matrix
	packed   []int // text or bytes that may hold the matrix
	ids      []int // would be part of the matrix
	integers []int // would be mixed with floats; the ids are among them
}

// takeByRules chooses without `columns`.
func (c *Choice) takeByRules(sel matio.Selection) error {
	n, err := c.count(sel.Siblings)
	if err != nil {
		return err
	}
	if len(n.lists) > 1 {
		return c.errLists(n.lists)
	}
	d := doubts{nested: n.nested}
	if len(n.lists) == 0 {
		if d.packed, err = c.packedAmong(n); err != nil {
			return err
		}
		d.ids = c.undecided(func(column matio.Column) bool { return column.Kind == matio.IntegerColumn && NamedLikeID(column.Name) })
		// Whoever excludes some columns has looked at the others.
		if n.floats > 0 && len(sel.Exclude) == 0 {
			d.integers = c.undecided(func(column matio.Column) bool {
				return column.Kind == matio.IntegerColumn || column.Kind == matio.BoolColumn
			})
		}
	}
	switch {
	case len(d.nested)+len(d.packed)+len(d.ids)+len(d.integers) > 0:
		return c.errDoubts(d, n.lists, sel.Exclude)
	case len(n.lists) == 1:
		c.Used, c.fates[n.lists[0]] = n.lists, taken
		c.settleRest(besideList)
	case n.floats+n.integers+n.nulls == 0:
		return c.errNoNumbers()
	default:
		c.Used = make([]int, 0, n.floats+n.integers+n.nulls)
		for i, f := range c.fates {
			if f == undecided {
				c.Used, c.fates[i] = append(c.Used, i), taken
			}
		}
	}
	return nil
}

// count leaves undecided only the columns of numbers.
func (c *Choice) count(siblings matio.Siblings) (n census, err error) {
	for i := range c.fates {
		if c.fates[i] != undecided {
			continue
		}
		column := c.table.Column(i)
		if column.Kind.Untyped() {
			if err := c.borrowType(i, siblings); err != nil {
				return n, err
			}
			column = c.Column(i)
		}
		switch kind := column.Kind; {
		case isIndex(column):
			c.fates[i] = index
		case kind == matio.FloatColumn:
			n.floats++
		case kind == matio.IntegerColumn, kind == matio.BoolColumn:
			n.integers++
		case kind == matio.NullColumn:
			n.nulls++
		case kind == matio.ListColumn:
			n.lists = append(n.lists, i)
		case kind == matio.NestedColumn, kind == matio.NullListColumn:
			n.nested, c.fates[i] = append(n.nested, i), notNumbers
		case kind == matio.TextColumn, kind == matio.BytesColumn:
			n.opaque, c.fates[i] = append(n.opaque, i), notNumbers
		default:
			c.fates[i] = notNumbers
		}
	}
	return n, nil
}

// packedAmong finds the text and bytes that may be vectors. Bytes show nothing of
// what they are, so they are in doubt unless floats make a likely matrix without them.
func (c *Choice) packedAmong(n census) (packed []int, err error) {
	for _, i := range n.opaque {
		column := c.Column(i)
		suspect := namedLikeVector(column.Name)
		if !suspect && column.Kind == matio.BytesColumn {
			suspect = n.floats < 2 && !NamedLikeID(column.Name)
		} else if !suspect {
			sample, err := c.table.Sample(i)
			if err != nil {
				return nil, err
			}
			suspect = looksLikeVector(sample)
		}
		if suspect {
			packed = append(packed, i)
		}
	}
	return packed, nil
}

func (c *Choice) undecided(wanted func(matio.Column) bool) (found []int) {
	for i, f := range c.fates {
		if f == undecided && wanted(c.Column(i)) {
			found = append(found, i)
		}
	}
	return found
}
