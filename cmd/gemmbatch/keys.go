package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/cmdline"
	"github.com/gemmbatch/gemmbatch/io/dialect"
)

// withKeyAdvice translates an error that tells how to pick a matrix in a job file,
// as with `key: a`, for a command that has no job file.
func withKeyAdvice(err error, advice func(key, value string) string) error {
	if err == nil {
		return nil
	}
	line := regexp.MustCompile("(?:`|\n  )(key|columns|exclude|dtype|" + strings.Join(dialect.Names(), "|") + "): ([^`\n]+)").FindStringSubmatch(err.Error())
	if line == nil {
		return err
	}
	return fmt.Errorf("%w\n  %s", err, advice(line[1], line[2]))
}

func evalKeyAdvice(key, value string) string {
	return fmt.Sprintf("for eval, write the input as 'NAME={path: FILE, %s: %s}'", key, value)
}

func infoKeyAdvice(key, _ string) string { return "for info, use the flag --" + key }

// dialectFlags has a flag for each key of a CSV input.
func dialectFlags() (flags []cli.Flag) {
	for _, key := range dialect.Keys {
		flags = append(flags, &cli.StringFlag{Name: key.Name, Usage: key.Usage})
	}
	return flags
}

func dialectOf(c *cli.Context) (d dialect.Dialect, err error) {
	for _, key := range dialect.Keys {
		if !c.IsSet(key.Name) {
			continue
		}
		if fix := key.Set(&d, c.String(key.Name)); fix != nil {
			return d, cmdline.Errorf(c, "--%s cannot be %q: %v", key.Name, c.String(key.Name), fix)
		}
	}
	return d, nil
}
