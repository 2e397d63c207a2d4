package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/cmdline"
	"github.com/gemmbatch/gemmbatch/io/spell"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/pipeline/batch"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

const loadingHeap = 32 << 20

// loadRuns reads job files, and puts their runs in order.
func loadRuns(c *cli.Context, paths []string) ([]*batch.Entry, error) {
	if len(paths) == 0 {
		return nil, cmdline.Errorf(c, "%s needs a job file", c.Command.Name)
	}
	given, err := overrides(c)
	if err != nil {
		return nil, err
	}
	// A job's own limit is not known yet, so garbage must stay within the least there is.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(loadingHeap))
	given.SharedVars = len(paths) > 1
	sources := make([]*batch.Source, len(paths))
	for i, path := range paths {
		if sources[i] = batch.Read(path, given); errors.Is(sources[i].Err, fs.ErrNotExist) && isSetting(path) {
			// Otherwise the jobs before it would run with their default values.
			flag := map[bool]string{false: "--set", true: "--each"}[c.IsSet("each")]
			return nil, &jobs.Error{Err: fmt.Errorf("there is no job file %s", path), Fix: fmt.Sprintf("to set a variable, write %s %s", flag, path)}
		}
	}
	if err := checkVars(sources, given); err != nil {
		return nil, err
	}
	return batch.Order(sources)
}

// inSeries readies the runner for the entries, until end is called.
func inSeries(r *runner.Runner, entries []*batch.Entry) (end func()) {
	if len(entries) == 1 {
		return func() {}
	}
	return r.Series(batch.Bytes(entries))
}

// hasEach reports whether any of the entries is one of a job's many runs.
func hasEach(entries []*batch.Entry) bool {
	return slices.ContainsFunc(entries, func(e *batch.Entry) bool { return e.Settings != nil })
}

// forEachRun is forEach, and names the run in an error.
func forEachRun(ctx context.Context, entries []*batch.Entry, keepGoing bool, do func(*batch.Entry) error) error {
	noun := map[bool]string{false: "jobs", true: "runs"}[hasEach(entries)]
	return forEach(ctx, entries, noun, keepGoing, func(e *batch.Entry) error { return inRun(e.File, e.Settings, do(e)) })
}

func isSetting(word string) bool {
	name, _, found := strings.Cut(word, "=")
	return found && expr.IsName(name)
}

// checkVars refuses a --set or an --each that none of several jobs knows.
func checkVars(sources []*batch.Source, given jobs.Overrides) error {
	if !given.SharedVars {
		return nil
	}
	var known []string
	for _, source := range sources {
		if source.Err != nil {
			return nil
		}
		known = append(known, source.Template.Vars()...)
	}
	slices.Sort(known)
	known = slices.Compact(known)
	flags := map[string]string{}
	for name := range given.Vars {
		flags[name] = "--set"
	}
	for _, series := range given.Each {
		flags[series.Name] = "--each"
	}
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if !slices.Contains(known, name) {
			return &jobs.Error{Err: fmt.Errorf("%s %s: none of the jobs has that variable", flags[name], name), Fix: spell.Fix(name, known)}
		}
	}
	return nil
}

// inRun is inJob for one of a job's runs.
func inRun(path string, settings jobs.Settings, err error) error {
	if err = inJob(path, err); err == nil || settings == nil {
		return err
	}
	return fmt.Errorf("%s: %w", settings, err)
}

// inJob names the job in an error that does not do so itself.
func inJob(path string, err error) error {
	if located, ok := errors.AsType[*jobs.Error](err); err == nil || ok && located.File != "" {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// batchError counts failures that have been printed. One of them sets the exit code.
type batchError struct {
	failed, total int
	noun          string
	decisive      error
}

func (e batchError) Error() string {
	return fmt.Sprintf("%d of %d %s failed", e.failed, e.total, e.noun)
}

func (e batchError) Unwrap() error { return e.decisive }

// forEach does each item in order. Unless it is to keep going, the first failure ends it.
func forEach[T any](ctx context.Context, items []T, noun string, keepGoing bool, do func(T) error) error {
	tally := batchError{total: len(items), noun: noun}
	for _, item := range items {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err := do(item)
		if err == nil {
			continue
		}
		if !keepGoing || len(items) == 1 || ctx.Err() != nil {
			return err
		}
		printError(err)
		// Callers retry or ignore a busy output, so it must not hide a real failure.
		if tally.failed++; tally.decisive == nil || errors.Is(tally.decisive, state.ErrBusy) {
			tally.decisive = err
		}
	}
	if tally.failed > 0 {
		return tally
	}
	return nil
}
