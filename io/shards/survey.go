package shards

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"strings"

	matio "github.com/gemmbatch/gemmbatch/io"
)

const (
	// shardShare is the part of an input's memory, one in so many, for the shard that
	// is being opened. A run holds one shard's columns and opens another's.
	shardShare = 2
)

// survey gathers what a stack must know from the headers of its shards.
type survey struct {
	stack            *stack
	first            *sighting // the first shard with rows
	empty            *sighting // until there is one, the widest so far
	table            *sighting // the first with a stored column for each column
	list             *sighting // the first with its rows in list columns
	length           int
	mixture          mixture
	shardSourceBytes int64 // the most of any one shard
	uses             uses
	header           matio.Header
}

func openStack(paths []string, sel matio.Selection, formats []matio.Format) (matio.Source, error) {
	listed := ListBytes(paths)
	if err := sel.Afford(namesOf(len(paths)), listed); err != nil {
		return nil, err
	}
	others := newSiblings(paths, sel, formats)
	sel.Siblings = others
	s := &stack{paths: paths, shards: make([]shard, 0, len(paths)), selection: sel, formats: formats, seed: maphash.MakeSeed()}
	s.selection.Memory = 0 // the plan allows for opening each shard again
	v := survey{stack: s, header: matio.Header{SourceBytes: listed}}
	for batch := make([]sighting, 0, min(surveyBatch, len(paths))); len(s.shards) < len(paths); clear(batch) {
		taken, one := listed+8*int64(cap(v.header.ChunkStarts)), sel
		if sel.Memory > 0 {
			one.Memory = share(max(sel.Memory-taken, 1), shardShare)
		}
		batch = lookAhead(batch, paths[len(s.shards):], one, func(path string, sel matio.Selection) sighting { return look(path, sel, formats) })
		for _, seen := range batch {
			if ifTooLarge(seen.err) != nil {
				seen = look(seen.path, one, formats)
			}
			if err := v.add(seen); err != nil {
				return nil, unshare(err, shardShare, taken)
			}
		}
	}
	if err := v.uses.check(sel); err != nil {
		return nil, matio.InFile(paths[0], err)
	}
	v.header.SourceBytes += others.bytes
	v.finish()
	return s, nil
}

// length is a shard's extent in the direction of stacking.
func length(s matio.Shape) int {
	if s.Rank == 1 {
		return s.Cols
	}
	return s.Rows
}

func (v *survey) add(seen sighting) error {
	if seen.err != nil {
		return seen.err
	}
	h, entry := seen.header, shard{start: v.length, version: seen.version.digest(v.stack.seed)}
	v.stack.bytes += seen.version.size
	v.uses = v.uses.or(usesOf(h))
	v.shardSourceBytes = max(v.shardSourceBytes, h.SourceBytes)
	// With no rows to go by, a writer gives a shard any types and any width.
	if length(h.Shape) > 0 {
		var err error
		if entry.columns, err = v.fit(&seen); err != nil {
			return matio.InFile(seen.path, err)
		}
		v.count(h)
		v.empty = nil
	} else if v.first == nil && (v.empty == nil || h.Cols > v.empty.header.Cols) {
		v.empty = &seen
	}
	v.stack.shards = append(v.stack.shards, entry)
	return nil
}

// fit checks a shard against those before it, and says how to order its columns.
func (v *survey) fit(seen *sighting) (columnOrder, error) {
	h := seen.header
	if v.first == nil {
		v.first = seen
	}
	first := v.first.header
	switch {
	case h.Rank == 0:
		return 0, errors.New("it holds a single number with no dimensions, which cannot be stacked")
	case h.Rank != first.Rank:
		return 0, fmt.Errorf("this shard is %d-D and %s is %d-D: save them all with the same number of dimensions", h.Rank, v.first.path, first.Rank)
	case length(h.Shape) > math.MaxInt64-v.length:
		return 0, errTooLong
	}
	order, err := v.matchColumns(seen)
	switch {
	case err != nil:
	case h.Rank == 2 && h.Cols != first.Cols:
		err = fmt.Errorf("this shard has %d columns and %s has %d", h.Cols, v.first.path, first.Cols)
	case differ(h.ColLabels, v.header.ColLabels):
		err = fmt.Errorf("its variants are not those of %s, in the same order and with the same first allele", v.first.path)
	}
	if err != nil && h.Rank == 2 && h.Rows == first.Rows && !differ(h.RowLabels, first.RowLabels) && len(h.ColumnsUsed) == 0 {
		err = fmt.Errorf("%w. If the shards belong side by side, add to the input:\n  axis: 1", err)
	}
	return order, err
}

