package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// MostRuns bounds the runs of one job file.
const MostRuns = 100_000

var errTooManyRuns = fmt.Errorf("a job may have at most %s runs in one command", humanize.Comma(MostRuns))

// Series is the values that --each gives a variable, one for each run.
type Series struct {
	Name   string
	Values []string
}

// AddEach takes one use of --each: a value, or a range of dates or integers such as 1..9.
// A value that the variable already has is left out.
func (o *Overrides) AddEach(name, text string) error {
	values, err := o.valuesOf(text)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(o.Each, func(s Series) bool { return s.Name == name })
	if i < 0 {
		i, o.Each = len(o.Each), append(o.Each, Series{Name: name})
	}
	s := &o.Each[i]
	if len(values) == 1 && slices.Contains(s.Values, values[0]) {
		return nil
	} else if len(values) > 1 && s.Values != nil {
		earlier := slices.Sorted(slices.Values(s.Values))
		values = slices.DeleteFunc(values, func(value string) bool {
			_, found := slices.BinarySearch(earlier, value)
			return found
		})
	}
	s.Values = append(s.Values, values...)
	runs := 1
	for _, s := range o.Each {
		if runs *= len(s.Values); runs > MostRuns {
			return errTooManyRuns
		}
	}
	return nil
}

func (o *Overrides) valuesOf(text string) ([]string, error) {
	ends := strings.Split(text, "..")
	for i, end := range ends {
		if ends[i] = strings.TrimSpace(end); ends[i] == today || ends[i] == yesterday {
			ends[i] = o.date(ends[i])
		}
	}
	if len(ends) == 1 || strings.Contains(text, "/..") || strings.Contains(text, "../") || text == ".." || isWord(ends[0]) {
		return []string{text}, nil
	}
	if len(ends) == 2 && strings.Count(strings.TrimPrefix(ends[0], "-"), "-") == 2 {
		return dateRange(ends[0], ends[1])
	}
	first, isFirst := new(big.Int).SetString(ends[0], 10)
	last, isLast := new(big.Int).SetString(ends[1], 10)
	if !isFirst || !isLast || len(ends) > 2 {
		return nil, errNoRange
	}
	width := 0
	for _, end := range ends {
		if digits := strings.TrimPrefix(end, "-"); len(digits) > 1 && digits[0] == '0' {
			width = max(width, len(end))
		}
	}
	steps := last.Sub(last, first)
	if !steps.IsInt64() {
		steps.SetInt64(int64(steps.Sign()) * MostRuns)
	}
	return count(steps.Int64(), func(i int64) string { return fmt.Sprintf("%0*d", width, new(big.Int).Add(first, big.NewInt(i))) })
}

var errNoRange = errors.New("a range is two integers or two dates, as in 1..12, 001..100 or 2027-01-01..yesterday")

// isWord reports whether text cannot be a slip for an end of a range.
func isWord(text string) bool { return strings.Trim(text, "0123456789+-./") != "" }

func dateRange(from, to string) ([]string, error) {
	first, badFirst := time.Parse(time.DateOnly, from)
	last, badLast := time.Parse(time.DateOnly, to)
	if bad, ok := errors.AsType[*time.ParseError](cmp.Or(badFirst, badLast)); ok {
		return nil, fmt.Errorf("%q is not a date such as 2027-01-31", bad.Value)
	}
	const day = 24 * 60 * 60
	return count((last.Unix()-first.Unix())/day, func(i int64) string { return first.AddDate(0, 0, int(i)).Format(time.DateOnly) })
}

// count lists a range whose last value is that many steps after its first.
func count(steps int64, value func(step int64) string) (values []string, _ error) {
	switch {
	case steps < 0:
		return nil, errors.New("the range ends before it starts")
	case steps >= MostRuns:
		return nil, errTooManyRuns
	}
	for i := range steps + 1 {
		values = append(values, value(i))
	}
	return values, nil
}
