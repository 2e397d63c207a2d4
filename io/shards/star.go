package shards

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Star is a path with one wildcard, which stands for part of one name: its stem. All else is taken as written.
type Star struct {
	Folder         string // absolute
	prefix, suffix string
	// below is empty, or the rest of the path from the slash after the name.
	below string
}

// NewStar takes what comes before and after the wildcard. A relative path starts at base.
func NewStar(base, before, after string) Star {
	var s Star
	if s.Folder, s.prefix = filepath.Split(before); filepath.IsAbs(before) {
		base = ""
	}
	s.Folder, s.suffix = filepath.Join(base, s.Folder), after
	if slash := strings.IndexByte(after, '/'); slash >= 0 {
		s.suffix, s.below = after[:slash], filepath.Clean(after[slash:])
	}
	return s
}

func (s Star) String() string { return filepath.Join(s.Folder, s.prefix+"*"+s.suffix) + s.below }

func (s Star) stem(name string) (string, bool) {
	rest, starts := strings.CutPrefix(name, s.prefix)
	stem, ends := strings.CutSuffix(rest, s.suffix)
	return stem, starts && ends && isVisible(s.prefix, name)
}

// StemOf is the stem that a file at that clean path would give, if any.
func (s Star) StemOf(path string) (string, bool) {
	rest, inFolder := strings.CutPrefix(path, strings.TrimSuffix(s.Folder, "/"))
	if !inFolder || !strings.HasPrefix(rest, "/") {
		return "", false
	}
	name, further, _ := strings.Cut(rest[1:], "/")
	stem, ok := s.stem(name)
	switch s.below {
	case "":
		return stem, ok
	case "/":
		return stem, ok && further != ""
	}
	return stem, ok && strings.HasPrefix("/"+further+"/", s.below+"/")
}

// Stems lists those of the files and folders that there are, and more, in natural order. It
// stops once it has found more than most. Finding nothing is an error that wraps fs.ErrNotExist.
func (s Star) Stems(most int, more []string) ([]string, error) {
	var stems []string
	err := eachEntry(s.Folder, func(entry fs.DirEntry) error {
		stem, ok := s.stem(entry.Name())
		if ok && s.below != "" {
			path := filepath.Join(s.Folder, entry.Name())
			_, err := os.Lstat(path + s.below)
			if ok = err == nil; unlessAbsent(err) != nil {
				return err
			}
		}
		if ok {
			stems = append(stems, stem)
		}
		if len(stems) > most {
			return io.EOF
		}
		return nil
	})
	if err := unlessAbsent(err); err != nil {
		return nil, err
	}
	if stems = append(stems, more...); stems == nil {
		return nil, absence("no file matches " + s.String())
	}
	slices.SortFunc(stems, compareNatural)
	return slices.Compact(stems), nil
}

// Escape makes text into a pattern that matches only that text. It is a pattern even if the
// text has no wildcard but has a backslash, so that it may stand beside one.
func Escape(text string) string {
	if !strings.ContainsAny(text, `*?[\`) {
		return text
	}
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", `\`, `[\\]`).Replace(text)
}
