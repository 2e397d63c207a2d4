package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

// Slurm takes about a second over each step, so the tests run at once, each on its own cluster.
func TestSlurm(t *testing.T) {
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	t.Setenv(runner.CheckpointVariable, "50ms")
	agrees := func(name, job string, stages int) func(*cluster, *testing.T) {
		return func(c *cluster, t *testing.T) { c.testAgrees(t, name, job, stages) }
	}
	var all sync.WaitGroup
	for name, test := range map[string]func(*cluster, *testing.T){
		"chain agrees with the local run":                         agrees("chain", chainJob, 2),
		"covariance agrees with the local run":                    agrees("covariance", covarianceJob, 2),
		"neighbours agrees with the local run":                    agrees("neighbours", neighboursJob, 1),
		"waiting ends with a warning of NaN":                      (*cluster).testWarning,
		"runs go as arrays, and only those that are due":          (*cluster).testRuns,
		"a killed shard is finished by submitting again":          (*cluster).testKilled,
		"a changed input publishes nothing":                       (*cluster).testChanged,
		"more shards than an array holds follow their allocation": (*cluster).testAllocation,
	} {
		all.Go(func() { t.Run(name, func(t *testing.T) { test(startCluster(t), t) }) })
	}
	all.Wait()
}

func (c *cluster) testWarning(t *testing.T) {
	dir := plainFolder(t, "steps: {Y: 'hstack([ones(9000, 2), sqrt(-ones(9000, 1))])'}\noutputs: {Y: y.npy}")
	got := c.invoke(t, dir, "gemmbatch", "submit", "job.yaml", "--shards", "2", "--wait")
	if want := (outcome{stderr: "gemmbatch: warning: y.npy holds 9,000 NaN\n"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func (c *cluster) testAgrees(t *testing.T, name, job string, stages int) {
	dir, out := spreadFolder(t, name, job), awkward
	if name == "covariance" {
		out += `\n` // Slurm's patterns cannot spell this
	}
	words := []string{"gemmbatch", "submit", name + ".yaml", "--shards", "4", "--set", "out=" + out, "--wait"}
	if got := c.invoke(t, dir, words...); got != (outcome{}) {
		t.Fatalf("got %+v, want silent success", got)
	}
	agreesWithLocal(t, dir, name+".yaml", out, 1e-12)
	shards, single := c.ran(t, name)
	var nodes []string
	for index := range 4 {
		if nodes = append(nodes, shards[index]...); len(shards[index]) != stages {
			t.Errorf("shard %d ran on %v, want once for each of %d stages", index, shards[index], stages)
		}
	}
	if !slices.Contains(nodes, "n1") || !slices.Contains(nodes, "n2") || len(single) != stages+1 {
		t.Errorf("the shards ran on %v and the other steps on %v", nodes, single)
	}
	if calls := c.succeed(t, dir, append(words, "--dry-run")...); calls != "" {
		t.Errorf("a job that is up to date would call\n%s", calls)
	}
}

func (c *cluster) testKilled(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "long.yaml"), longJob)
	writeFile(t, filepath.Join(dir, "out", "y.npy"), "old")
	submit := []string{"gemmbatch", "submit", "long.yaml", "--shards", "4", "--wait"}
	wait := c.start(t, dir, append(submit, "--", "--hold")...)
	await(t, "three steps in the queue", func() bool { return strings.Count(c.queue(t), "\n") == 3 })
	array := c.release(t, 3)[1]
	await(t, "shard 2 to save some progress", func() bool { return hasProgress(t, dir, 2) })
	c.succeed(t, "", "scancel", "--batch", "--signal=KILL", array+"_2")
	log := inWorkspace(t, dir, "logs/step1-2.log")[0]

	got := wait()
	if got.code != 1 || !strings.Contains(got.stderr, "shard 2 of step 1 failed; its log is "+log) || strings.Count(got.stderr, "its log") != 1 {
		t.Fatalf("got %+v, want exit 1 naming shard 2 and its log", got)
	}
	if old, _ := os.ReadFile(filepath.Join(dir, "out", "y.npy")); string(old) != "old" || c.queue(t) != "" {
		t.Fatalf("the output has %d bytes, and the queue is %q", len(old), c.queue(t))
	}

	c.succeed(t, dir, append(submit, "--", "--job-name=again")...)
	if shards, single := c.ran(t, "again"); len(shards) != 1 || len(shards[2]) != 1 || len(single) != 1 {
		t.Errorf("submitting again ran the shards %v and %d other steps, want shard 2 and the last step", shards, len(single))
	}
	agreesWithLocal(t, dir, "long.yaml", "out", 1e-6)
}

func (c *cluster) testChanged(t *testing.T) {
	dir := spreadFolder(t, "job", productJob)
	wait := c.start(t, dir, "gemmbatch", "submit", "job.yaml", "--shards", "4", "--wait", "--", "--hold")
	await(t, "three steps in the queue", func() bool { return strings.Count(c.queue(t), "\n") == 3 })
	for _, words := range [][]string{{"submit", "--shards", "2"}, {"run"}} {
		await(t, words[0]+" to name the submission", func() bool {
			got := c.invoke(t, dir, slices.Concat([]string{"gemmbatch"}, words, []string{"job.yaml"})...)
			if got.code != exitBusy {
				t.Fatalf("%s beside a live submission: got %+v, want exit 75", words[0], got)
			}
			return strings.Contains(got.stderr, "in use by submission job-")
		})
	}
	writeRandom(t, filepath.Join(dir, "w.npy"), 48, 3)
	c.release(t, 3)
	if got := wait(); got.code != 1 || !regexp.MustCompile(`step 0 failed(?s:.*)input W changed .* since the job was submitted`).MatchString(got.stderr) {
		t.Errorf("got %+v, want exit 1 naming the input", got)
	}
	absent(t, filepath.Join(dir, "out", "y.npy"))
	if left := c.queue(t); left != "" {
		t.Errorf("still queued:\n%s", left)
	}
	c.succeed(t, dir, "gemmbatch", "run", "job.yaml")
}

// release lets the first so many held jobs go, and returns their numbers.
func (c *cluster) release(t *testing.T, count int) []string {
	ids := strings.Fields(c.succeed(t, "", "squeue", "--noheader", "--sort=i", "--format=%F"))
	c.succeed(t, "", "scontrol", "release", strings.Join(ids[:count], ","))
	return ids[:count]
}

func (c *cluster) testAllocation(t *testing.T) {
	dir := spreadFolder(t, "wide", productJob)
	c.succeed(t, dir, "gemmbatch", "submit", "wide.yaml", "--shards", "7", "--verbose", "--", "--hold", "-c", "2", "--mem-per-cpu=100")
	c.release(t, 3)
	await(t, "all but the last step", func() bool { return strings.Count(c.queue(t), "\n") == 1 })
	first, err := os.ReadFile(inWorkspace(t, dir, "logs/step0-0.log")[0])
	check(t, err)
	if want := "device=cpu threads=2 threads_used=2 memory_limit=157286400"; !strings.Contains(string(first), want) {
		t.Errorf("the first step's log lacks %q:\n%s", want, first)
	}
	if logs := inWorkspace(t, dir, "logs/step1-*"); len(logs) != 7 {
		t.Errorf("the shards' logs are %q, want 7", logs)
	}
	c.release(t, 1)
	await(t, "the last step", func() bool { return c.queue(t) == "" })
	agreesWithLocal(t, dir, "wide.yaml", "out", 1e-12)
}

func (c *cluster) testRuns(t *testing.T) {
	dir := shardFolder(t, "1", "2", "3", "4", "5", "*", awkward)
	saveNumber(t, filepath.Join(dir, "data", "3.npy"), -1)
	submit := []string{"gemmbatch", "submit", "job.yaml", "--wait", "--"}
	wait := c.start(t, dir, append(submit, "--hold", "--job-name=runs")...)
	await(t, "two arrays and the last step", func() bool { return strings.Count(c.queue(t), "\n") == 3 })
	await(t, "the runs to be held", func() bool {
		tickets, _ := filepath.Glob(filepath.Join(dir, "out", ".gemmbatch", "*.submitted"))
		return len(tickets) == 7+1
	})
	for _, words := range [][]string{{"run", "job.yaml", "--set", "part=5"}, {"submit", "job.yaml"}} {
		if got := c.invoke(t, dir, append([]string{"gemmbatch"}, words...)...); got.code != exitBusy {
			t.Errorf("%s beside a live submission: got %+v, want exit 75", words[0], got)
		}
	}
	c.release(t, 3)
	if got := wait(); got.code != 1 || !regexp.MustCompile(`part=3 failed; its log is (?s:.*)the check failed: X > 0 \(X is -1\)`).MatchString(got.stderr) {
		t.Fatalf("got %+v, want exit 1 naming the run and its check", got)
	}
	wantDoubled(t, dir, "1", "2", "4", "5", "*", awkward)

	saveNumber(t, filepath.Join(dir, "data", "3.npy"), 3)
	c.succeed(t, dir, append(submit, "--job-name=rest")...)
	if tasks, single := c.ran(t, "rest"); len(tasks) != 1 || len(single) != 1 {
		t.Errorf("submitting again ran the tasks %v and %d other steps, want one of each", tasks, len(single))
	}
	wantDoubled(t, dir, "3")
	wantOnlyRecords(t, dir)
}
