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

	"github.com/gemmbatch/gemmbatch/io/shell"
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
	// Expected is what the flags tell of each task's allocation.
	Expected spread.Allocation

	ticket    ticket
	worker    []string
	requests  []string
	given     options
	config    config
	arraySize int // zero until a step needs it
}

// NewChain checks the user's flags for sbatch. Each task will run the worker
// command, followed by a manifest and flags.
func NewChain(job *jobs.Job, worker, flags []string) (*Chain, error) {
	given, err := parseOptions(flags)
	if err != nil {
		return nil, err
	}
	label := cmp.Or(given.value("job-name"), strings.TrimSuffix(filepath.Base(job.File), filepath.Ext(job.File)))
	name := fmt.Sprintf("%.40s-%s", strings.Map(nameLetter, label), strings.ToLower(rand.Text()[:8]))
	all := append(fromEnvironment(), given...)
	cluster := all.value("clusters")
	if strings.Contains(cluster, ",") || cluster == "all" {
		return nil, fmt.Errorf("all the steps must run on one cluster, and sbatch would choose among %q: give --clusters=NAME after the --", cluster)
	}
	return &Chain{
		Expected: all.allocation(), ticket: ticket{name, thisUser(), cluster},
		worker: worker, requests: all.requests(job.Options), given: given.without("job-name", "nodes", "ntasks", "clusters"),
	}, nil
}

// Ticket is what Alive takes.
func (c *Chain) Ticket() string { return c.ticket.String() }

// Cancel is the command that ends the submission.
func (c *Chain) Cancel() []string { return c.ticket.command("scancel") }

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
		id, cluster, _ := strings.Cut(printed[strings.LastIndexByte(printed, '\n')+1:], ";")
		if _, err := strconv.ParseUint(id, 10, 64); err != nil {
			return "", fmt.Errorf("sbatch printed %q where a job number was expected", printed)
		}
		if ids = append(ids, id); len(ids) > 1 || c.ticket.cluster != "" {
			return id, nil
		}
		// The site's own defaults may have chosen a cluster, and the rest must follow.
		// In any case, another cluster that shares the files must know where to ask.
		c.ticket.cluster = cluster
		whole := c.ticket
		whole.cluster = cmp.Or(cluster, c.settings(ctx).value("ClusterName"))
		return id, s.Extend(whole.String())
	})
	if err != nil && (ids != nil || ctx.Err() != nil) {
		_, failure := call(context.WithoutCancel(ctx), c.Cancel()...)
		return nil, errors.Join(err, failure)
	}
	return ids, err
}

// Print writes the calls that Queue would make, with JOB1, JOB2... for job numbers.
func (c *Chain) Print(ctx context.Context, s *spread.Submission, w io.Writer) error {
	calls := 0
	return c.each(ctx, s, func(words []string) (string, error) {
		calls++
		_, err := fmt.Fprintln(w, shell.Quote(words))
		return fmt.Sprint("JOB", calls), err
	})
}

// each has every call of sbatch made. A step is one array, or several if its
// shards are more than the cluster allows in one.
func (c *Chain) each(ctx context.Context, s *spread.Submission, sbatch func(words []string) (id string, err error)) error {
	var after []string
	for _, step := range s.Steps {
		if step.Cut() && c.arraySize == 0 {
			c.arraySize = c.settings(ctx).arraySize()
		}
		var ids []string
		for rest := step.Shards; len(rest) > 0; {
			count, _ := slices.BinarySearch(rest, c.firstInArray(rest[0])+max(c.arraySize, 1))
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

func (c *Chain) settings(ctx context.Context) config {
	if c.config == "" {
		c.config, _ = readConfig(ctx, c.ticket.cluster) // sbatch will say what is wrong
	}
	return c.config
}

func (c *Chain) firstInArray(shard int) int { return shard - shard%max(c.arraySize, 1) }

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
	fixed := []string{"--parsable", "--job-name=" + c.ticket.name, "--nodes=1", "--ntasks=1", "--kill-on-invalid-dep=yes"}
	if step.Cut() && c.arraySize > 1 {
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
		[]string{"sbatch", "--requeue", "--open-mode=append", "--output=" + output}, c.requests, slices.Concat(given...), onCluster(c.ticket.cluster), fixed,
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
