package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

// prepare freezes job.yaml and returns the words of each task that is left, by step.
func prepare(t *testing.T, dir string, flags ...string) [][][]string {
	t.Helper()
	return parseSteps(succeed(t, dir, "gemmbatch", append([]string{"submit", "job.yaml", "--prepare", "--shards", "3"}, flags...)...))
}

func parseSteps(printed string) (steps [][][]string) {
	for line := range strings.Lines(printed) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		var tasks [][]string
		for shard := range strings.SplitSeq(fields[1], ",") {
			tasks = append(tasks, []string{"worker", fields[2], "--step", fields[0], "--shard", shard})
		}
		steps = append(steps, tasks)
	}
	return steps
}

// drive runs steps from another folder, with each one's shards last to first.
func drive(t *testing.T, steps [][][]string, flags ...string) {
	t.Helper()
	for _, tasks := range steps {
		for _, task := range slices.Backward(tasks) {
			succeed(t, "/", "gemmbatch", slices.Concat(task, flags)...)
		}
	}
}

// counted is part of a line of --report.
type counted struct {
	Flops   int64 `json:"flops"`
	Resumed bool  `json:"resumed"`
}

func reportOf(t *testing.T, task []string) (report counted) {
	t.Helper()
	check(t, json.Unmarshal([]byte(succeed(t, "", "gemmbatch", append(task, "--report", "-")...)), &report))
	return report
}

func fails(t *testing.T, task []string, code int, want string) {
	t.Helper()
	if got := invoke(t, "", "gemmbatch", task...); got.code != code || !strings.Contains(got.stderr, want) {
		t.Fatalf("%q: got %+v, want exit %d and %q", task, got, code, want)
	}
}

func TestWorkersAgreeWithTheLocalRun(t *testing.T) {
	for _, c := range []struct{ expression, output, submit, worker string }{
		{expression: "X @ W.T", output: ", order: F", submit: "--verify"},
		{expression: "topk(X @ W.T, 3)"},
		{expression: "(X - mean(X, axis=0)) / std(X, axis=0)"},
		{expression: "orth(X) @ (orth(X).T @ X)"},
		{expression: "X[:1500] @ X[:1500].T", output: ", dtype: float32"},
		{expression: "(X @ W.T) / norm(X @ W.T, axis=0)", submit: "--memory=64MiB --scratch=elsewhere"},
		{expression: "randn(3000, 3000) @ (randn(3000, 3000, seed=1) @ X[:3000])", worker: "--max-memory=64MiB --max-threads=3"},
		{expression: "W[:1] @ W[:1].T"},
		{expression: "lstsq(X, exp(X[:, :3]))", submit: "--verify"},
		{expression: "svd(X.T, k=3)[2]"},
		{expression: "{start: W.T, next: X.T @ tanh(X @ Y / 64) / rows(X), repeat: 3}"},
		{expression: "{start: X, next: Y / norm(Y + X), repeat: 100}", submit: "--memory=40MiB"},
		{expression: "X.T @ X", submit: "--shards=1"},
	} {
		t.Run(c.expression, func(t *testing.T) {
			t.Parallel()
			dir := spreadFolder(t, "job", spreadInputs+"steps:\n  Y: "+c.expression+"\noutputs:\n  Y: {path: '${out}/y.npy'"+c.output+"}\n")
			drive(t, prepare(t, dir, strings.Fields(c.submit)...), strings.Fields(c.worker)...)
			agreesWithLocal(t, dir, "job.yaml", "out", 1e-6)
			if left, again := inWorkspace(t, dir, ""), prepare(t, dir); left != nil || again != nil {
				t.Errorf("publishing left %q, and the steps %q", left, again)
			}
		})
	}
}

func TestANodeWithoutThePlansKernelsSaysSo(t *testing.T) {
	if infos, err := (cpu.Backend{}).Devices(); err != nil || infos[0].Rates[matrix.Int8] == 0 {
		t.Skip("the processor does not multiply bytes")
	}
	const rows = 50000
	dir := spreadFolder(t, "job", "inputs: {G: g.npy}\nsteps: {Y: G.T @ G}\noutputs: {Y: y.npy}\n")
	check(t, save(filepath.Join(dir, "g.npy"), matrixTarget(matrix.Int8, rows, 64), matrix.New(matrix.Int8, rows, 64, matrix.RowMajor)))
	steps := prepare(t, dir)
	drive(t, steps[:1])
	t.Setenv(cpu.KernelVariable, "portable")
	fails(t, steps[1][0], 1, "multiplies int8, which "+runtime.GOARCH+" portable here cannot")
}

func TestWorkersFollowTheFrozenJob(t *testing.T) {
	job := strings.NewReplacer("x.npy", "'${env:FIRST}'", "w.npy", "~/w.npy").Replace(chainJob)
	dir := spreadFolder(t, "job", job)
	t.Setenv("FIRST", "x.npy")
	t.Setenv("HOME", dir)
	steps := prepare(t, dir, "--set", "out="+awkward)
	t.Run("elsewhere", func(t *testing.T) {
		check(t, os.Remove(filepath.Join(dir, "job.yaml")))
		t.Setenv("FIRST", "w.npy")
		t.Setenv("HOME", "")
		t.Setenv("GEMMBATCH_PRECISION", "high")
		drive(t, steps[:1], "--max-threads=2")
		t.Setenv(cpu.KernelVariable, "portable")
		drive(t, steps[1:], "--max-threads=1")
	})
	writeFile(t, filepath.Join(dir, "job.yaml"), job)
	agreesWithLocal(t, dir, "job.yaml", awkward, 1e-12)
}

