// Package spell suggests what a misspelt word was meant to be.
package spell

import (
	"strings"

	"github.com/xrash/smetrics"
)

const (
	longestWord = 64 // comparing words takes quadratic time
	longestList = 12
)

// Fix names the choice nearest to word. If none is near it is List.
func Fix(word string, choices []string) string {
	if best := Nearest(word, choices); best != "" {
		return List([]string{best})
	}
	return List(choices)
}

// Nearest is the first choice nearest to word, or is empty if none is near.
func Nearest(word string, choices []string) string {
	// Swapping two letters, or replacing one, costs 2.
	best, least := "", min(max(2, len(word)/3), len(word)-1)+1
	for _, choice := range choices {
		if max(len(word), len(choice)) > longestWord {
			continue
		}
		if cost := smetrics.WagnerFischer(strings.ToLower(word), strings.ToLower(choice), 1, 1, 2); cost < least {
			best, least = choice, cost
		}
	}
	return best
}

// List offers the choices, or is empty if there are none or too many.
func List(choices []string) string {
	switch last := len(choices) - 1; {
	case last == 0:
		return "did you mean " + choices[0] + "?"
	case last < 0 || last > longestList:
		return ""
	default:
		return "use " + strings.Join(choices[:last], ", ") + " or " + choices[last]
	}
}

// Slip is the first choice that gives word by a slip of the fingers: another letter
// case, two neighbours swapped, or a letter doubled or left out. It is empty if none does.
func Slip(word string, choices []string) string {
	word = strings.ToLower(word)
	for _, choice := range choices {
		c := strings.ToLower(choice)
		for i := range len(c) {
			swapped := i > 0 && word == c[:i-1]+c[i:i+1]+c[i-1:i]+c[i+1:]
			if word == c || swapped || word == c[:i+1]+c[i:] || len(c) > 3 && word == c[:i]+c[i+1:] {
				return choice
			}
		}
	}
	return ""
}
