package main

import (
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/cmdline"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
	"github.com/gemmbatch/gemmbatch/pipeline/slurm"
)

// optionFlags has a flag for each option of a job file.
func optionFlags() []cli.Flag {
	var flags []cli.Flag
	for _, option := range jobs.AllOptions() {
		flags = append(flags, &cli.StringFlag{Name: option.Flag(), Usage: option.Usage})
	}
	return flags
}

// variableFlags give a job's variables their values.
func variableFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "set", Usage: "give a variable of the job a value, as `NAME=VALUE`; repeat it for more", KeepSpace: true},
		&cli.StringSliceFlag{Name: "each", Usage: "run the job once for each value of a variable, as `NAME=RANGE`: dates or integers such as 1..9, ends included; repeat it for other values", KeepSpace: true},
	}
}

func keepGoingFlag(usage string) cli.Flag {
	return &cli.BoolFlag{Name: "keep-going", Aliases: []string{"k"}, Usage: usage}
}

func jsonFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "print JSON"} }

// decisionFlags are those that change whether a job is up to date.
func decisionFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "force", Aliases: []string{"f"}, Usage: "run even if the outputs are up to date"},
		&cli.BoolFlag{Name: "verify", Usage: "check every product, and read back what is written"},
	}
}

// runningFlags are those of the commands that compute.
func runningFlags() []cli.Flag {
	return append(decisionFlags(),
		&cli.BoolFlag{Name: "wait", Usage: "queue behind another run that holds an output"},
		&cli.StringFlag{Name: "report", Usage: "write a line of JSON per run to `FILE` (- for standard output)"},
		&cli.BoolFlag{Name: "quiet", Aliases: []string{"q"}, Usage: "show no progress bar, summary or warning"},
		&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "log each stage to standard error"},
	)
}

// overrides collects --set, --each and the option flags.
func overrides(c *cli.Context) (jobs.Overrides, error) {
	given := jobs.Overrides{Vars: map[string]string{}, Flags: map[string]string{}}
	for _, setting := range c.StringSlice("set") {
		name, value, found := strings.Cut(setting, "=")
		if !found || name == "" {
			return given, cmdline.Errorf(c, "--set takes NAME=VALUE, but was given %q", setting)
		}
		if _, twice := given.Vars[name]; twice {
			return given, cmdline.Errorf(c, "--set gives %s twice: to run the job for each value, use --each", name)
		}
		given.Vars[name] = value
	}
	for _, setting := range c.StringSlice("each") {
		name, values, found := strings.Cut(setting, "=")
		if !found || name == "" {
			return given, cmdline.Errorf(c, "--each takes NAME=FIRST..LAST or NAME=VALUE, but was given %q", setting)
		}
		if _, both := given.Vars[name]; both {
			return given, cmdline.Errorf(c, "%s is given to both --set and --each", name)
		}
		if err := given.AddEach(name, values); err != nil {
			return given, cmdline.Errorf(c, "--each %s: %v", printable(setting), err)
		}
	}
	for _, option := range jobs.AllOptions() {
		if c.IsSet(option.Flag()) {
			given.Flags[option.Name] = c.String(option.Flag())
		}
	}
	return given, nil
}

// newRunner follows whichever of runningFlags the command has.
func newRunner(c *cli.Context) *runner.Runner {
	r := &runner.Runner{
		Backends: backends, Formats: formats, Encoders: encoders, TableEncoders: tableEncoders,
		Force: c.Bool("force"), Verify: c.Bool("verify"), Wait: c.Bool("wait"), Alive: slurm.Remembering(),
	}
	switch {
	case c.Bool("verbose"):
		r.Log = slog.New(slog.NewTextHandler(os.Stderr, nil))
	case attended(c):
		r.Watch = showProgress
		r.Waiting = func(busy error) { fmt.Fprintln(stderr, "waiting:", busy) }
	}
	return r
}
