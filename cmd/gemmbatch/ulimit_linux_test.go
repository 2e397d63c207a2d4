package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// hungryJob keeps 137 MiB in memory if it may, and in scratch otherwise.
const hungryJob = `inputs: {X: x.npy}
steps:
  H: X @ X.T
  S: sum(H[1:] + H[:-1], axis=0) / 2 + H[0]
outputs: {S: s.npy}
`

const hungryRows = 6000

// tight starts a script that sets a limit near what the runtime reserves. It keeps
// the threads that the runtime starts by itself from using the limit up.
const tight = "export MALLOC_ARENA_MAX=1; ulimit -s 2048; "

type limited struct {
	*testing.T
	dir, script string
}

func newLimited(t *testing.T, script string) limited {
	l := limited{t, t.TempDir(), script}
	ones := matrix.New(matrix.Float32, hungryRows, 64, matrix.RowMajor)
	matrix.Fill(ones, 1)
	check(t, save(filepath.Join(l.dir, "x.npy"), matrixTarget(matrix.Float32, hungryRows, 64), ones))
	writeFile(t, filepath.Join(l.dir, "job.yaml"), hungryJob)
	return l
}

func (l limited) want(code int, words ...string) outcome {
	l.Helper()
	got := invoke(l.T, l.dir, "sh", slices.Concat([]string{"-c", l.script + `; exec "$@"`, "sh", released(l.T, "gemmbatch")}, words)...)
	if got.code != code || strings.Contains(got.stderr, "goroutine") {
		l.Fatalf("%s; gemmbatch %q: exit %d, want %d\n%s", l.script, words, got.code, code, got.stderr)
	}
	return got
}

func (l limited) wantResult() {
	l.Helper()
	if got := load(l.T, filepath.Join(l.dir, "s.npy")).At(0, hungryRows-1); got != 64*hungryRows {
		l.Errorf("got %v", got)
	}
}

func TestDefaultsFitWithinUlimit(t *testing.T) {
	for name, script := range map[string]string{
		"1 GiB of addresses": tight + "ulimit -v 1048576",
		"data":               tight + "ulimit -d 240000",
		"many processors":    "export GOMAXPROCS=128; ulimit -s 8192; ulimit -v 2000000",
		"large stacks":       "export GOMAXPROCS=16; ulimit -s 65536; ulimit -v 2400000",
	} {
		t.Run(name, func(t *testing.T) {
			l := newLimited(t, script)
			var planned struct {
				Limit int64 `json:"memory_limit_bytes"`
			}
			if check(t, json.Unmarshal([]byte(l.want(0, "plan", "job.yaml", "--json").stdout), &planned)); planned.Limit > 512<<20 {
				t.Errorf("the default memory is %s", sizeText(planned.Limit))
			}
			l.want(0, "run", "job.yaml", "--verify")
			l.wantResult()
		})
	}
}

func TestARefusalUnderUlimitNamesALimitThatWillDo(t *testing.T) {
	advice := regexp.MustCompile(`ulimit (-[vd]) \d+ leaves .* raise the limit to (\d+)\n`)
	for _, c := range []struct{ limit, flags string }{
		{"-v 1000000", "--memory 4GiB --threads 2"},
		{"-d 240000", "--memory 4GiB --threads 2"},
		{"-v 1000000", "--memory 64MiB --threads 64"},
		{"-v 870000", "--threads 1"},
		{"-d 130000", "--threads 1"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			l, words := newLimited(t, tight+"ulimit "+c.limit), append(strings.Fields(c.flags), "job.yaml")
			l.want(exitRefused, append([]string{"plan"}, words...)...)
			message := l.want(exitRefused, append([]string{"run"}, words...)...).stderr
			match := advice.FindStringSubmatch(message)
			if match == nil {
				t.Fatalf("the message is %s", message)
			}
			l.script = tight + "ulimit " + match[1] + " " + match[2]
			l.want(0, append([]string{"run"}, words...)...)
			l.wantResult()
		})
	}
}

func TestMemoryThatThePlanDoesNotTakeNeedNotFitWithinUlimit(t *testing.T) {
	got := newLimited(t, tight+"ulimit -v 1048576").want(0, "eval", "sum(X)", "X=x.npy", "--memory", "4GiB")
	if !strings.Contains(got.stdout, fmt.Sprint(64*hungryRows)) {
		t.Errorf("got %s", got.stdout)
	}
}

func TestALargeArrowOutputTakesNoAddresses(t *testing.T) {
	l := newLimited(t, tight+"ulimit -v 1000000")
	l.want(0, "eval", "X @ X.T", "X={path: x.npy, dtype: float64}", "-o", "h.arrow", "--threads", "2")
	if got := l.want(0, "eval", "H[5999:, 5999:]", "H=h.arrow").stdout; !strings.Contains(got, "64.") {
		t.Errorf("got %s", got)
	}
}

// Some schedulers set ulimit -v to the memory that they allot.
func TestAWorkerLowersItsAllocationToUlimit(t *testing.T) {
	l := newLimited(t, tight+"ulimit -v 1000000")
	for line := range strings.Lines(l.want(0, "submit", "job.yaml", "--shards", "2", "--prepare").stdout) {
		step := strings.Fields(line)
		for shard := range strings.SplitSeq(step[1], ",") {
			l.want(0, "worker", step[2], "--step", step[0], "--shard", shard, "--max-memory", "1000000KiB", "--max-threads", "64")
		}
	}
	l.wantResult()
}

func TestChildrenInheritTheStackLimitAsItWas(t *testing.T) {
	l, program := newLimited(t, ""), released(t, "gemmbatch")
	standIn(t)
	writeFile(t, filepath.Join(filepath.Dir(os.Getenv("CALLS")), "sbatch"), "#!/bin/sh\necho \"stack $(ulimit -s)$GEMMBATCH_RESTARTED_STACK.\" >&2; exit 1\n")
	got := invoke(t, l.dir, "/bin/sh", "-c", `ulimit -s 4096; ulimit -v 4000000; exec "$0" submit job.yaml --shards 2`, program)
	if !strings.Contains(got.stderr, "stack 4096.") {
		t.Errorf("got %s", got.stderr)
	}
}
