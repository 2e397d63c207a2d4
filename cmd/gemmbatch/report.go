package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/cmdline"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

// A --report whose value was forgotten takes the next argument for its file.
var notReports = []string{".yaml", ".yml", ".npy", ".npz", ".arrow", ".feather", ".parquet", ".csv", ".tsv", ".safetensors"}

// reporter tells how each job ended: in --report, and to whoever is watching.
type reporter struct {
	lines   io.Writer
	summary bool
	// warns is set if NaN and Inf in an output are worth a line.
	warns bool
}

// withReporter opens --report before any work, and closes it after.
func withReporter(c *cli.Context, work func(reporter) error) error {
	r := reporter{lines: io.Discard, warns: !c.Bool("quiet"), summary: attended(c) || c.Bool("verbose") && !c.Bool("quiet")}
	path := c.String("report")
	switch {
	case path == "":
		return work(r)
	case path == "-", path == "/dev/stdout": // opening it anew would empty a log that it is appended to
		r.lines = aboveBar{c.App.Writer}
		return work(r)
	case slices.Contains(notReports, strings.ToLower(filepath.Ext(path))) || slices.Contains(c.Args().Slice(), path):
		return cmdline.Errorf(c, "--report would overwrite %s: give it a file of its own, such as report.json", path)
	}
	file, err := createReport(path)
	if err != nil {
		return refused(fmt.Errorf("cannot write the report: %w", err))
	}
	r.lines = file
	return errors.Join(work(r), file.Close())
}

func createReport(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	// Appending keeps lines whole when two runs overlap.
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o666)
}

// record reports a job that ended with err, and returns all that went wrong.
func (r reporter) record(report runner.Report, err error) error {
	if err == nil && r.summary {
		printSummary(stderr, report)
	}
	for _, output := range report.Outputs {
		if r.warns {
			warnOfNonFinite(output.Path, output.Text())
		}
	}
	if r.lines == io.Discard {
		return err
	}
	if failure := printJSON(r.lines, report); failure != nil {
		return errors.Join(err, fmt.Errorf("cannot write the report: %w", failure))
	}
	return err
}

// warnOfNonFinite says nothing if the counts are empty. A result that is printed has no path.
func warnOfNonFinite(path, counts string) {
	name := "the result"
	if path != "" {
		name = pathText(path)
	}
	if counts != "" {
		fmt.Fprintln(stderr, "gemmbatch: warning:", name, "holds", counts)
	}
}
