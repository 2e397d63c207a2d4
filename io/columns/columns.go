// Package columns chooses the columns of a table that make up its matrix, by the
// same rules for every format. It never guesses where a guess could be wrong.
package columns

import (
	"errors"
	"fmt"
	"slices"

	matio "github.com/gemmbatch/gemmbatch/io"
)

// Table is a file's columns. It is an interface so that a wide table's need not be copied.
type Table interface {
	Len() int
	Column(i int) matio.Column
	// Sample is about SampleBytes of a text column, starting with a value. It may be empty.
	Sample(i int) (string, error)
}

// SampleBytes is enough text to show several numbers.
const SampleBytes = 256

// Bytes bounds the memory that choosing among count columns takes, with the Names
// and Omissions that come of it.
func Bytes(count int, sel matio.Selection) int64 {
	const eachColumn, eachWord = 1 + 32, 96
	return int64(count)*eachColumn + int64(len(sel.Columns)+len(sel.Exclude))*eachWord
}

// fate is whether a column is part of the matrix, or why not.
type fate uint8

const (
	undecided fate = iota
	taken
	excluded
	notNamed
	index
	notNumbers
	besideList
)

// Choice is the columns that make up the matrix, and why the others do not.
type Choice struct {
	// Used has their indices, in the matrix's order.
	Used []int

	table Table
	fates []fate
	// borrowed has the columns with no type in this shard, as another shard has them.
	borrowed map[int]matio.Column
}

// Choose applies a selection to a table.
func Choose(table Table, sel matio.Selection) (*Choice, error) {
	c := &Choice{table: table, fates: make([]fate, table.Len()), borrowed: map[int]matio.Column{}}
	words := newFinder(table, sel)
	for _, word := range sel.Exclude {
		found, _ := words.find(word)
		if len(found) == 0 {
			return nil, c.errUnknown("exclude", word)
		}
		for _, i := range found {
			c.fates[i] = excluded
		}
	}
	var err error
	if len(sel.Columns) > 0 {
		err = c.takeNamed(sel, words)
	} else {
		err = c.takeByRules(sel)
	}
	if err != nil {
		return nil, err
	}
	for _, i := range c.Used {
		if column := c.Column(i); column.Obstacle != "" || !readable(column.Kind) {
			return nil, c.errUnreadable(i, sel)
		}
	}
	return c, nil
}

func readable(k matio.ColumnKind) bool {
	switch k {
	case matio.OtherColumn, matio.TextColumn, matio.BytesColumn, matio.NestedColumn:
		return false
	default:
		return true
	}
}

// Column is column i of the table, with another shard's type if it has none.
func (c *Choice) Column(i int) matio.Column {
	if column, ok := c.borrowed[i]; ok {
		return column
	}
	return c.table.Column(i)
}

// borrowType looks for the type of a column that has none in this shard.
func (c *Choice) borrowType(i int, siblings matio.Siblings) error {
	own := c.table.Column(i)
	if siblings == nil || !own.Kind.Untyped() {
		return nil
	}
	typed, err := siblings.Typed(own)
	if typed.Index = own.Index; typed != own {
		c.borrowed[i] = typed
	}
	return err
}

func (c *Choice) takeNamed(sel matio.Selection, words *finder) error {
	// A column that is named goes where it is named, even if a pattern comes first.
	for _, word := range sel.Columns {
		switch found := words.named[word]; {
		case len(found) > 1:
			return fmt.Errorf("columns: %d columns are named %q, so the name picks none of them", len(found), word)
		case len(found) == 1 && c.fates[found[0]] == undecided:
			c.fates[found[0]] = taken
		}
	}
	for _, word := range sel.Columns {
		found, isPattern := words.find(word)
		if len(found) == 0 {
			return c.errUnknown("columns", word)
		}
		c.Used = slices.Grow(c.Used, len(found))
		for _, i := range found {
			switch {
			case c.fates[i] == excluded, isPattern && c.fates[i] != undecided:
			case isPattern && isIndex(c.table.Column(i)):
				c.fates[i] = index
			default:
				c.Used, c.fates[i] = append(c.Used, i), taken
				if err := c.borrowType(i, sel.Siblings); err != nil {
					return err
				}
			}
		}
	}
	if len(c.Used) == 0 {
		return errors.New("`exclude` drops every column that `columns` names")
	}
	c.settleRest(notNamed)
	return nil
}

func (c *Choice) settleRest(f fate) {
	for i := range c.fates {
		if c.fates[i] == undecided {
			c.fates[i] = f
		}
	}
}

// LeftForType reports whether column i is left out by the rules, as one that has no numbers.
func (c *Choice) LeftForType(i int) bool { return c.fates[i] == notNumbers }

// Names has the names of the columns that are used.
func (c *Choice) Names() []string { return c.names(c.Used) }

func (c *Choice) names(indices []int) []string {
	names := make([]string, len(indices))
	for i, column := range indices {
		names[i] = c.table.Column(column).Name
	}
	return names
}

// Omissions has the columns that are not used.
func (c *Choice) Omissions() []matio.Omission {
	// Columns that are left out for one reason share its text.
	reasons := [...]string{excluded: "excluded", notNamed: "not in columns", index: "the pandas index", besideList: ""}
	if len(c.Used) > 0 {
		reasons[besideList] = fmt.Sprintf("the list column %q is the matrix", c.Column(c.Used[0]).Name)
	}
	ofType := map[string]string{}
	omitted := slices.Grow([]matio.Omission(nil), max(0, len(c.fates)-len(c.Used)))
	for i, f := range c.fates {
		if f == taken {
			continue
		}
		column, reason := c.Column(i), reasons[f]
		if f == notNumbers {
			if reason = ofType[column.Type]; reason == "" {
				reason = "its type is " + column.Type
				ofType[column.Type] = reason
			}
		}
		omitted = append(omitted, matio.Omission{Column: column.Name, Reason: reason})
	}
	return omitted
}
