package slurm

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/spread"
)

//go:embed task.sh
var script []byte

// The files that are kept in a submission's workspace.
const (
	scriptFile = "task.sh"
	logFolder  = "logs"
)

// Chain is the Slurm jobs of one submission, each step waiting for the one before.
type Chain struct {
	// Ticket is what Alive and Cancel take.
	Ticket string
	// Expected is what the flags tell of each task's allocation.
	Expected spread.Allocation

	name, cluster string
	worker        []string
	requests      []string
	given         options
	arraySize     int
}

// NewChain checks the user's flags for sbatch. Each task will run the worker
// command, followed by a manifest and flags.
func NewChain(job *jobs.Job, worker, flags []string) (*Chain, error) {
	given, err := parseOptions(flags)
	if err != nil {
		return nil, err
	}
	c := &Chain{
		Expected: given.allocation(), cluster: given.value("clusters"),
		worker: worker, requests: given.requests(job.Options), given: given.without("job-name", "nodes", "ntasks"),
	}
	label := cmp.Or(given.value("job-name"), strings.TrimSuffix(filepath.Base(job.File), filepath.Ext(job.File)))
	c.name = fmt.Sprintf("%.40s-%s", strings.Map(nameLetter, label), strings.ToLower(rand.Text()[:8]))
	if c.Ticket = c.name; c.cluster != "" {
		c.Ticket += "@" + c.cluster
	}
	return c, nil
}

// nameLetter keeps a name whole in squeue's lists and in a ticket.
func nameLetter(r rune) rune {
	if r == '-' || r == '.' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
		return r
	}
	return '_'
}

// Queue submits the steps, and returns their job numbers. If one is refused, it
// cancels those before.
func (c *Chain) Queue(ctx context.Context, s *spread.Submission) (ids []string, err error) {
	logs := filepath.Join(s.Dir, logFolder)
	if err := errors.Join(os.RemoveAll(logs), os.Mkdir(logs, 0o700), os.WriteFile(filepath.Join(s.Dir, scriptFile), script, 0o600)); err != nil {
		return nil, err
	}
	err = c.each(ctx, s, func(words []string) (string, error) {
		printed, err := call(ctx, words...)
		if err != nil {
			return "", err
		}
		// A site's wrapper may print lines of its own first.
		id, _, _ := strings.Cut(printed[strings.LastIndexByte(printed, '\n')+1:], ";")
		if _, err := strconv.ParseUint(id, 10, 64); err != nil {
			return "", fmt.Errorf("sbatch printed %q where a job number was expected", printed)
		}
		ids = append(ids, id)
		return id, nil
	})
	if err != nil && (ids != nil || ctx.Err() != nil) {
		_, failure := call(context.WithoutCancel(ctx), Cancel(c.Ticket)...)
		return nil, errors.Join(err, failure)
	}
	return ids, err
}

// Print writes the calls that Queue would make, with JOB1, JOB2... for job numbers.
func (c *Chain) Print(ctx context.Context, s *spread.Submission, w io.Writer) error {
	calls := 0
	return c.each(ctx, s, func(words []string) (string, error) {
		calls++
		_, err := fmt.Fprintln(w, Quote(words))
		return fmt.Sprint("JOB", calls), err
	})
}

// each has every call of sbatch made. A step is one array, or several if its
// shards outnumber the indices that the cluster allows.
func (c *Chain) each(ctx context.Context, s *spread.Submission, sbatch func(words []string) (id string, err error)) error {
	c.arraySize = arraySize(ctx, c.cluster)
	var after []string
	for _, step := range s.Steps {
		var ids []string
		for rest := step.Shards; len(rest) > 0; {
			count, _ := slices.BinarySearch(rest, c.firstInArray(rest[0])+c.arraySize)
			id, err := sbatch(c.words(s, spread.Step{Number: step.Number, Shards: rest[:count]}, after))
			if err != nil {
				return err
			}
			ids, rest = append(ids, id), rest[count:]
		}
		after = ids
	}
	return nil
}

func (c *Chain) firstInArray(shard int) int { return shard - shard%c.arraySize }

// logPrefix, a task's index in its array and ".log" make the name of its log.
func (c *Chain) logPrefix(s *spread.Submission, t spread.Task) string {
	name := fmt.Sprintf("step%d-", t.Step)
	if first := c.firstInArray(t.Shard); first > 0 {
		name += fmt.Sprint(first, "+")
	}
	return filepath.Join(s.Dir, logFolder, name)
}

// words puts the user's flags after ours that they may override, and before the rest.
func (c *Chain) words(s *spread.Submission, step spread.Step, after []string) []string {
	first, log := c.firstInArray(step.Shards[0]), c.logPrefix(s, spread.Task{Step: step.Number, Shard: step.Shards[0]})
	given, index := c.given, "0"
	fixed := []string{"--parsable", "--job-name=" + c.name, "--nodes=1", "--ntasks=1", "--kill-on-invalid-dep=yes"}
	if step.Cut() {
		fixed, index = append(fixed, "--array="+ranges(step.Shards, first)), "%a"
	}
	if after != nil {
		// What holds back the first step holds back them all.
		given = given.without("dependency")
		fixed = append(fixed, "--dependency=afterok:"+strings.Join(after, ":"))
	}
	// The script opens the log itself; this adds Slurm's own messages, such as why
	// it killed the task. No pattern can spell both a backslash and an index.
	output := strings.ReplaceAll(log, "%", "%%") + index + ".log"
	if strings.Contains(log, `\`) {
		output = os.DevNull
	}
	return slices.Concat(
		[]string{"sbatch", "--requeue", "--open-mode=append", "--output=" + output}, c.requests, slices.Concat(given...), fixed,
		[]string{filepath.Join(s.Dir, scriptFile), log, strconv.Itoa(first)},
		c.worker, []string{s.Manifest, "--step", strconv.Itoa(step.Number)},
	)
}

// ranges writes ascending numbers, less first, as in 0-3,7.
func ranges(numbers []int, first int) string {
	var parts []string
	for len(numbers) > 0 {
		count := 1
		for count < len(numbers) && numbers[count] == numbers[0]+count {
			count++
		}
		part := strconv.Itoa(numbers[0] - first)
		if count > 1 {
			part += "-" + strconv.Itoa(numbers[count-1]-first)
		}
		parts, numbers = append(parts, part), numbers[count:]
	}
	return strings.Join(parts, ",")
}
