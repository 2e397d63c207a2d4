package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/cmdline"
	"github.com/gemmbatch/gemmbatch/io/shell"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/slurm"
	"github.com/gemmbatch/gemmbatch/pipeline/spread"
)

const (
	mostShards = 100_000
	toSbatch   = "flags for sbatch go last, after --"
)

func submitCommand() *cli.Command {
	return &cli.Command{
		Name: "submit", Usage: "spread one job, or its many runs, over a Slurm cluster", ArgsUsage: "JOB.yaml [--shards N] [FLAGS] [-- SBATCH-FLAGS]",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "shards", Usage: "cut each large stage into at most `N` tasks, or deal many runs to that many (default for runs: 1000)"},
			&cli.BoolFlag{Name: "wait", Usage: "stay until the job ends, and fail if it does"},
			&cli.BoolFlag{Name: "dry-run", Usage: "print the sbatch calls, and write nothing"},
			&cli.BoolFlag{Name: "prepare", Usage: "leave Slurm out: write the manifest, and list the steps for another scheduler to give to gemmbatch worker"},

			keepGoingFlag("of many runs, queue the rest even if some are refused"),
			&cli.BoolFlag{Name: "quiet", Aliases: []string{"q"}, Usage: "do not say what was queued"},
			&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "log progress, here and in the tasks' logs"},
		}, variableFlags(), decisionFlags(), optionFlags()),
		Description: `Examples:
  gemmbatch submit job.yaml --shards 16 -- --cpus-per-task=32 --mem=64G
  gemmbatch submit job.yaml --shards 4 --wait -- --partition=gpu --gres=gpu:1
  gemmbatch submit job.yaml --each day=2027-01-01..2027-12-31 --wait
  gemmbatch submit job.yaml --shards 4 --dry-run`,
		Action: interruptible(submitJob),
	}
}

func submitJob(c *cli.Context) error {
	req, err := spreadRequest(c)
	if err != nil {
		return err
	}
	entries, err := loadRuns(c, c.Args().Slice()[:1])
	if err != nil {
		return err
	}
	r := newRunner(c)
	r.Wait = false // here --wait is for the job's end, not for its outputs
	if hasEach(entries) {
		return submitRuns(c, r, req, entries)
	}
	if req.Job, err = entries[0].Job(); err != nil {
		return err
	}
	if req.Given = entries[0].Given; req.Shards == 0 {
		return cmdline.Errorf(c, "submit needs --shards")
	}
	return inJob(req.Job.File, send(c, req, func(req spread.Request, queue func(*spread.Submission) error) (*spread.Submission, error) {
		return spread.Submit(c.Context, r, req, queue)
	}, true))
}

// spreadRequest leaves the job to the caller.
func spreadRequest(c *cli.Context) (req spread.Request, err error) {
	req.DryRun = c.Bool("dry-run")
	req.Shards, err = strconv.Atoi(c.String("shards"))
	switch {
	case c.NArg() == 0:
		return req, cmdline.Errorf(c, "submit needs a job file")
	case c.IsSet("shards") && (err != nil || req.Shards < 1 || req.Shards > mostShards):
		return req, cmdline.Errorf(c, "--shards must be a whole number from 1 to %d, but is %q", mostShards, c.String("shards"))
	case c.Bool("prepare") && (c.Bool("wait") || c.NArg() > 1):
		return req, cmdline.Errorf(c, "--prepare queues nothing, so it takes one job file, no --wait and no flags for sbatch")
	}
	return req, nil
}

// submitter freezes a job or its runs, and has them queued.
type submitter func(spread.Request, func(*spread.Submission) error) (*spread.Submission, error)

// send hands the request to a scheduler. It is whole unless some of the job's runs were left out.
func send(c *cli.Context, req spread.Request, submit submitter, whole bool) error {
	if c.Bool("prepare") {
		return listSteps(c, req, submit)
	}
	return submitToSlurm(c, req, submit, whole)
}

// listSteps prints a line for each step: its number, its shards and the manifest.
func listSteps(c *cli.Context, req spread.Request, submit submitter) error {
	_, err := submit(req, func(s *spread.Submission) error {
		for _, step := range s.Steps {
			shards := strings.ReplaceAll(strings.Trim(fmt.Sprint(step.Shards), "[]"), " ", ",")
			if _, err := fmt.Fprintln(c.App.Writer, step.Number, shards, s.Manifest); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

func submitToSlurm(c *cli.Context, req spread.Request, submit submitter, whole bool) error {
	chain, err := newChain(c, req)
	if err != nil {
		return err
	}
	news := io.Discard
	if attended(c) || c.Bool("verbose") && !c.Bool("quiet") {
		news = os.Stderr
	}
	req.Ticket, req.Expected = chain.Ticket(), chain.Expected
	s, err := submit(req, func(s *spread.Submission) error {
		if req.DryRun {
			return chain.Print(c.Context, s, c.App.Writer)
		}
		ids, err := chain.Queue(c.Context, s)
		if err == nil {
			fmt.Fprintf(news, "queued Slurm jobs %s; to cancel them: %s\n", strings.Join(ids, ", "), shell.Quote(chain.Cancel()))
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case len(s.Steps) == 0:
	case req.DryRun || !c.Bool("wait"):
		return nil
	default:
		if err := chain.Wait(c.Context, s); err != nil {
			return err
		}
		for path, counts := range s.NonFinite() {
			if !c.Bool("quiet") {
				warnOfNonFinite(path, counts)
			}
		}
	}
	if whole {
		fmt.Fprintln(news, printable(req.Job.File), "is up to date")
	}
	return nil
}

func newChain(c *cli.Context, req spread.Request) (*slurm.Chain, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	worker := []string{self, "worker"}
	if c.Bool("verbose") {
		worker = append(worker, "--verbose")
	}
	chain, err := slurm.NewChain(req.Job, worker, c.Args().Tail())
	if err != nil {
		return nil, cmdline.Errorf(c, "%v", err)
	}
	if err := slurm.Check(); err != nil && !req.DryRun {
		return nil, &jobs.Error{Err: err, Fix: "submit from a login node, or use --prepare with another scheduler"}
	}
	return chain, nil
}
