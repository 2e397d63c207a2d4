// Package slurm queues the steps of a spread job with sbatch, and watches them
// with squeue. All the jobs of one submission share a name that no other has,
// so it can be found, and can hold its outputs, before it has any job number.
package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// strayVariables would narrow what squeue and scancel see, ask another cluster than
// the ticket's, or pass the allocation of whoever submits for that of a task.
var strayVariables = []string{
	"SQUEUE_", "SCANCEL_", "SLURM_CLUSTERS=", "SBATCH_CLUSTERS=",
	"SLURM_MEM_PER_", "SLURM_JOB_GPUS=", "SLURM_GPUS_ON_NODE=", "SLURM_ARRAY_", "SBATCH_ARRAY_INX=", "SBATCH_WAIT=",
}

// call runs one of Slurm's programs and returns what it printed.
func call(ctx context.Context, words ...string) (string, error) {
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Stderr = &complaint
	command.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return slices.ContainsFunc(strayVariables, func(prefix string) bool { return strings.HasPrefix(setting, prefix) })
	})
	output, err := command.Output()
	switch {
	case err == nil:
		return strings.TrimSpace(string(output)), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("Slurm's %s is not on the PATH", words[0]) //nolint:staticcheck // a name
	}
	return "", fmt.Errorf("%s failed (%w): %s", words[0], err, bytes.TrimSpace(complaint.Bytes()))
}

// Check fails if jobs cannot be submitted from here.
func Check() error {
	if _, err := exec.LookPath("sbatch"); err != nil {
		return errors.New("sbatch is not on the PATH, so Slurm cannot be reached from here")
	}
	return nil
}

const (
	// Asking slows down as a job ages, to spare the controller.
	quickestPoll, slowestPoll = 200 * time.Millisecond, 30 * time.Second
	// mostFailures in a row lets a wait outlast a controller's restart.
	mostFailures = 10
)

// drain waits until the queue has no job of the submission.
func drain(ctx context.Context, t ticket) error {
	for start, failures := time.Now(), 0; ; {
		switch alive, err := t.listed(ctx); {
		case err != nil:
			if failures++; failures == mostFailures {
				return err
			}
		case !alive:
			return nil
		default:
			failures = 0
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(max(time.Since(start)/10, quickestPoll), slowestPoll)):
		}
	}
}
