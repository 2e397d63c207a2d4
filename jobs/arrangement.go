package jobs

import (
	"strings"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrangement"
)

// readArrangement reads the keys that say how an input's elements make up its matrix.
func (l *loader) readArrangement(f fields, s *matio.Selection) error {
	for _, key := range arrangement.Keys {
		n := f[key.Name]
		if n == nil {
			continue
		}
		var words []string
		err := l.eachWord(n, key.Name, func(word string, _ Position) error {
			words = append(words, word)
			return nil
		})
		if err != nil {
			return err
		}
		if fix, err := key.Set(s, strings.Join(words, ", "), func(name string) bool { return f[name] != nil }); err != nil {
			return l.doc.at(n).fault(fix, "%w", err)
		}
	}
	return nil
}
