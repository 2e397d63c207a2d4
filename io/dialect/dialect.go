// Package dialect has the keys with which an input settles how its CSV files are read.
package dialect

import (
	"errors"
	"strconv"
	"strings"
)

// Dialect is what an input says. A field that is zero is found from the file.
type Dialect struct {
	// Delimiter is a space for any run of spaces and tabs.
	Delimiter, Decimal byte
	Header             Answer
	// Skip is the lines that are dropped from the top, and Footer the rows from the bottom.
	Skip, Footer int
	FooterGiven  bool
	// KeepEmpty says whether a row with nothing in its cells is a row of NaN.
	KeepEmpty Answer
	// NA is one more word for a missing number.
	NA string
}

// Answer is yes, no or neither.
type Answer uint8

// The answers.
const (
	Unsaid Answer = iota
	Yes
	No
)

// Key is a key of an input in a job, and a flag of info.
type Key struct {
	Name, Usage string
	// Set fails with what the value should have been.
	Set func(d *Dialect, value string) error
}

// Keys lists them all.
var Keys = []Key{
	{"delimiter", "`MARK` separates a CSV file's cells: one character, tab or space", setDelimiter},
	{"decimal", "`MARK` comes before a fraction in a CSV file: . or ,", setDecimal},
	{"header", "`BOOL` says whether a CSV file's first row is names", func(d *Dialect, value string) error {
		return d.Header.set(value, "true", "false")
	}},
	{"skip", "drop the first `N` lines of a CSV file", func(d *Dialect, value string) error { return setCount(&d.Skip, value) }},
	{"footer", "drop the last `N` rows of a CSV file", func(d *Dialect, value string) error {
		d.FooterGiven = true
		return setCount(&d.Footer, value)
	}},
	{"empty_rows", "`WHAT` to do with a CSV file's rows of empty cells: keep or drop", func(d *Dialect, value string) error {
		return d.KeepEmpty.set(value, "keep", "drop")
	}},
	{"na", "`WORD` stands for a missing number in a CSV file", setNA},
}

// Names has the name of each of Keys.
func Names() (names []string) {
	for _, key := range Keys {
		names = append(names, key.Name)
	}
	return names
}

func setDelimiter(d *Dialect, value string) error {
	switch strings.ToLower(value) {
	case "tab", `\t`:
		value = "\t"
	case "space":
		value = " "
	}
	if len(value) != 1 || !strings.ContainsAny(value, ",;\t |:~^/@&!*\x01\x1f") {
		return errors.New(`write tab, space, or one mark in quotes, such as ";"`)
	}
	d.Delimiter = value[0]
	return nil
}

func setDecimal(d *Dialect, value string) error {
	if value != "." && value != "," {
		return errors.New(`write "." or ",", with the quotes`)
	}
	d.Decimal = value[0]
	return nil
}

func (a *Answer) set(value, yes, no string) error {
	switch strings.ToLower(value) {
	case yes:
		*a = Yes
	case no:
		*a = No
	default:
		return errors.New("write " + yes + " or " + no)
	}
	return nil
}

func setCount(count *int, value string) error {
	n, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return errors.New("write a whole number, 0 or more")
	}
	*count = int(n)
	return nil
}

func setNA(d *Dialect, value string) error {
	if _, err := strconv.ParseFloat(strings.Replace(value, ",", ".", 1), 64); err == nil {
		return errors.New("a number that stands for a missing one goes in `missing`")
	}
	d.NA = strings.TrimSpace(value)
	return nil
}
