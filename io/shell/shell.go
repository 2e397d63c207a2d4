// Package shell writes commands for people to paste.
package shell

import (
	"slices"
	"strings"
)

// Quote writes a command as a shell would read it.
func Quote(words []string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=+%@:,./"
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.Trim(word, plain) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Python is a line of its own for a message, which runs a script on a file. The script knows
// the file as path, and has imported the modules.
func Python(modules, script, path string) string {
	return "\n  " + Quote([]string{"python3", "-c", "import sys, " + modules + "; path = sys.argv[1]; " + script, path})
}
