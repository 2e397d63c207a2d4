package columns

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	matio "github.com/gemmbatch/gemmbatch/io"
)

// Named finds the one column that has exactly that name.
func Named(table Table, name string) (int, error) {
	switch found := newFinder(table, matio.Selection{Columns: []string{name}}).named[name]; len(found) {
	case 0:
		return 0, errAbsent(table, name, strconv.Quote)
	case 1:
		return found[0], nil
	default:
		return 0, fmt.Errorf("%d columns are named %q, so the name picks none of them", len(found), name)
	}
}

// finder looks up the words of `columns` and `exclude` in a table.
type finder struct {
	table Table
	named map[string][]int // the columns that have each word as their name
}

func newFinder(table Table, sel matio.Selection) *finder {
	f := &finder{table: table, named: make(map[string][]int, len(sel.Columns)+len(sel.Exclude))}
	for _, words := range [][]string{sel.Columns, sel.Exclude} {
		for _, word := range words {
			f.named[word] = nil
		}
	}
	for i := 0; len(f.named) > 0 && i < table.Len(); i++ {
		name := table.Column(i).Name
		if found, wanted := f.named[name]; wanted {
			f.named[name] = append(found, i)
		}
	}
	return f
}

// find lists the columns of that name or, if there is none, those that match it.
func (f *finder) find(word string) (found []int, isPattern bool) {
	if found = f.named[word]; found != nil || !hasWildcard(word) {
		return found, false
	}
	pattern := unslashed(strings.ReplaceAll(word, "[!", "[^"))
	for i := range f.table.Len() {
		// A malformed pattern matches nothing.
		if ok, _ := path.Match(pattern, unslashed(f.table.Column(i).Name)); ok {
			found = append(found, i)
		}
	}
	return found, true
}

func hasWildcard(word string) bool { return strings.ContainsAny(word, "*?[") }

// unslashed hides from path.Match the one character that its wildcards do not take.
func unslashed(s string) string { return strings.ReplaceAll(s, "/", "\x00") }
