package slurm

import (
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/spread"
)

func parsed(t *testing.T, flags string) options {
	t.Helper()
	all, err := parseOptions(strings.Fields(flags))
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestAllocationFromFlags(t *testing.T) {
	for flags, want := range map[string]spread.Allocation{
		"":                                   {},
		"--exclusive --mem=0":                {},
		"--mem 500 -c8":                      {Memory: 500 << 20, Threads: 8},
		"--mem=1G --mem=2gb -p big":          {Memory: 2 << 30},
		"--cpus-per-task 4 --mem-per-cpu=1T": {Memory: 4 << 40, Threads: 4},
		"--mem-per-cpu=2048K -N 1":           {Memory: 2 << 20},
		"--tres-per-task=gres/gpu:a100=1,cpu=6 --mem-per-cpu=1G": {Memory: 6 << 30, Threads: 6},
		"--tres-per-task cpu:3":                                  {Threads: 3},
		"--mem=lots --cpus-per-task=many":                        {},
	} {
		if got := parsed(t, flags).allocation(); got != want {
			t.Errorf("%q gives %+v, want %+v", flags, got, want)
		}
	}
}

func TestOptionsAreRequestedUnlessFlagsDoSo(t *testing.T) {
	gpu := jobs.Options{Threads: 4, Memory: 3 << 30, Device: jobs.Device{Backend: "cuda"}}
	for _, c := range []struct {
		options     jobs.Options
		flags, want string
	}{
		{jobs.Options{}, "", ""},
		{jobs.Options{Memory: 3 << 30}, "", "--mem=4097M"},
		{gpu, "", "--cpus-per-task=4 --mem=5121M --gres=gpu:1"},
		{jobs.Options{Memory: 3 << 30, Device: jobs.Device{Backend: "cuda", Indexed: true, Peers: 1 << 1}}, "", "--mem=6145M --gres=gpu:2"},
		{gpu, "--tres-per-task=cpu=8,gres/gpu=1", "--mem=5121M"},
		{gpu, "--tres-per-task=gres:gpu:a100:1", "--cpus-per-task=4 --mem=5121M"},
		{gpu, "--tres-per-task=cpu:8,license/cpu=1", "--mem=5121M --gres=gpu:1"},
		{gpu, "-c 2 --mem-per-cpu=1G -G a100:1", ""},
	} {
		if got := strings.Join(parsed(t, c.flags).requests(c.options), " "); got != c.want {
			t.Errorf("%+v with %q asks for %q, want %q", c.options, c.flags, got, c.want)
		}
	}
}

func TestFlagsThatWouldBreakTheChain(t *testing.T) {
	for _, flags := range []string{"-a 1-3", "--wrap=true", "-W", "--test-only", "-n2", "--nodes=1-4", "script.sh", "--mem=1G script.sh", "-p a b", "-", "--"} {
		if _, err := parseOptions(strings.Fields(flags)); err == nil {
			t.Errorf("%q is accepted", flags)
		}
	}
}

func TestRanges(t *testing.T) {
	if got, want := ranges([]int{1001, 1002, 1003, 1005, 1007, 1008}, 1001), "0-2,4,6-7"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