func TestKilledWorkerResumes(t *testing.T) {
	t.Setenv(runner.CheckpointVariable, "50ms")
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "job.yaml"), longJob)
	steps := prepare(t, dir)
	drive(t, steps[:1])
	killed := exec.Command("gemmbatch", steps[1][0]...)
	check(t, killed.Start())
	await(t, "a checkpoint", func() bool { return hasProgress(t, dir, 0) })
	check(t, killed.Process.Kill())
	if killed.Wait() == nil {
		t.Skip("the shard ended before it could be killed")
	}
	var flops int64
	for shard, task := range steps[1] {
		report := reportOf(t, task)
		if flops += report.Flops; report.Resumed != (shard == 0) {
			t.Errorf("shard %d reports %+v", shard, report)
		}
	}
	if whole := reportOf(t, []string{"run", filepath.Join(dir, "job.yaml"), "--set", "out=local"}).Flops; flops >= whole {
		t.Errorf("after the kill the shards did %d operations, and the whole job has %d", flops, whole)
	}
	drive(t, steps)
	agreesWithLocal(t, dir, "job.yaml", "out", 1e-6)
}

func TestTwoTriesAtOneTaskTakeTurns(t *testing.T) {
	t.Parallel()
	dir := spreadFolder(t, "job", chainJob)
	steps := prepare(t, dir)
	for _, tasks := range steps[:len(steps)-1] {
		var all sync.WaitGroup
		for _, task := range slices.Concat(tasks, tasks) {
			all.Go(func() {
				if got := invoke(t, dir, "gemmbatch", task...); got.code != 0 {
					t.Errorf("%q: %+v", task, got)
				}
			})
		}
		all.Wait()
	}
	drive(t, steps[len(steps)-1:])
	agreesWithLocal(t, dir, "job.yaml", "out", 1e-12)
}

func TestDamageCostsOnlyRecomputation(t *testing.T) {
	for _, pattern := range []string{"*-1-1.done", "plan.json", "manifest.json", "job.yaml", "../*.checkpoint", "../*.pending"} {
		t.Run(pattern, func(t *testing.T) {
			t.Parallel()
			dir := spreadFolder(t, "job", chainJob)
			steps := prepare(t, dir)
			drive(t, steps[:2])
			path := filepath.Join(inWorkspace(t, dir, "")[0], pattern)
			victims, err := filepath.Glob(path)
			check(t, err)
			check(t, os.Truncate(victims[0], 20))
			if got := invoke(t, dir, "gemmbatch", steps[2][0]...); got.code > exitRefused || strings.Contains(got.stderr, "internal error") {
				t.Fatalf("merging: %+v", got)
			}
			drive(t, prepare(t, dir))
			agreesWithLocal(t, dir, "job.yaml", "out", 1e-12)
		})
	}
}

func TestInputChangedBeforeAnyStepPublishesNothing(t *testing.T) {
	t.Parallel()
	dir := spreadFolder(t, "job", productJob)
	for step := range 3 {
		steps := prepare(t, dir)
		drive(t, steps[:step])
		writeRandom(t, filepath.Join(dir, "w.npy"), 48, uint64(10+step))
		fails(t, steps[step][0], exitFailed, "input W changed")
		absent(t, filepath.Join(dir, "out", "y.npy"))
	}
	drive(t, prepare(t, dir))
	agreesWithLocal(t, dir, "job.yaml", "out", 1e-12)
}

func TestSubmissionOfACorrectedVersionStartsAgain(t *testing.T) {
	t.Parallel()
	dir := spreadFolder(t, "job", productJob)
	steps := prepare(t, dir)
	drive(t, steps[:2])
	manifest := steps[0][0][1]
	text, err := os.ReadFile(manifest)
	check(t, err)
	writeFile(t, manifest, regexp.MustCompile(`"revision": \d+,`).ReplaceAllString(string(text), ""))
	fails(t, steps[2][0], exitRefused, "whose results have since been corrected")
	if again := prepare(t, dir); len(again) != len(steps) {
		t.Errorf("preparing again lists only %q", again)
	}
}

func TestWorkerRefusals(t *testing.T) {
	t.Parallel()
	dir := spreadFolder(t, "job", productJob)
	steps := prepare(t, dir)
	worker := slices.Clip(steps[0][0][:2])
	fails(t, steps[1][0], exitFailed, "step 0 has to succeed first")
	drive(t, steps[:1])
	drive(t, [][][]string{steps[1][:1]})
	fails(t, steps[2][0], exitFailed, "shard 1 of step 1 has to succeed first")
	fails(t, append(steps[1][1], "--max-memory=1MiB"), exitFailed, "the plan needs")
	fails(t, append(worker, "--step=1", "--shard=3"), exitRefused, "has no shard 3 of step 1")
	fails(t, append(worker, "--step=3"), exitRefused, "its steps are 0 to 2")
	fails(t, append(worker, "--step=one"), exitRefused, "--step must be a whole number")
	fails(t, worker, exitRefused, "needs one manifest and --step")
	if left := prepare(t, dir); len(left) != 2 || !slices.EqualFunc(left[0], steps[1][1:], slices.Equal) {
		t.Errorf("preparing again lists %q, want two shards and the last step", left)
	}
	if anew := prepare(t, dir, "--shards=2"); len(anew) != 3 || len(anew[1]) != 2 {
		t.Errorf("with another number of shards the steps are %q", anew)
	}
	succeed(t, dir, "gemmbatch", "run", "job.yaml")
	fails(t, steps[2][0], exitRefused, "removed once its outputs are published")
}
