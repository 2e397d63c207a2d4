package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/cmdline"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/batch"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
	"github.com/gemmbatch/gemmbatch/pipeline/spread"
)

// usualTasks keeps an array within what most clusters let one user queue.
const usualTasks = 1000

// submitRuns sends those of a job's runs that are out of date.
func submitRuns(c *cli.Context, r *runner.Runner, req spread.Request, entries []*batch.Entry) error {
	for _, e := range entries {
		if producer := e.Producer(); producer != nil {
			return cmdline.Errorf(c, "%s reads what %s writes, so they cannot run side by side: submit them one after the other", e, producer)
		}
	}
	defer inSeries(r, entries)()
	runs := spread.Runs{Request: req, Template: entries[0].Template}
	runs.Given, runs.Shards = entries[0].Given, cmp.Or(req.Shards, usualTasks)
	var most jobs.Options
	failures := forEachRun(c.Context, entries, c.Bool("keep-going"), func(e *batch.Entry) error {
		job, err := e.Job()
		if err != nil {
			return err
		}
		runs.Job = cmp.Or(runs.Job, job)
		due, err := spread.IsDue(c.Context, r, job, req.DryRun)
		if due {
			runs.Due, most = append(runs.Due, e.Settings), larger(job.Options, most)
		}
		return err
	})
	if failures != nil && (!errors.As(failures, new(batchError)) || runs.Due == nil) {
		return failures
	}
	// All the tasks of an array are given the same.
	runs.Job.Options = most
	err := send(c, runs.Request, func(req spread.Request, queue func(*spread.Submission) error) (*spread.Submission, error) {
		runs.Request = req
		return spread.SubmitRuns(c.Context, r, runs, queue)
	}, failures == nil)
	if err != nil && failures != nil {
		printError(fmt.Errorf("before the rest were queued, %w", failures))
	}
	return cmp.Or(inJob(runs.Job.File, err), failures)
}

// larger has what it takes to run a job with either options.
func larger(a, b jobs.Options) jobs.Options {
	a.Memory, a.Threads = max(a.Memory, b.Memory), max(a.Threads, b.Threads)
	if b.Device.Backend == "cuda" {
		a.Device = b.Device
	}
	return a
}

// workOnRuns does one task's share of them. One that fails does not hold up the rest.
func workOnRuns(c *cli.Context, r *runner.Runner, reports reporter, task spread.Task, allocation spread.Allocation) error {
	share, err := spread.OpenShare(r, c.Args().First(), task, allocation)
	if err != nil {
		return reports.record(runner.Failure(c.Args().First(), err), err)
	}
	defer r.Series(batch.RunBytes * int64(len(share.Runs)))()
	err = forEach(c.Context, share.Runs, "runs", true, func(settings jobs.Settings) error {
		return inRun(share.File, settings, reports.record(share.Run(c.Context, r, settings)))
	})
	if err != nil {
		return err
	}
	return share.Finish(c.Context)
}
