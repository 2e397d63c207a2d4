package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/arraytext"
	"github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/cmdline"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

func evalCommand() *cli.Command {
	output := &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write the result to `FILE` (.npy, .arrow, .parquet, .csv, …) instead of printing it"}
	dtype := &cli.StringFlag{Name: "dtype", Usage: "round the result to `TYPE`, such as float16 or int32 (default: the type computed)"}
	return &cli.Command{
		Name: "eval", Usage: "compute one expression, with no job file", ArgsUsage: "'EXPRESSION' NAME=FILE... [-o FILE] [FLAGS]",
		Flags: slices.Concat([]cli.Flag{output, dtype}, runningFlags(), optionFlags()),
		Description: `Examples:
  gemmbatch eval 'A @ B.T' A=a.npy B=b.arrow -o c.npy
  gemmbatch eval 'mean(X, axis=0)' 'X=data/part-*.npy'
  gemmbatch eval 'X[:5]' 'X={path: users.feather, exclude: [user_id]}'`,
		Action: interruptible(evaluate),
	}
}

func evaluate(c *cli.Context) error {
	if c.NArg() == 0 {
		return cmdline.Errorf(c, "eval needs an expression")
	}
	given, err := overrides(c)
	if err != nil {
		return err
	}
	given.DType = c.String("dtype")
	err = withReporter(c, func(reports reporter) error {
		job, err := jobs.FromExpression(c.Args().First(), c.Args().Tail(), c.String("output"), given)
		if err != nil {
			return reports.record(runner.Failure("", err), err)
		}
		if c.IsSet("output") {
			return reports.record(newRunner(c).Run(c.Context, job))
		}
		result, report, err := newRunner(c).Evaluate(c.Context, job)
		if err == nil {
			_, err = fmt.Fprintln(c.App.Writer, arraytext.Format(result.Shape, result.Values))
		}
		reports.summary = false // the result says it all
		return reports.record(report, err)
	})
	return withKeyAdvice(err, evalKeyAdvice)
}
