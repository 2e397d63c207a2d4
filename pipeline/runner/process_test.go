package runner_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

var (
	kills = flag.Int("kills", 10, "how many runs TestKills ends with SIGKILL")
	seed  = flag.Uint64("seed", 1, "chooses the moments of the kills")
)

var programFolder string

// program builds the command once.
var program = sync.OnceValues(func() (path string, err error) {
	if programFolder, err = os.MkdirTemp("", "gemmbatch"); err != nil {
		return "", err
	}
	path = filepath.Join(programFolder, "gemmbatch")
	return path, need.Build(path, need.Command)
})

func TestMain(m *testing.M) {
	m.Run()
	os.RemoveAll(programFolder)
}

// process is a run of the real command on the rig's job.
type process struct {
	*exec.Cmd
	report, messages bytes.Buffer
}

func (r *rig) command(flags ...string) *process {
	need.Sources(r.T)
	path, err := program()
	r.must(err)
	p := &process{Cmd: exec.CommandContext(r.Context(), path, append([]string{"run", "job.yaml", "--report", "-"}, flags...)...)}
	p.Dir, p.Stdout, p.Stderr = r.dir, &p.report, &p.messages
	return p
}

// finish waits for a process that must end with that exit code.
func (r *rig) finish(p *process, code int) (report runner.Report) {
	r.Helper()
	if p.Process == nil {
		r.must(p.Start())
	}
	if p.ProcessState == nil {
		_ = p.Wait() // the code says it all
	}
	if p.ProcessState.ExitCode() != code {
		r.Fatalf("%v, want exit %d: %s", p.ProcessState, code, &p.messages)
	}
	var line struct {
		Status  runner.Status
		Resumed bool
		Error   string
	}
	r.must(json.Unmarshal(p.report.Bytes(), &line))
	return runner.Report{Status: line.Status, Resumed: line.Resumed, Error: line.Error}
}

// spilling has an intermediate that is too large for memory and too dear to recompute.
const spilling = `
vars: {scale: 2}
inputs: {X: x-*.npy, W: w.npy}
steps:
  Q: orth(X @ W)
  G: ${scale} * Q.T @ X
  P: Q @ G[:, :16]
outputs: {P: out/p.arrow, G: out/g.npy}
options: {scratch: fast}
`

// tiled has products whose operands and results are all cut into tiles.
const tiled = `
vars: {scale: 2}
inputs: {X: x-*.npy, W: w.npy}
steps:
  H: X @ W
  G: ${scale} * H.T @ H
  P: H @ G
outputs: {P: out/p.arrow, G: {path: out/g.npy, order: F}}
`

// recurring has a state in scratch and one in memory.
const recurring = `
vars: {scale: 2}
inputs: {X: x-*.npy, W: w.npy}
steps:
  H: {start: X, next: tanh(H @ G + X), repeat: 6}
  G: {start: "${scale} * W", next: H.T @ X / rows(X), repeat: 6}
outputs: {H: out/h.arrow, G: out/g.npy}
`

func TestKills(t *testing.T) {
	t.Setenv(runner.CheckpointVariable, "10ms")
	cases := map[string]struct {
		job        string
		rows, cols int
	}{"whitening": {whitening, 100_000, 64}, "spilling": {spilling, 100_000, 64}, "tiled": {tiled, 1600, 1600}, "recurring": {recurring, 100_000, 64}}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.rows, c.cols)
			r.write("job.yaml", c.job)
			r.killRepeatedly((*kills+len(cases)-1)/len(cases), "--memory", "64MiB")
		})
	}
}

// killRepeatedly moves between two versions of the job, killing runs until one gets through.
func (r *rig) killRepeatedly(count int, flags ...string) {
	version := func(i int) *process { return r.command(append(flags, "--set", fmt.Sprint("scale=", 2+i))...) }
	var want [2]map[string][]byte
	took := time.Hour
	for i := range want {
		p, start := version(i), time.Now()
		r.finish(p, 0)
		took, want[i] = min(took, time.Since(start)), r.outputs()
	}

	// Resumed runs are shorter, so they bring the end of the job within the window.
	moments, window := rand.New(rand.NewPCG(*seed, 0)), took/2
	finished, resumed := 0, 0
	for killed, next := 0, 0; ; {
		p := version(next)
		r.must(p.Start())
		timer := time.AfterFunc(time.Duration(moments.Int64N(int64(window))), func() { _ = p.Process.Kill() })
		if killed >= count {
			timer.Stop()
		}
		_ = p.Wait()
		timer.Stop()
		if !p.ProcessState.Exited() {
			killed++
			got := r.outputs()
			for name := range want[0] {
				if len(got) != len(want[0]) || !bytes.Equal(got[name], want[0][name]) && !bytes.Equal(got[name], want[1][name]) {
					r.Fatalf("after kill %d, %s is neither old nor new, or has strange neighbours", killed, name)
				}
			}
			continue
		}
		if finished++; r.finish(p, 0).Resumed {
			resumed++
		}
		r.wantOutputs(want[next])
		r.wantNoLeftovers()
		if next = 1 - next; killed >= count {
			r.Logf("%d kills within %v of the start; %d runs finished, %d of them resumed", killed, window, finished, resumed)
			return
		}
	}
}

func (r *rig) awaitBook(kind string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if found, _ := filepath.Glob(r.path("out/.gemmbatch/*/*." + kind)); len(found) > 0 {
			return
		}
	}
	r.Fatalf("no %s appeared", kind)
}

func TestASignalEndsTheRunAndKeepsItsProgress(t *testing.T) {
	t.Setenv(runner.CheckpointVariable, "50ms")
	for signal, code := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGINT: 130} {
		r := newRig(t, 2, 2)
		r.write("job.yaml", "steps: {X: 'randn(4000000000, 512)', G: X.T @ X}\noutputs: {G: out/g.npy}\n")
		p := r.command()
		r.must(p.Start())
		r.awaitBook("checkpoint")
		r.finish(r.command(), 75)
		sent := time.Now()
		r.must(p.Process.Signal(signal))
		r.finish(p, code)
		t.Logf("%v ended the run in %v", signal, time.Since(sent))
		if len(r.outputs()) > 0 || !r.forecast().WouldResume {
			t.Fatalf("after %v there is an output or no progress", signal)
		}
	}
}

func TestAFileSizeLimitLeavesTheOldOutputs(t *testing.T) {
	r := newRig(t, 6000, 64)
	r.want(runner.Done)
	old := r.outputs()
	p := r.command("--set", "scale=3")
	p.Path, p.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", `ulimit -f 256 && exec "$@"`, "sh"}, p.Args)
	if text := r.finish(p, 1).Error; !strings.Contains(text, "p.arrow: file too large") {
		t.Fatalf("the error is %q", text)
	}
	r.wantOutputs(old)
	r.wantNoLeftovers()
}
