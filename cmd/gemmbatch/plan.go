package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/pipeline/batch"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

func planCommand() *cli.Command {
	return &cli.Command{
		Name: "plan", Usage: "show what a job would do and cost, writing nothing", ArgsUsage: "JOB.yaml... [FLAGS]",
		Flags: slices.Concat(variableFlags(), []cli.Flag{jsonFlag()}, decisionFlags(), optionFlags()),
		Description: `Examples:
  gemmbatch plan job.yaml
  gemmbatch plan job.yaml --memory 256MiB --json`,
		Action: planJobs,
	}
}

func planJobs(c *cli.Context) error {
	entries, err := loadRuns(c, c.Args().Slice())
	if err != nil {
		return err
	}
	r, pages := newRunner(c), listing{Writer: c.App.Writer}
	defer inSeries(r, entries)()
	var many manyForecasts
	defer many.print(&pages)
	return forEachRun(c.Context, entries, true, func(e *batch.Entry) error {
		brief := e.Settings != nil && !c.Bool("json")
		forecast, err := e.Plan(c.Context, r, brief)
		if brief && !many.add(e, forecast, err) {
			return err
		}
		switch {
		case err != nil:
			return err
		case c.Bool("json"):
			return printJSON(c.App.Writer, forecast)
		default:
			return printForecast(pages.next(), batch.Label(printable(e.File), e.Settings), forecast)
		}
	})
}

func printForecast(w io.Writer, name string, f *runner.Forecast) error {
	verdict := "would not run"
	if f.WouldResume {
		verdict = "would resume"
	} else if f.WouldRun {
		verdict = "would run"
	}
	fmt.Fprintln(w, name, verdict)
	printField(w, "because", f.Reason)
	printField(w, "device", f.Device+", "+f.Model)
	printField(w, "limits", fmt.Sprintf("--threads %d, --memory %s", f.Threads, sizeText(f.MemoryLimit)))
	for _, output := range f.Outputs {
		printField(w, "output", outputText(output))
	}
	for _, check := range f.Checks {
		printField(w, "check", check)
	}
	fmt.Fprintln(w)
	return f.Describe(w)
}
