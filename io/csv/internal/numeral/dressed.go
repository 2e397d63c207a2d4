package numeral

import (
	"strings"
	"unicode"
)

// Dressed reports whether a Word is a number with something about it, such as "12%",
// "$1,200", "(0.5)", "<0.01", "3 kg" or "EUR 1.50". "S12", "12B" and "Room 12" are not.
func (n Notation) Dressed(cell []byte) bool {
	const longest, longestUnit = 40, 4
	if len(cell) > longest {
		return false
	}
	text := string(cell)
	// Python prints some numbers as calls, such as np.float64(1.5).
	if name, inside, found := strings.Cut(text, "("); found && strings.HasSuffix(inside, ")") && !strings.Contains(name, " ") && strings.Contains(inside, ".") {
		text = inside
	}
	// A sparse file has 7:0.5 for a column and its value.
	if column, value, found := strings.Cut(text, ":"); found && strings.Trim(column, "0123456789") == "" && strings.Contains(value, ".") {
		text = value
	}
	text = strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Sc, r) || strings.ContainsRune("%‰°\ufffd()[]<>≤≥~≈*+-–='\"", r)
	})
	start := strings.IndexFunc(text, unicode.IsDigit)
	if start < 0 {
		return false
	}
	rest := strings.TrimRightFunc(text, func(r rune) bool { return !unicode.IsDigit(r) })
	before, after := text[:start], text[len(rest):]
	// Digits of other scripts count too.
	core := strings.Map(func(r rune) rune {
		switch {
		case r == '．':
			return '.'
		case r > unicode.MaxASCII && unicode.IsDigit(r):
			return '1'
		}
		return r
	}, rest[start:])
	fractional := strings.ContainsAny(core, ".,")
	switch _, kind := n.Either([]byte(core)); {
	case !kind.Number() || len([]rune(before+after)) > 1+longestUnit:
		return false
	case before == "":
		return after == "" || fractional || strings.TrimLeftFunc(after, unicode.IsSpace) != after
	default:
		return after == "" && fractional && (strings.HasSuffix(before, " ") || strings.HasSuffix(before, "$"))
	}
}
