package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/pipeline/batch"
)

func runCommand() *cli.Command {
	keepGoing := &cli.BoolFlag{Name: "keep-going", Aliases: []string{"k"}, Usage: "after a job fails, run those that do not need it"}
	return &cli.Command{
		Name: "run", Usage: "run jobs, skipping those that are up to date", ArgsUsage: "JOB.yaml... [FLAGS]",
		Flags: slices.Concat([]cli.Flag{setFlag(), keepGoing}, runningFlags(), optionFlags()),
		Description: `A job runs after those that write its inputs, and otherwise in the order given.

Examples:
  gemmbatch run job.yaml
  gemmbatch run job.yaml --set day=2027-01-02 --memory 2GiB
  gemmbatch run nightly/*.yaml --keep-going --report nightly.json`,
		Action: interruptible(runJobs),
	}
}

func runJobs(c *cli.Context) error {
	files, err := loadJobs(c)
	if err != nil {
		return err
	}
	r := newRunner(c)
	return withReporter(c, func(reports reporter) error {
		return forEach(c.Context, files, "jobs", c.Bool("keep-going"), func(file *batch.Entry) error {
			return inJob(file.File, reports.record(file.Run(c.Context, r)))
		})
	})
}
