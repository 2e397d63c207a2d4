package jobs

import (
	"strings"

	"go.yaml.in/yaml/v4"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/keys"
)

// readKeys reads the keys that say how an input's files make up its matrix.
func (l *loader) readKeys(f fields, s *matio.Selection) error {
	for _, key := range keys.All() {
		n := f[key.Name]
		if n == nil {
			continue
		}
		text, err := l.keyText(n, key)
		if err != nil {
			return err
		}
		if fix, err := key.Set(s, text, func(name string) bool { return f[name] != nil }); err != nil {
			return l.doc.at(n).fault(fix, "%w", err)
		}
	}
	return nil
}

func (l *loader) keyText(n *yaml.Node, key keys.Key) (string, error) {
	if !key.List {
		return l.word(n, key.Name)
	}
	items, err := l.doc.items(n, key.Name)
	words := make([]string, len(items))
	for i := 0; err == nil && i < len(items); i++ {
		words[i], err = l.word(items[i], key.Name)
	}
	return strings.Join(words, ", "), err
}
