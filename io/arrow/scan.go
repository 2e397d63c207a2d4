package arrow

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/tabular"
)

// checkedRows is how many of a table's first lists are measured on opening.
// Later ones are measured as they are read, or when their batch looks wrong.
const checkedRows = 4096

// findings is what a pass over the metadata of every batch shows.
type findings struct {
	rows, batches, longest int
	codec                  body.Codec
	nulls                  bool // or empty lists
	// nullLists has the columns whose width was unknown at a null list.
	nullLists         map[*column]bool
	dictionaryBatches int64
	sequential        bool // some buffer has to be decoded from its start
	// The largest decoded buffers of each kind.
	itemBytes, offsetBytes, validityBytes, entryBytes int64
}

func (f findings) chunking() string {
	codec := ""
	if f.codec != body.Plain {
		codec = " " + f.codec.String()
	}
	switch f.batches {
	case 0:
		return "no batches"
	case 1:
		return fmt.Sprintf("1%s batch", codec)
	default:
		return fmt.Sprintf("%d%s batches of up to %d rows", f.batches, codec, f.longest)
	}
}

func (f findings) dictionaryBytes(o *opening) int64 { return o.taken + f.dictionaryBatches*partBytes }

// overdrawn reports whether the dictionary batches take more memory than opening may.
func (f findings) overdrawn(o *opening) bool { return !o.sel.Allows(f.dictionaryBytes(o)) }

// scan checks every batch's metadata, and builds the index.
func (t *tableSource) scan(o *opening) (findings, error) {
	found, r := findings{nullLists: map[*column]bool{}}, t.newReader(o.pages)
	for at := t.batches.First; ; {
		next, more, err := t.batches.Next(o.pages, at, &r.walk.batch)
		switch {
		case err != nil:
		case !more && found.overdrawn(o):
			return found, o.sel.Afford(fmt.Sprintf("its %d dictionary batches", found.dictionaryBatches), found.dictionaryBytes(o))
		case !more:
			return found, t.survey.Measure(r.space)
		case r.walk.batch.IsDictionary:
			err = t.addDictionary(o, &r.walk.batch, &found)
		case r.walk.batch.Rows > 0:
			err = t.addBatch(o, r, at, &found)
		}
		if err != nil {
			return found, err
		}
		at = next
	}
}

func (t *tableSource) addBatch(o *opening, r *reader, at message.Position, found *findings) error {
	b := &r.walk.batch
	r.walk.row = found.rows
	var bytes int64
	for i := range t.columns {
		c := &t.columns[i]
		stored, err := r.locate(c)
		if err != nil {
			return err
		}
		bytes = min(bytes+stored.Items.Data.Size, message.MaxElements)
		t.survey.Note(stored.Items.Data, &found.itemBytes)
		t.survey.Note(stored.Lists.Data, &found.offsetBytes)
		t.survey.Note(stored.Items.Validity, &found.validityBytes)
		t.survey.Note(stored.Lists.Validity, &found.validityBytes)
		for _, buffer := range [...]body.Buffer{stored.Items.Data, stored.Lists.Data, stored.Items.Validity, stored.Lists.Validity} {
			found.sequential = found.sequential || !buffer.Seekable()
		}
		found.nulls = found.nulls || stored.Items.Nulls+stored.Lists.Nulls > 0 || c.field.Type.Untyped()
		if d := t.dictionaryOf(c); d != nil && !found.overdrawn(o) {
			if err := d.noteUse(c, stored.Items); err != nil {
				return err
			}
		}
		if c.field.Type.Variable() {
			if err := t.checkLists(o, r, c, &stored, found); err != nil {
				return err
			}
		}
		if c.width == tabular.UnknownWidth && (stored.Lists.Nulls > 0 || c.field.Type.Kind == message.Scalar) {
			found.nullLists[c] = true
		}
	}
	t.index.add(found.rows, at, bytes)
	found.rows, found.batches, found.longest = found.rows+b.Rows, found.batches+1, max(found.longest, b.Rows)
	found.codec = max(found.codec, b.Codec)
	if found.rows > message.MaxElements {
		return flat.ErrDamaged
	}
	return nil
}

// checkLists finds the width of variable lists, the empty ones and most ragged ones,
// without reading the offsets of every row.
func (t *tableSource) checkLists(o *opening, r *reader, c *column, stored *message.Column, found *findings) error {
	rows := r.walk.batch.Rows
	measure := func(count int) error {
		if err := t.survey.Measure(r.space); err != nil {
			return err
		}
		decoders := t.survey.WorkspaceBytes() + t.survey.CursorBytes(found.offsetBytes) + t.survey.CursorBytes(found.validityBytes)
		if err := o.borrow("its compressed lists", decoders); err != nil {
			return err
		}
		return r.eachRun(c, &r.cursors[0], stored, 0, count, func(_, count, item int) error {
			found.nulls = found.nulls || count > 0 && item == nullRun
			return nil
		})
	}
	if first := min(rows, checkedRows-r.walk.row); first > 0 {
		if err := measure(first); err != nil || first == rows {
			return err
		}
	}
	if c.width != tabular.UnknownWidth && stored.Items.Len == (rows-stored.Lists.Nulls)*c.width {
		return nil
	}
	return measure(rows)
}

func (t *tableSource) addDictionary(o *opening, b *message.Batch, found *findings) error {
	d := t.dictionaries[b.ID]
	if d == nil {
		return nil
	}
	// Once there are too many they are only counted, to say how much memory would do.
	if found.dictionaryBatches++; found.overdrawn(o) {
		return nil
	}
	entries, err := b.Entries(d.numbers)
	if err != nil {
		return err
	}
	t.survey.Note(entries.Data, &found.entryBytes)
	t.survey.Note(entries.Validity, &found.entryBytes)
	found.nulls = found.nulls || entries.Nulls > 0
	return d.add(b, entries, t.batches.Stream)
}
