package shards

import (
	"cmp"
	"strings"
)

// compareNatural orders paths folder by folder, with stretches of digits as numbers.
func compareNatural(a, b string) int {
	x, y := a, b
	for x != "" && y != "" {
		var order int
		if isDigit(x[0]) && isDigit(y[0]) {
			var m, n string
			m, x = cutNumber(x)
			n, y = cutNumber(y)
			order = cmp.Or(cmp.Compare(len(m), len(n)), strings.Compare(m, n))
		} else {
			order = cmp.Compare(rank(x[0]), rank(y[0]))
			x, y = x[1:], y[1:]
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(a, b))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// rank puts the end of a folder's name before any longer name.
func rank(c byte) byte {
	if c == '/' {
		return 0
	}
	return c
}

// cutNumber splits off the leading digits, less their leading zeros.
func cutNumber(s string) (digits, rest string) {
	end := 0
	for end < len(s) && isDigit(s[end]) {
		end++
	}
	start := 0
	for start < end && s[start] == '0' {
		start++
	}
	return s[start:end], s[end:]
}
