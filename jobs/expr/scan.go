package expr

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// token is a name, a number or a symbol. Its text is empty at the end.
type token struct {
	text   string
	offset int
}

// IsName reports whether text is an identifier.
func IsName(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return (first == '_' || unicode.IsLetter(first)) && wordLength(text) == len(text)
}

func isNumber(text string) bool {
	text = strings.TrimPrefix(text, ".")
	return text != "" && '0' <= text[0] && text[0] <= '9'
}

// LeadingWord is the letters, digits and underscores that text starts with.
func LeadingWord(text string) string { return text[:wordLength(text)] }

func wordLength(text string) int {
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool {
		return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
	}))
}

// numberLength takes in any letters that touch the number, so that 2x is one bad token.
func numberLength(text string) int {
	n := wordLength(text)
	if strings.HasPrefix(text[n:], ".") {
		n += 1 + wordLength(text[n+1:])
	}
	if rest := text[n:]; text[n-1]|0x20 == 'e' && rest != "" && (rest[0] == '+' || rest[0] == '-') {
		n += 1 + wordLength(rest[1:])
	}
	return n
}

// pairs is the symbols of two characters. The last few are from other notations.
var pairs = []string{"**", "<=", ">=", "==", "!=", "//", ".*", "&&", "||", "<>", "~="}

// scan returns the first token at or after offset.
func scan(text string, offset int) token {
	rest := strings.TrimLeftFunc(text[offset:], unicode.IsSpace)
	n := wordLength(rest)
	switch {
	case isNumber(rest):
		n = numberLength(rest)
	case n > 0:
	case strings.HasPrefix(rest, "..."), strings.HasPrefix(rest, "%*%"):
		n = 3
	case len(rest) > 1 && slices.Contains(pairs, rest[:2]):
		n = 2
	default:
		_, n = utf8.DecodeRuneInString(rest)
	}
	return token{text: rest[:n], offset: len(text) - len(rest)}
}

// CountTokens counts names, numbers and symbols. Parse makes at most one node for each.
func CountTokens(text string) int {
	count := 0
	for t := scan(text, 0); t.text != ""; t = scan(text, t.offset+len(t.text)) {
		count++
	}
	return count
}

// symbolFix says what to write for a symbol from another notation.
func symbolFix(symbol string) string {
	switch symbol {
	case "^":
		return "write ** for a power of each element, or A.T for a transpose"
	case "&&", "and":
		return "write (A) & (B)"
	case "||", "or":
		return "write (A) | (B)"
	case "!":
		return "write ~ for not"
	case "<>", "~=", "≠":
		return "write !="
	case "//":
		return "divide with /"
	case "'", "’":
		return `a transpose is written A.T, and a column X["name"]`
	case `"`:
		return `text names one column, as in X["name"], or is an item of a list, as in ["a", "b"]; it cannot be compared`
	case "%*%", ".*", "×", "·", "⋅":
		return "write @ for a matrix product, or * to multiply element by element"
	case "−", "–", "—":
		return "write the minus sign as a plain -"
	case "“", "”", "‘":
		return `quote with plain " marks`
	case ";":
		return "remove it"
	case "=":
		return "write only the right-hand side of the assignment"
	case "#":
		return "put the comment outside the expression"
	case "$", "{":
		return "a variable is written ${name}"
	case "...":
		return "write : for a whole dimension"
	case ",":
		return "an expression has one value, and a decimal point is written as ."
	}
	return ""
}