// matchColumns compares a shard's stored columns with those of the first of its kind.
func (v *survey) matchColumns(seen *sighting) (columnOrder, error) {
	model, order := &v.list, likeFirstList
	if len(seen.header.ColumnNames) > 0 {
		model, order = &v.table, likeFirstTable
	}
	have := seen.header.ColumnsUsed
	if len(have) == 0 {
		return asStored, nil
	}
	if *model == nil {
		*model = seen
	}
	want := (*model).header.ColumnsUsed
	if slices.Equal(have, want) {
		return asStored, matchWidths(seen, *model)
	}
	var faults []string
	if missing := without(want, have); len(missing) > 0 {
		faults = append(faults, "lacks "+matio.Names(missing))
	}
	if extra := without(have, want); len(extra) > 0 {
		faults = append(faults, "adds "+matio.Names(extra))
	}
	if len(faults) > 0 {
		return 0, fmt.Errorf("columns are matched by name, and beside %s this shard %s: choose the shared ones with `columns`", (*model).path, strings.Join(faults, " and "))
	}
	v.stack.columns[order] = want
	return order, matchWidths(seen, *model)
}

// matchWidths compares lists that lie side by side, whose widths could differ and
// yet add up to the same.
func matchWidths(seen, model *sighting) error {
	have, want := seen.header, model.header
	if len(have.ListWidths) < 2 {
		return nil
	}
	for i, width := range have.ListWidths {
		name, at := have.ColumnsUsed[i], i
		if i >= len(want.ColumnsUsed) || want.ColumnsUsed[i] != name {
			at = slices.Index(want.ColumnsUsed, name)
		}
		if width != want.ListWidths[at] {
			return fmt.Errorf("column %q has %d numbers in a row in this shard, and %d in %s", name, width, want.ListWidths[at], model.path)
		}
	}
	return nil
}

// without lists the names that are not among others.
func without(names, others []string) []string {
	sorted := slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return found
	})
}

// count takes in a shard that has rows.
func (v *survey) count(h matio.Header) {
	v.mixture.add(h)
	all := &v.header
	all.ReaderBytes, all.ColLabels = max(all.ReaderBytes, h.SourceBytes+h.ReaderBytes), cmp.Or(all.ColLabels, h.ColLabels)
	all.ChunkStarts = append(all.ChunkStarts, v.length)
	for _, start := range h.ChunkStarts {
		if start > 0 {
			all.ChunkStarts = append(all.ChunkStarts, v.length+start)
		}
	}
	v.length += length(h.Shape)
}

// finish completes the stack.
func (v *survey) finish() {
	h, first := v.header, cmp.Or(v.first, v.empty).header
	h.Shape, h.Key = first.Shape, first.Key
	h.Format, h.Chunking = first.Format, fmt.Sprintf("%d shards", len(v.stack.shards))
	if named := cmp.Or(v.table, v.list, v.empty); named != nil {
		h.ColumnNames, h.ColumnsUsed, h.LeftOut = named.header.ColumnNames, named.header.ColumnsUsed, named.header.LeftOut
		h.ListWidths, h.SourceBytes = named.header.ListWidths, h.SourceBytes+v.shardSourceBytes
	}
	v.mixture.describe(&h, v.stack.selection.Rules)
	if h.Rank == 1 {
		h.Cols, h.ChunkStarts = v.length, h.ChunkStarts[:min(1, len(h.ChunkStarts))]
	} else {
		h.Rows = v.length
	}
	h.SourceBytes += int64(8 * cap(h.ChunkStarts))
	h.ReaderBytes += openShardBytes
	v.stack.header = h
}
