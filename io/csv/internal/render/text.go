package render

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/gemmbatch/gemmbatch/io/csv/internal/numeral"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// Text is how text is written.
type Text struct {
	Formulas table.Formulas
	// Alone is set if a row has one cell, where a space could pass for the delimiter.
	Alone bool
}

// What a byte asks of its cell.
const (
	quotes = 1 << iota
	quotesIfAlone
	checking // that it is UTF-8
)

// asks has every delimiter that a reader may guess at, and not only the file's.
var asks = func() (asks [256]uint8) {
	for _, c := range []byte("\"\r\n,;\t|") {
		asks[c] = quotes
	}
	for c := utf8.RuneSelf; c < len(asks); c++ {
		asks[c] = checking
	}
	asks[' '] = quotesIfAlone
	return asks
}()

// Append is a Func. Empty text has quotes, which tell it from null.
func (t Text) Append(dst, value []byte) ([]byte, error) { return t.append(dst, value, false) }

// AppendName quotes a name that looks like a number, so that a header is no row.
func (t Text) AppendName(dst []byte, name string) ([]byte, error) {
	_, kind := numeral.Notation{}.Either([]byte(name))
	return t.append(dst, []byte(name), kind != numeral.Word)
}

func (t Text) append(dst, value []byte, quoted bool) ([]byte, error) {
	if len(value) == 0 {
		return append(dst, `""`...), nil
	}
	var asked uint8
	for _, c := range value {
		asked |= asks[c]
	}
	if asked&checking != 0 && !utf8.Valid(value) {
		return dst, fmt.Errorf("%.40q is not UTF-8 text, so a CSV file cannot hold it: write it as .parquet or .arrow", value)
	}
	escaped := t.Formulas != table.KeepFormulas && isFormula(value)
	if escaped && t.Formulas != table.EscapeFormulas {
		return dst, fmt.Errorf("a spreadsheet would run %.40q as a formula: add to the output `formulas: escape` to put an apostrophe before such text, or `formulas: keep`", value)
	}
	// Unquoted, spaces at the ends could be trimmed, and the other two could start a comment or a file.
	if quoted = quoted || asked&quotes != 0 || t.Alone && asked&quotesIfAlone != 0 ||
		value[0] == ' ' || value[len(value)-1] == ' ' || value[0] == '#' || bytes.HasPrefix(value, []byte("\ufeff")); quoted {
		dst = append(dst, '"')
	}
	if escaped {
		dst = append(dst, '\'')
	}
	if !quoted {
		return append(dst, value...), nil
	}
	for part := range bytes.SplitAfterSeq(value, []byte{'"'}) {
		dst = append(append(dst, part...), '"')
	}
	return dst, nil
}

// isFormula also knows the spaces that a spreadsheet may skip, and the wide signs of East Asian
// ones. A number with a sign is no formula, nor are dashes alone.
func isFormula(value []byte) bool {
	if c := value[0]; c > '@' && c < utf8.RuneSelf || c-'0' <= 9 {
		return false
	} else if c == '\t' || c == '\r' {
		return true
	}
	text := bytes.TrimSpace(value)
	switch first, _ := utf8.DecodeRune(text); first {
	case '=', '@', '＝', '＠', '＋', '－':
		return true
	case '+', '-':
		_, kind := numeral.Notation{}.Either(bytes.TrimSuffix(text, []byte("%")))
		return kind == numeral.Word && len(bytes.Trim(text, "-")) > 0
	}
	return false
}
