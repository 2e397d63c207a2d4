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
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

const loadingHeap = 32 << 20

// loadJobs reads the job files that a command was given, and puts them in order.
func loadJobs(c *cli.Context) ([]*batch.Entry, error) {
	if c.NArg() == 0 {
		return nil, cmdline.Errorf(c, "%s needs a job file", c.Command.Name)
	}
	given, err := overrides(c)
	if err != nil {
		return nil, err
	}
	// A job's own limit is not known yet, so garbage must stay within the least there is.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(loadingHeap))
	given.SharedVars = c.NArg() > 1
	files := make([]*batch.Entry, c.NArg())
	for i, path := range c.Args().Slice() {
		job, err := jobs.Load(path, given)
		if errors.Is(err, fs.ErrNotExist) && isSetting(path) {
			// Otherwise the jobs before it would run with their default values.
			return nil, &jobs.Error{Err: fmt.Errorf("there is no job file %s", path), Fix: "to set a variable, write --set " + path}
		}
		files[i] = &batch.Entry{File: path, Job: job, Err: err}
	}
	if err := checkVars(files, given); err != nil {
		return nil, err
	}
	return batch.Order(files)
}

func isSetting(word string) bool {
	name, _, found := strings.Cut(word, "=")
	return found && expr.IsName(name)
}

// checkVars refuses a --set that none of several jobs knows.
func checkVars(files []*batch.Entry, given jobs.Overrides) error {
	var known []string
	for _, file := range files {
		if file.Err != nil {
			return nil
		}
		known = append(known, file.Job.Vars()...)
	}
	slices.Sort(known)
	known = slices.Compact(known)
	for _, name := range slices.Sorted(maps.Keys(given.Vars)) {
		if !slices.Contains(known, name) {
			return &jobs.Error{Err: fmt.Errorf("--set %s: none of the jobs has that variable", name), Fix: spell.Fix(name, known)}
		}
	}
	return nil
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
