package main

import (
	"cmp"
	"math"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/cmdline"
	"github.com/gemmbatch/gemmbatch/pipeline/spread"
)

func workerCommand() *cli.Command {
	return &cli.Command{
		Name: "worker", Usage: "run one task of a submitted job, under any scheduler", ArgsUsage: "MANIFEST --step N [--shard N] [FLAGS]",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "step", Usage: "run a task of step `N`"},
			&cli.StringFlag{Name: "shard", Usage: "run the step's shard `N` (default: 0)"},
			&cli.StringFlag{Name: "max-threads", Usage: "the task has been given `N` processors"},
			&cli.StringFlag{Name: "max-memory", Usage: "the task has been given `SIZE` of memory"},
			&cli.BoolFlag{Name: "no-gpu", Usage: "the task has been given no GPU"},
			&cli.StringFlag{Name: "report", Usage: "write a line of JSON to `FILE` (- for standard output)"},
			&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "log progress to standard error"},
		},
		Description: `gemmbatch submit --prepare writes the manifest and lists its steps. Run the
steps in order, and the shards of one step in any order or all at once.

Examples:
  gemmbatch worker "$manifest" --step 0
  parallel -q gemmbatch worker "$manifest" --step 1 --shard ::: 0 1 2 3
  gemmbatch worker "$manifest" --step 2`,
		Action: interruptible(runTask),
	}
}

func runTask(c *cli.Context) error {
	if c.NArg() != 1 || !c.IsSet("step") {
		return cmdline.Errorf(c, "worker needs one manifest and --step")
	}
	step, badStep := count(c, "step")
	shard, badShard := count(c, "shard")
	threads, badThreads := count(c, "max-threads")
	if err := cmp.Or(badStep, badShard, badThreads); err != nil {
		return err
	}
	memory, err := humanize.ParseBytes(cmp.Or(c.String("max-memory"), "0"))
	if err != nil || memory > math.MaxInt64 {
		return cmdline.Errorf(c, "--max-memory must be a size such as 2GiB, but is %q", c.String("max-memory"))
	}
	r := newRunner(c)
	r.Watch = nil // several workers may share a terminal
	task, allocation := spread.Task{Step: step, Shard: shard}, spread.Allocation{Memory: int64(memory), Threads: threads, NoGPU: c.Bool("no-gpu")}
	return withReporter(c, func(reports reporter) error {
		if reports.summary = false; spread.HasRuns(c.Args().First()) {
			return workOnRuns(c, r, reports, task, allocation)
		}
		return reports.record(spread.Work(c.Context, *r, c.Args().First(), task, allocation))
	})
}

// count reads a flag in decimal, whatever zeros a scheduler pads it with.
func count(c *cli.Context, flag string) (int, error) {
	n, err := strconv.ParseUint(cmp.Or(c.String(flag), "0"), 10, 31)
	if err != nil {
		return 0, cmdline.Errorf(c, "--%s must be a whole number, but is %q", flag, c.String(flag))
	}
	return int(n), nil
}
