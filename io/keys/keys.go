// Package keys reads the keys that say how an input's files make up its matrix, for job
// files and for flags alike.
package keys

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/descr"
	"github.com/gemmbatch/gemmbatch/io/dialect"
)

// Key is a key of an input.
type Key struct {
	Name  string
	Usage string // for a flag
	// List is set if the value may have several items, which Set takes with commas between them.
	List  bool
	needs *Key // without which it means nothing
	// set returns what the key takes, unless it takes this text.
	set func(s *matio.Selection, text string) (fix string)
}

// All lists the keys.
func All() []Key {
	shape := Key{Name: "shape", Usage: "read each file's elements as `ROWS,COLS`; one may be -1", List: true, set: setShape}
	raw := Key{Name: "raw", Usage: "read bare elements of `TYPE`, such as float32 or '>f4'", needs: &shape, set: setRaw}
	all := []Key{
		shape,
		{Name: "axis", Usage: "join shards side by side if `AXIS` is 1", set: setAxis},
		raw,
		{Name: "offset", Usage: "skip `BYTES` at the start of a raw file", needs: &raw, set: setOffset},
		{Name: "order", Usage: "a raw file's `ORDER` is C (by rows) or F", needs: &raw, set: setOrder},
	}
	for _, key := range dialect.Keys {
		all = append(all, Key{Name: key.Name, Usage: key.Usage, set: func(s *matio.Selection, text string) string {
			if fix := key.Set(&s.Dialect, text); fix != nil {
				return fix.Error()
			}
			return ""
		}})
	}
	return all
}

// Names lists the keys' names.
func Names() (names []string) {
	for _, key := range All() {
		names = append(names, key.Name)
	}
	return names
}

// Set gives the key its value in s. If it cannot, it also says how to fix that. given reports
// whether the input has another key.
func (k Key) Set(s *matio.Selection, text string, given func(name string) bool) (fix string, err error) {
	if fix := k.set(s, text); fix != "" {
		return fix, fmt.Errorf("%s cannot be %.60q", k.Name, text)
	}
	if k.needs != nil && !given(k.needs.Name) {
		return k.needs.set(new(matio.Selection), ""), fmt.Errorf("%s needs %s beside it", k.Name, k.needs.Name)
	}
	return "", nil
}

func unless(ok bool, fix string) string {
	if ok {
		return ""
	}
	return fix
}

func setShape(s *matio.Selection, text string) string {
	const fix = "give one or two positive lengths, as in [-1, 784]; one may be -1, to fit the file"
	s.Shape = nil
	for word := range strings.SplitSeq(strings.TrimSuffix(strings.Trim(text, "[]() "), ","), ",") {
		length, err := strconv.Atoi(strings.TrimSpace(word))
		if err != nil || length < 1 && (length != matio.Free || slices.Contains(s.Shape, matio.Free)) {
			return fix
		}
		s.Shape = append(s.Shape, length)
	}
	return unless(len(s.Shape) <= 2, fix)
}

func setAxis(s *matio.Selection, text string) string {
	s.SideBySide = text == "1"
	return unless(s.SideBySide || text == "0", "use 0 to put shards one below the other, or 1 for side by side")
}

func setRaw(s *matio.Selection, text string) string {
	var err error
	s.Raw.DType, s.Raw.BigEndian, err = descr.Parse(text, false)
	return unless(err == nil, `name a real type as NumPy does, such as float32, uint8 or ">f4"`)
}

func setOffset(s *matio.Selection, text string) string {
	var err error
	s.Raw.Offset, err = strconv.ParseInt(text, 10, 64)
	return unless(err == nil && s.Raw.Offset >= 0, "give the number of bytes before the first element")
}

func setOrder(s *matio.Selection, text string) string {
	s.Raw.Order = matrix.RowMajor.Turned(strings.EqualFold(text, matrix.ColMajor.String()))
	return unless(strings.EqualFold(text, s.Raw.Order.String()), "use C or F")
}
