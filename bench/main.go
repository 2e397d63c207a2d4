// Command bench times gemmbatch against the best Python scripts for the same jobs,
// and prints a Markdown table for each suite. README.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"

	"github.com/gemmbatch/gemmbatch/bench/peers"
	"github.com/gemmbatch/gemmbatch/bench/race"
	"github.com/gemmbatch/gemmbatch/bench/report"
	"github.com/gemmbatch/gemmbatch/bench/suite"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out, log io.Writer) error {
	o, err := parse(args, log)
	if err != nil {
		return err
	}
	var results report.Results
	if o.from != "" {
		if results, err = report.Load(o.from); err != nil {
			return err
		}
	}
	if len(o.suites) > 0 {
		err = measure(ctx, o, &results, log)
	}
	// The rows that were finished are shown even after an interruption.
	if err := errors.Join(err, show(results, out)); err != nil || o.chart == "" {
		return err
	}
	svg, err := report.Chart(results)
	if err != nil {
		return err
	}
	return os.WriteFile(o.chart, []byte(svg), 0o666)
}

func measure(ctx context.Context, o options, results *report.Results, log io.Writer) error {
	machine, err := describeMachine()
	if err != nil {
		return err
	}
	method := report.Method{Machine: machine, Sizes: o.sizes, Runs: o.runs}
	if o.from != "" && results.Method != method {
		return fmt.Errorf("%s was measured with %+v, and this run would use %+v", o.from, results.Method, method)
	}
	results.Method = method
	track, err := newTrack(ctx, o, log)
	if err != nil {
		return err
	}
	for _, s := range o.suites {
		workloads := o.workloads(s)
		if len(workloads) == 0 {
			continue
		}
		libraries, err := track.Python.Versions(ctx, workloads)
		if err != nil {
			return fmt.Errorf("%w\nchoose another interpreter with -python, or fewer peers with -peers", err)
		}
		table := results.Table(s.Name)
		if table.Libraries == "" {
			table.Libraries = libraries
		}
		for _, w := range workloads {
			row := track.Run(ctx, s, w)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			table.Put(row)
			if o.json == "" {
				continue
			}
			if err := results.Save(o.json); err != nil {
				return err
			}
		}
	}
	return nil
}

func newTrack(ctx context.Context, o options, log io.Writer) (race.Track, error) {
	dir, err := filepath.Abs(o.dir)
	if err != nil {
		return race.Track{}, err
	}
	// The folders for outputs and scripts get emptied, so their names must not be common ones.
	track := race.Track{Data: filepath.Join(dir, "bench-inputs"), Work: filepath.Join(dir, "bench-outputs"), Runs: o.runs, Log: log}
	if err := os.MkdirAll(track.Data, 0o777); err != nil {
		return track, err
	}
	python, err := locate(o.python)
	if err != nil {
		return track, err
	}
	if track.Python, err = peers.Install(python, filepath.Join(dir, "bench-scripts")); err != nil {
		return track, err
	}
	if o.binary == "" {
		o.binary = filepath.Join(dir, "gemmbatch")
		build := exec.CommandContext(ctx, "go", "build", "-o", o.binary, "github.com/gemmbatch/gemmbatch/cmd/gemmbatch")
		if text, err := build.CombinedOutput(); err != nil {
			return track, fmt.Errorf("building gemmbatch: %w\n%s", err, text)
		}
	}
	fmt.Fprintln(log, "Inputs are kept in", track.Data)
	track.Binary, err = locate(o.binary)
	return track, err
}

// locate returns a path to the program that holds in any folder.
func locate(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func describeMachine() (string, error) {
	devices, err := cpu.Backend{}.Devices()
	if err != nil {
		return "", err
	}
	name := runtime.GOOS
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if model := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); model != nil {
		name = string(model[1])
	}
	return fmt.Sprintf("%s (%s), %d cores", name, devices[0].Model, runtime.GOMAXPROCS(0)), nil
}

// show prints the tables, and fails if a row did.
func show(results report.Results, out io.Writer) error {
	var failures error
	for _, table := range results.Tables {
		s, err := suite.Find(table.Suite)
		if err != nil {
			return err
		}
		fmt.Fprintln(out, report.Markdown(s, table, results.Method))
		for _, row := range table.Rows {
			if row.Failure != "" {
				failures = errors.Join(failures, fmt.Errorf("%s: %s failed", s.Name, row.Name))
			}
		}
	}
	return failures
}
