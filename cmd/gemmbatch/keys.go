package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/cmdline"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/keys"
)

// setting is a key of an input, with its value.
type setting struct{ key, value string }

// withKeyAdvice translates an error that tells how to pick a matrix in a job file,
// as with `key: a` or with lines to add, for a command that has no job file.
func withKeyAdvice(err error, advice func([]setting) string) error {
	if err == nil {
		return nil
	}
	names := slices.Concat([]string{"key", "columns", "exclude", "dtype"}, keys.Names())
	var settings []setting
	for _, line := range regexp.MustCompile("(`|\n  )("+strings.Join(names, "|")+"): ([^`\n]+)").FindAllStringSubmatch(err.Error(), -1) {
		// Lines to add belong together. What is quoted within a sentence is one choice among others.
		quoted := line[1] == "`"
		if len(settings) == 0 || !quoted {
			settings = append(settings, setting{line[2], line[3]})
		}
		if quoted && len(settings) == 1 {
			break
		}
	}
	if settings == nil {
		return err
	}
	return fmt.Errorf("%w\n  %s", err, advice(settings))
}

func evalKeyAdvice(settings []setting) string {
	pairs := make([]string, len(settings))
	for i, s := range settings {
		pairs[i] = s.key + ": " + s.value
	}
	return "for eval, write the input as 'NAME={path: FILE, " + strings.Join(pairs, ", ") + "}'"
}

func infoKeyAdvice(settings []setting) string {
	flags := make([]string, len(settings))
	for i, s := range settings {
		flags[i] = "--" + s.key
	}
	return "for info, use the flag " + strings.Join(flags, " with ")
}

func keyFlags() (flags []cli.Flag) {
	for _, key := range keys.All() {
		flags = append(flags, &cli.StringFlag{Name: key.Name, Usage: key.Usage})
	}
	return flags
}

// setKeys applies the flags of keyFlags.
func setKeys(c *cli.Context, s *matio.Selection) error {
	for _, key := range keys.All() {
		if !c.IsSet(key.Name) {
			continue
		}
		if fix, err := key.Set(s, c.String(key.Name), c.IsSet); err != nil {
			return cmdline.Errorf(c, "--%v: %s", err, fix)
		}
	}
	return nil
}
