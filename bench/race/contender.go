package race

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/bench/report"
	"github.com/gemmbatch/gemmbatch/bench/suite"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
)

const jobFile = "job.yaml"

// contender is a command that writes one output, in a folder of its own.
type contender struct {
	args, env []string
	output    string
	job       *document // written to jobFile in the folder, if set
	times     *report.Times
}

// document is a job file.
type document struct {
	Inputs  map[string]input  `yaml:"inputs"`
	Steps   map[string]step   `yaml:"steps"`
	Outputs map[string]output `yaml:"outputs"`
}

type input struct {
	Path  string `yaml:"path"`
	DType string `yaml:"dtype,omitempty"`
	Raw   string `yaml:"raw,omitempty"`
	Shape []int  `yaml:"shape,omitempty"`
}

// describe adds the keys that say what the file itself does not.
func describe(in suite.Input, data string) input {
	keys := input{Path: filepath.Join(data, in.Pattern())}
	if in.Format == suite.Bed {
		keys.DType = in.DType.String()
	}
	if in.Format == suite.Raw {
		keys.Raw, keys.Shape = in.DType.String(), []int{in.Rows, in.Cols}
	}
	return keys
}

// step is an expression, unless it has a recurrence.
type step struct {
	expr       string
	recurrence *suite.Recurrence
}

// MarshalYAML implements yaml.Marshaler.
func (s step) MarshalYAML() (any, error) {
	if s.recurrence != nil {
		return s.recurrence, nil
	}
	return s.expr, nil
}

type output struct {
	Path         string `yaml:"path"`
	suite.Output `yaml:",inline"`
}

func (t Track) rivals(w suite.Workload, times []report.Times) []contender {
	field := make([]contender, len(w.Peers))
	for i, peer := range w.Peers {
		if peer.Job != nil {
			field[i] = t.gemmbatch(*peer.Job, peer.Name, &times[i])
			continue
		}
		field[i] = t.enter(w.Job, peer.Name, &times[i])
		field[i].args, field[i].env = t.Python.Command(peer, w.Job, t.Data, field[i].output)
	}
	return field
}

func (t Track) enter(job suite.Job, name string, times *report.Times) contender {
	times.Name = name
	return contender{output: filepath.Join(t.Work, name, job.Output.File()), times: times}
}

func (t Track) gemmbatch(job suite.Job, name string, times *report.Times) contender {
	c := t.enter(job, name, times)
	c.env = append(os.Environ(), job.Env...)
	if job.AVX2 {
		c.env = append(c.env, cpu.KernelVariable+"=avx2")
	}
	if job.Eval {
		c.args = append([]string{t.Binary, "eval", "-o", c.output, job.Expr}, job.Bindings(t.Data)...)
	} else {
		c.args = []string{t.Binary, "run", jobFile}
		c.job = &document{
			Inputs:  map[string]input{},
			Steps:   map[string]step{"result": {job.Expr, job.Repeated}},
			Outputs: map[string]output{"result": {job.Output.File(), job.Output}},
		}
		for name, expr := range job.Steps {
			c.job.Steps[name] = step{expr: expr}
		}
		for _, in := range job.Inputs {
			c.job.Inputs[in.Name] = describe(in, t.Data)
		}
	}
	if job.Shards > 0 {
		c.args = t.inShards(job.Shards)
	}
	if job.Memory != "" {
		c.args = append(c.args, "--memory", job.Memory)
	}
	if job.Threads != 0 {
		c.args = append(c.args, "--threads", strconv.Itoa(job.Threads))
	}
	return c
}

// run adds one run to the contender's times. Past allowed, unless that is 0, it
// stops the process.
func (c contender) run(ctx context.Context, allowed time.Duration) error {
	if err := c.reset(); err != nil {
		return err
	}
	if allowed > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, allowed)
		defer cancel()
	}
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = filepath.Dir(c.output), c.env, &complaint
	start := time.Now()
	err := cmd.Run()
	took := time.Since(start)
	switch {
	case err == nil:
		c.times.PeakBytes = max(c.times.PeakBytes, peakBytes(cmd.ProcessState))
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		c.times.Stopped, took = true, allowed
	default:
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(complaint.Bytes()))
	}
	c.times.Seconds = append(c.times.Seconds, took.Seconds())
	return nil
}

// reset leaves the folder with no output and no bookkeeping. It syncs, so that
// the next run does not pay for freeing the last one's blocks.
func (c contender) reset() error {
	folder := filepath.Dir(c.output)
	if err := errors.Join(os.RemoveAll(folder), os.MkdirAll(folder, 0o777)); err != nil {
		return err
	}
	if c.job != nil {
		text, err := yaml.Marshal(c.job)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, jobFile), text, 0o666); err != nil {
			return err
		}
	}
	f, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// peakBytes is a process's peak resident memory. On Linux it is never less than
// the parent's, which is why this program leaves all matrices to Python.
func peakBytes(state *os.ProcessState) int64 {
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}
