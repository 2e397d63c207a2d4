package csv

import (
	"errors"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/columns"
	"github.com/gemmbatch/gemmbatch/io/csv/internal/numeral"
	"github.com/gemmbatch/gemmbatch/io/number"
)

// source is the matrix that some of a file's columns make.
type source struct {
	*opened
	header  matio.Header
	rules   number.Rules
	long128 *number.Converter
	// used has the file's column for each of the matrix's, and watched those that must have no number.
	used, watched []int
}

func (s *source) Header() matio.Header { return s.header }
func (s *source) Close() error         { return nil }

func (s *source) NewReader() matio.Reader {
	return &reader{source: s, scanner: numeral.NewScanner(s.table.Notation, s.table.Syntax.Delimiter)}
}

func openSource(f matio.Input, sel matio.Selection) (*source, error) {
	o, err := open(f, sel)
	if err != nil {
		return nil, err
	}
	t := o.table
	s := &source{opened: o, rules: sel.Rules, long128: sel.Rules.For(number.Int128), header: matio.Header{
		Shape:  matio.Shape{Rows: t.Rows, Rank: 2, DType: matrix.Float64, Order: matrix.RowMajor},
		Format: t.Describe(), Delimited: true, Untyped: t.Rows == 0,
		// Parsing is decoding, so the planner has it done once.
		Compressed: true, ChunkStarts: t.Starts(),
		Converted: []number.Type{number.Of(matrix.Float64)},
	}}
	if err := s.choose(sel); err != nil {
		return nil, err
	}
	h := &s.header
	if t.Encoding.Gzip {
		if h.Chunking = "gzip"; o.shard {
			h.ChunkStarts = []int{0}
		}
	}
	h.SourceBytes, h.ReaderBytes = o.bytes(sel), o.readerBytes(s.parsingBytes())
	return s, nil
}

func (s *source) choose(sel matio.Selection) error {
	h := &s.header
	if h.Rows == 0 {
		sel.Siblings = nil
		if len(sel.Columns)+len(sel.Exclude) == 0 { // with rows, ids would be text or else an error
			sel.Exclude = slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return !columns.NamedLikeID(name) })
		}
	}
	chosen, err := columns.Choose(s.opened, sel)
	if _, tooLarge := errors.AsType[*matio.MemoryError](err); err != nil && h.Rows == 0 && !tooLarge {
		return nil // with no rows to go by, a shard may have any columns
	}
	if err != nil {
		return err
	}
	s.used, h.Cols, h.ColumnsUsed, h.LeftOut = chosen.Used, len(chosen.Used), chosen.Names(), chosen.Omissions()
	if s.names != nil {
		h.ColumnNames = h.ColumnsUsed
	}
	for _, note := range s.table.Notes {
		if note.Watched && chosen.LeftForType(note.Column) {
			s.watched = append(s.watched, note.Column)
		}
	}
	return nil
}
