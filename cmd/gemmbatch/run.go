package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/pipeline/batch"
)

func runCommand() *cli.Command {
	keepGoing := keepGoingFlag("after a run fails, go on to those that do not need it")
	return &cli.Command{
		Name: "run", Usage: "run jobs, skipping those that are up to date", ArgsUsage: "JOB.yaml... [FLAGS]",
		Flags: slices.Concat(variableFlags(), []cli.Flag{keepGoing}, runningFlags(), optionFlags()),
		Description: `A job runs after those that write its inputs, and otherwise in the order given.

Examples:
  gemmbatch run job.yaml
  gemmbatch run job.yaml --set day=2027-01-02 --memory 2GiB
  gemmbatch run job.yaml --each day=2027-01-01..yesterday --keep-going
  gemmbatch run nightly/*.yaml --keep-going --report nightly.json`,
		Action: interruptible(runJobs),
	}
}

func runJobs(c *cli.Context) error {
	entries, err := loadRuns(c, c.Args().Slice())
	if err != nil {
		return err
	}
	r, progress := newRunner(c), &overall{total: len(entries)}
	defer inSeries(r, entries)()
	return withReporter(c, func(reports reporter) error {
		var counts tallies
		if reports.summary {
			defer counts.print(stderr)
		}
		if r.Watch != nil && hasEach(entries) {
			r.Watch = progress.watch
			defer progress.show()()
		}
		return forEachRun(c.Context, entries, c.Bool("keep-going"), func(e *batch.Entry) error {
			report, err := e.Run(c.Context, r)
			progress.count(report)
			reports := reports
			if e.Settings != nil {
				reports.summary = false
				counts.add(e.Source, report)
			}
			return reports.record(report, err)
		})
	})
}
