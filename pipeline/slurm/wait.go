package slurm

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/io/shell"
	"github.com/gemmbatch/gemmbatch/io/volume"
	"github.com/gemmbatch/gemmbatch/pipeline/spread"
)

// A failure names so many tasks, and quotes so many lines of the first one's log.
const mostNamed, mostQuoted = 5, 8

// Wait returns when the jobs that Queue submitted have all left the queue. Unless
// the outputs were published, it names the tasks that failed and their logs.
func (c *Chain) Wait(ctx context.Context, s *spread.Submission) error {
	if err := drain(ctx, c.ticket); err != nil {
		return fmt.Errorf("%w\n  the submission goes on; to end it: %s", err, shell.Quote(c.Cancel()))
	}
	missing, err := s.Outcome()
	if err != nil || len(missing) == 0 {
		return err
	}
	// A merge that finds damage sends the step before it back, so the fault lies
	// with the last step that started.
	step := missing[0]
	for _, later := range missing {
		if slices.ContainsFunc(later.Shards, func(shard int) bool {
			log := c.log(s, spread.Task{Step: later.Number, Shard: shard})
			volume.Refresh(log)
			_, err := os.Stat(log)
			return err == nil
		}) {
			step = later
		}
	}
	return fmt.Errorf("%s\n  %s", c.describe(s, step), s.Aftermath())
}

func (c *Chain) log(s *spread.Submission, t spread.Task) string {
	return fmt.Sprintf("%s%d.log", c.logPrefix(s, t), t.Shard-c.firstInArray(t.Shard))
}

func (c *Chain) describe(s *spread.Submission, failed spread.Step) string {
	var lines []string
	for i, shard := range failed.Shards[:min(len(failed.Shards), mostNamed)] {
		task := spread.Task{Step: failed.Number, Shard: shard}
		volume.Refresh(c.log(s, task))
		text, err := os.ReadFile(c.log(s, task))
		if err != nil {
			lines = append(lines, fmt.Sprintf("%s left no log at %s: it was cancelled before it started, or its node cannot reach that folder", s.Name(task), c.log(s, task)))
			continue
		}
		lines = append(lines, fmt.Sprintf("%s failed; its log is %s", s.Name(task), c.log(s, task)))
		if logged := strings.Split(strings.TrimSpace(string(text)), "\n"); i == 0 {
			for _, line := range logged[max(len(logged)-mostQuoted, 0):] {
				lines = append(lines, "| "+line)
			}
		}
	}
	if more := len(failed.Shards) - mostNamed; more > 0 {
		lines = append(lines, fmt.Sprintf("and so did %d more", more))
	}
	return strings.Join(lines, "\n  ")
}
