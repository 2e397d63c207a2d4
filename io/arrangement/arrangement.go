// Package arrangement reads the keys that say how an input's elements make up its matrix,
// for job files and for flags alike.
package arrangement

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/descr"
)

// Key is a key of an input.
type Key struct {
	Name  string
	Usage string // for a flag
	needs string // another key, without which it means nothing
	fix   string // says what it takes
	set   func(s *matio.Selection, text string) (ok bool)
}

// Keys lists them all.
var Keys = [...]Key{
	{Name: "shape", Usage: "read each file's elements as `ROWS,COLS`; one may be -1", set: setShape,
		fix: "give one or two positive lengths, as in [-1, 784]; one may be -1, to fit the file"},
	{Name: "axis", Usage: "join shards side by side if `AXIS` is 1", set: setAxis,
		fix: "use 0 to put shards one below the other, or 1 for side by side"},
	{Name: "raw", Usage: "read bare elements of `TYPE`, such as float32 or '>f4'", set: setRaw, needs: "shape",
		fix: `name a real type as NumPy does, such as float32, uint8 or ">f4"`},
	{Name: "offset", Usage: "skip `BYTES` at the start of a raw file", set: setOffset, needs: "raw",
		fix: "give the number of bytes before the first element"},
	{Name: "order", Usage: "a raw file's `ORDER` is C (by rows) or F", set: setOrder, needs: "raw",
		fix: "use C or F"},
}

// Names lists the keys' names.
func Names() (names []string) {
	for _, key := range Keys {
		names = append(names, key.Name)
	}
	return names
}

// Set gives the key its value in s, with commas between the items of a list. If it cannot,
// it also says how to fix that. given reports whether the input has another key.
func (k Key) Set(s *matio.Selection, text string, given func(name string) bool) (fix string, err error) {
	switch {
	case !k.set(s, text):
		return k.fix, fmt.Errorf("%s cannot be %.60q", k.Name, text)
	case k.needs != "" && !given(k.needs):
		needed := Keys[slices.IndexFunc(Keys[:], func(other Key) bool { return other.Name == k.needs })]
		return needed.fix, errors.New(k.Name + " needs " + k.needs + " beside it")
	}
	return "", nil
}

func setShape(s *matio.Selection, text string) bool {
	s.Shape = nil
	for word := range strings.SplitSeq(strings.TrimSuffix(strings.Trim(text, "[]() "), ","), ",") {
		length, err := strconv.Atoi(strings.TrimSpace(word))
		if err != nil || length < 1 && (length != matio.Free || slices.Contains(s.Shape, matio.Free)) {
			return false
		}
		s.Shape = append(s.Shape, length)
	}
	return len(s.Shape) <= 2
}

func setAxis(s *matio.Selection, text string) bool {
	s.SideBySide = text == "1"
	return s.SideBySide || text == "0"
}

func setRaw(s *matio.Selection, text string) bool {
	var err error
	s.Raw.DType, s.Raw.BigEndian, err = descr.Parse(text, false)
	return err == nil
}

func setOffset(s *matio.Selection, text string) bool {
	var err error
	s.Raw.Offset, err = strconv.ParseInt(text, 10, 64)
	return err == nil && s.Raw.Offset >= 0
}

func setOrder(s *matio.Selection, text string) bool {
	s.Raw.Order = matrix.RowMajor.Turned(strings.EqualFold(text, matrix.ColMajor.String()))
	return strings.EqualFold(text, s.Raw.Order.String())
}
