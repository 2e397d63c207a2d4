// Package carry exchanges tickets for the values of the columns that they stand for. See package graph.
package carry

import (
	"cmp"
	"errors"
	"math"
	"sort"

	"github.com/gemmbatch/gemmbatch/io/table"
)

// Source is a reader of the column whose tickets run from First up to End.
type Source struct {
	table.Reader
	First, End int
}

// Fetcher reads from columns of one type, in order of ticket. It is for one goroutine.
type Fetcher struct {
	Sources []Source
	// Size is that of the type.
	Size int
}

// Fetch appends the values of the tickets to dst, and returns how many. NaN gives a null. It
// stops once dst.Data has most bytes, but only after a whole number of rows of that width.
func (f *Fetcher) Fetch(dst *table.Cells, tickets []float64, width, most int) (done int, err error) {
	for done < len(tickets) {
		end, limit := len(tickets), most
		if len(dst.Data) >= most {
			if done%width == 0 {
				break
			}
			end, limit = done+width-done%width, cmp.Or(dst.Limit, math.MaxInt)
		}
		if math.IsNaN(tickets[done]) {
			dst.AppendNull(f.Size)
			done++
			continue
		}
		first, count := int(tickets[done]), 1
		from := &f.Sources[0]
		if first >= from.End {
			from = &f.Sources[sort.Search(len(f.Sources), func(i int) bool { return first < f.Sources[i].End })]
		}
		for done+count < end && first+count < from.End && tickets[done+count] == float64(first+count) {
			count++
		}
		if count, err = from.Read(dst, first-from.First, count, limit); err == nil {
			err = dst.Admit(0)
		}
		if err != nil {
			return done, err
		}
		done += count
	}
	return done, nil
}

// Close closes the readers.
func (f *Fetcher) Close() (err error) {
	for _, s := range f.Sources {
		err = errors.Join(err, s.Close())
	}
	return err
}
