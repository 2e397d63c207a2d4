// Package line cuts delimited text into lines, and lines into cells. A line goes on
// past the line breaks that are inside quotes.
package line

import (
	"bytes"
	"iter"
	"slices"
)

// Spaces is the delimiter that stands for any run of spaces and tabs. With it, a quote
// that its own line does not close is an ordinary character, as in lists of word vectors.
const Spaces = ' '

// Syntax is how a text is cut.
type Syntax struct {
	Delimiter byte
	// Break is \n, or \r in a file that has none.
	Break byte
	// Comments is set if lines that satisfy IsComment are to be passed over.
	Comments bool
}

// IsComment is true of "# text", "##text" and "#", but not of "#N/A" or "#ff0000".
func IsComment(text []byte) bool {
	return len(text) > 0 && text[0] == '#' && (len(text) == 1 || text[1] == ' ' || text[1] == '#')
}

// Cell is a cell's text, without the quotes around it. Those inside are still doubled.
type Cell struct {
	Text   []byte
	Quoted bool
}

// Append appends what the cell stands for.
func (c Cell) Append(dst []byte) []byte {
	text := c.Text
	for c.Quoted {
		quote := bytes.IndexByte(text, '"')
		if quote < 0 {
			break
		}
		dst, text = append(dst, text[:quote+1]...), text[quote+2:]
	}
	return append(dst, text...)
}

// Blank reports whether the cell has nothing but spaces.
func (c Cell) Blank() bool { return len(bytes.TrimSpace(c.Text)) == 0 }

// Cell is the cell that starts at that offset, and the offset of the next. After the last
// cell that is beyond the length of the text.
func (s Syntax) Cell(text []byte, at int) (_ Cell, next int) {
	if s.Delimiter == Spaces {
		return word(text, at)
	}
	open, from := pastSpaces(text, at), at
	if open < len(text) && text[open] == '"' {
		if closed := closing(text, open); closed >= 0 {
			if from = pastSpaces(text, closed+1); from == len(text) || text[from] == s.Delimiter {
				return Cell{text[open+1 : closed], true}, from + 1
			}
		}
	}
	end := len(text)
	if n := bytes.IndexByte(text[from:], s.Delimiter); n >= 0 {
		end = from + n
	}
	return Cell{Text: text[at:end]}, end + 1
}

func word(text []byte, at int) (_ Cell, next int) {
	for at < len(text) && isBlank(text[at]) {
		at++
	}
	if at < len(text) && text[at] == '"' {
		if closed := closing(text, at); closed >= 0 && (closed+1 == len(text) || isBlank(text[closed+1])) {
			return Cell{text[at+1 : closed], true}, closed + 2
		}
	}
	end := at
	for end < len(text) && !isBlank(text[end]) {
		end++
	}
	return Cell{Text: text[at:end]}, end + 1
}

// Cells yields the cells of a line, with their indices.
func (s Syntax) Cells(text []byte) iter.Seq2[int, Cell] {
	return func(yield func(int, Cell) bool) {
		for i, at := 0, 0; at <= len(text); i++ {
			var cell Cell
			if cell, at = s.Cell(text, at); !yield(i, cell) {
				return
			}
		}
	}
}

// Count is the number of cells from that offset on.
func (s Syntax) Count(text []byte, at int) (cells int) {
	if at <= len(text) && s.Delimiter != Spaces && bytes.IndexByte(text[at:], '"') < 0 {
		return bytes.Count(text[at:], []byte{s.Delimiter}) + 1
	}
	for ; at <= len(text); cells++ {
		_, at = s.Cell(text, at)
	}
	return cells
}

// Trailing counts the delimiters that end a line, and reports whether it has nothing else.
func (s Syntax) Trailing(text []byte) (delimiters int, only bool) {
	const endOfFile = 0x1a // as DOS programs mark it
	for _, c := range slices.Backward(text) {
		if c == s.Delimiter {
			delimiters++
		} else if !isBlank(c) && c != endOfFile {
			return delimiters, false
		}
	}
	return delimiters, true
}

// closing is the offset of the quote that closes the one at open, or -1.
func closing(text []byte, open int) int {
	for at := open + 1; ; at += 2 {
		n := bytes.IndexByte(text[at:], '"')
		if n < 0 {
			return -1
		}
		if at += n; at+1 == len(text) || text[at+1] != '"' {
			return at
		}
	}
}

func pastSpaces(text []byte, at int) int {
	for at < len(text) && text[at] == ' ' {
		at++
	}
	return at
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }
