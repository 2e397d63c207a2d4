package columns

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/spell"
)

// obstacle says why a column cannot be read.
func obstacle(c matio.Column) string {
	return fmt.Sprintf("column %q (%s) %s", c.Name, c.Type, cmp.Or(c.Obstacle, "does not hold numbers, or lists of numbers"))
}

func (c *Choice) errUnreadable(i int, sel matio.Selection) error {
	column := c.Column(i)
	if len(c.Used) == 1 || slices.Contains(sel.Columns, column.Name) {
		return errors.New(obstacle(column))
	}
	return fmt.Errorf("%s. To go without it, add this to the input:\n  exclude: %s", obstacle(column), c.flowList(sel.Exclude, []int{i}))
}

func (c *Choice) errUnknown(key, word string) error {
	if hasWildcard(word) {
		return fmt.Errorf("%s: no column is named %q or matches it: %s", key, word, itHas(c.table))
	}
	return fmt.Errorf("%s: %w", key, errAbsent(c.table, word, yamlWord))
}

// errAbsent suggests a name, written as spelt gives it.
func errAbsent(table Table, name string, spelt func(string) string) error {
	names := make([]string, table.Len())
	for i := range names {
		names[i] = table.Column(i).Name
	}
	if nearest := spell.Nearest(name, names); nearest != "" {
		names = []string{nearest}
	}
	for i := range names {
		names[i] = spelt(names[i])
	}
	return fmt.Errorf("there is no column %q: %s", name, cmp.Or(spell.List(names), itHas(table)))
}

func itHas(table Table) string {
	return "it has " + cmp.Or(matio.List(table.Len(), func(i int) string { return strconv.Quote(table.Column(i).Name) }), "none")
}

func (c *Choice) errLists(lists []int) error {
	return fmt.Errorf("it has %d list columns, %s. Name the matrix by adding to the input:\n  columns: %s",
		len(lists), c.describe(lists), c.flowList(nil, lists[:1]))
}

// errDoubts shows one line that settles every doubt: the shorter of the two that do.
func (c *Choice) errDoubts(d doubts, lists []int, exclude []string) error {
	cause, doubted := c.causes(d), slices.Concat(d.nested, d.packed, d.integers, d.ids)
	slices.Sort(doubted)
	doubted = slices.Compact(doubted)
	for _, i := range doubted {
		c.fates[i] = excluded
	}
	rest := lists
	if len(lists) == 0 {
		rest = c.undecided(func(matio.Column) bool { return true })
	}
	switch {
	case len(rest)+len(d.ids) == 0:
		return errors.New(cause)
	case len(rest) == 0:
		return fmt.Errorf("%s. `exclude` would leave no numbers. If the matrix really is %s, add this to the input:\n  columns: %s",
			cause, c.describe(d.ids), c.flowList(nil, d.ids))
	}
	line := "exclude: " + c.flowList(exclude, doubted)
	if len(rest) < len(exclude)+len(doubted) {
		line = "columns: " + c.flowList(nil, rest)
	}
	other := "name the matrix in `columns`"
	if sure := slices.Concat(d.nested, d.packed, d.ids); len(sure) > 0 && len(sure) < len(doubted) { // the others may well be features
		other = "`exclude` only " + c.flowList(exclude, sure) + ", which keeps the other integers"
	}
	return fmt.Errorf("%s. That leaves %s. To use no more, add this to the input; or else %s:\n  %s", cause, c.describe(rest), other, line)
}

func (c *Choice) causes(d doubts) string {
	var causes []string
	if len(d.nested) > 0 {
		causes = append(causes, obstacle(c.Column(d.nested[0])))
	}
	if len(d.nested) > 1 {
		causes = append(causes, c.describe(d.nested[1:])+" cannot be read either")
	}
	if len(d.packed) > 0 {
		causes = append(causes, c.describe(d.packed)+" may hold vectors as text or bytes, which cannot be read: save them as lists of numbers")
	}
	if len(d.integers) > 0 {
		causes = append(causes, "it mixes float columns with "+c.describe(d.integers)+", which may be ids or labels")
	} else if len(d.ids) > 0 {
		causes = append(causes, "the matrix would include "+c.describe(d.ids)+", named like an id or an index")
	}
	return strings.Join(causes, "; ")
}

func (c *Choice) errNoNumbers() error {
	omitted := c.Omissions()
	if len(omitted) == 0 {
		return errors.New("it has no columns")
	}
	return fmt.Errorf("it has no numeric column to use; left out are %s", matio.List(len(omitted), func(i int) string {
		return fmt.Sprintf("%q (%s)", omitted[i].Column, omitted[i].Reason)
	}))
}

// describe lists columns with their types.
func (c *Choice) describe(indices []int) string {
	return matio.List(len(indices), func(i int) string {
		column := c.Column(indices[i])
		return fmt.Sprintf("%q (%s)", column.Name, column.Type)
	})
}

// flowList writes words and columns as a YAML list that can be pasted into a job.
// One that is too long for that is left open, so that pasting it fails.
func (c *Choice) flowList(words []string, indices []int) string {
	const mostPasted, shown = 1000, 3
	names, end := slices.Concat(words, c.names(indices[:min(len(indices), mostPasted+1)])), "]"
	if len(names) > mostPasted {
		names, end = names[:shown], `, … (too many to show: use a pattern such as "f*")`
	}
	for i, name := range names {
		names[i] = yamlWord(name)
	}
	return "[" + strings.Join(names, ", ") + end
}

// yamlWord quotes a name unless a job reads it as that text anyway.
func yamlWord(name string) string {
	const letters = "abcdefghijklmnopqrstuvwxyz_"
	s := strings.ToLower(name)
	isIdentifier := s != "" && strings.Trim(s[:1], letters) == "" && strings.Trim(s, letters+"0123456789") == ""
	if isIdentifier && s != "null" && s != "true" && s != "false" {
		return name
	}
	return strconv.Quote(strings.ReplaceAll(name, "${", "$${"))
}
