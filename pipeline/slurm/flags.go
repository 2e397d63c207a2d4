package slurm

import (
	"cmp"
	"fmt"
	"math/bits"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/spread"
)

// option is one of sbatch's flags, with its value if that is a word of its own.
type option []string

// shortNames has the one-letter flags that matter here.
var shortNames = map[byte]string{
	'a': "array", 'c': "cpus-per-task", 'd': "dependency", 'G': "gpus", 'J': "job-name",
	'M': "clusters", 'n': "ntasks", 'N': "nodes", 'W': "wait",
}

func (o option) parse() (name, value string) {
	if long, ok := strings.CutPrefix(o[0], "--"); ok {
		if name, value, _ = strings.Cut(long, "="); name == "cluster" { // sbatch takes either
			name = "clusters"
		}
	} else {
		name, value = shortNames[o[0][1]], o[0][2:]
	}
	if len(o) > 1 {
		value = o[1]
	}
	return name, value
}

// clashes are the flags that would break the chain of steps.
var clashes = map[string]string{
	"array":     "--shards sets the size of each array",
	"wrap":      "gemmbatch supplies the script",
	"wait":      "put --wait before the --",
	"test-only": "put --dry-run before the --",
}

// options are the flags that the user gave for sbatch.
type options []option

func parseOptions(words []string) (all options, err error) {
	for _, word := range words {
		last := len(all) - 1
		switch {
		case len(word) > 1 && word[0] == '-' && word != "--":
			all = append(all, option{word})
		case last >= 0 && len(all[last]) == 1 && !strings.Contains(all[last][0], "="):
			all[last] = append(all[last], word)
		default: // sbatch would take it for the script
			return nil, fmt.Errorf("%q is not a flag of sbatch, and submit takes one job file", word)
		}
	}
	for _, o := range all {
		name, value := o.parse()
		why := clashes[name]
		if (name == "nodes" || name == "ntasks") && value != "1" {
			why = "each shard is one process on one node, and --shards says how many there are"
		}
		if why != "" {
			return nil, fmt.Errorf("%s cannot be passed to sbatch: %s", strings.Join(o, " "), why)
		}
	}
	return all, nil
}

// variables stand for flags that matter here. A later one overrides an earlier one,
// and a flag overrides them all.
var variables = []struct{ name, flag string }{
	{"SBATCH_CLUSTERS", "clusters"}, {"SLURM_CLUSTERS", "clusters"},
	{"SBATCH_CPUS_PER_GPU", "cpus-per-gpu"}, {"SBATCH_TRES_PER_TASK", "tres-per-task"},
	{"SBATCH_MEM_PER_NODE", "mem"}, {"SBATCH_MEM_PER_CPU", "mem-per-cpu"}, {"SBATCH_MEM_PER_GPU", "mem-per-gpu"},
	{"SBATCH_GRES", "gres"}, {"SBATCH_GPUS", "gpus"}, {"SBATCH_GPUS_PER_NODE", "gpus-per-node"},
	{"SBATCH_GPUS_PER_TASK", "gpus-per-task"}, {"SBATCH_GPUS_PER_SOCKET", "gpus-per-socket"},
}

func fromEnvironment() (all options) {
	for _, v := range variables {
		if value := os.Getenv(v.name); value != "" {
			all = append(all, option{"--" + v.flag, value})
		}
	}
	return all
}

// value is that of the last flag with the name.
func (all options) value(name string) string {
	for _, o := range slices.Backward(all) {
		if is, value := o.parse(); is == name {
			return value
		}
	}
	return ""
}

// has reports whether any of these flags is given.
func (all options) has(names ...string) bool { return len(all.without(names...)) < len(all) }

func (all options) without(names ...string) options {
	return slices.DeleteFunc(slices.Clone(all), func(o option) bool {
		name, _ := o.parse()
		return slices.Contains(names, name)
	})
}

// perTask is what follows a resource's name in --tres-per-task, and whether it is
// there. Slurm's versions write cpu=4 or cpu:4, and gres/gpu=1 or gres:gpu:1.
func (all options) perTask(resource string) (string, bool) {
	for item := range strings.SplitSeq(all.value("tres-per-task"), ",") {
		item = strings.NewReplacer("gres/", "", "gres:", "", "=", ":").Replace(strings.ToLower(item))
		if name, amount, _ := strings.Cut(item, ":"); name == resource {
			return amount, true
		}
	}
	return "", false
}

// allocation is what the flags tell of each task's share of a node.
func (all options) allocation() (a spread.Allocation) {
	cpus, _ := all.perTask("cpu")
	a.Threads, _ = strconv.Atoi(cmp.Or(all.value("cpus-per-task"), cpus)) // sbatch refuses a bad value
	for _, o := range all {
		switch name, value := o.parse(); name {
		case "mem":
			a.Memory = size(value)
		case "mem-per-cpu":
			a.Memory = size(value) * int64(max(a.Threads, 1))
		case "mem-per-gpu":
			a.Memory = 0
		}
	}
	return a
}

// size reads Slurm's form of one: mebibytes, unless it ends in K, M, G or T.
func size(text string) int64 {
	text = strings.TrimSuffix(strings.ToUpper(text), "B")
	digits := strings.TrimRight(text, "KMGT")
	n, _ := strconv.ParseInt(digits, 10, 32)
	return n << (10 * (1 + strings.Index("KMGT", cmp.Or(text[len(digits):], "M"))))
}

// requests asks for what a job's options name and the flags leave open.
func (all options) requests(o jobs.Options) (words []string) {
	if _, cpus := all.perTask("cpu"); o.Threads > 0 && !cpus && !all.has("cpus-per-task", "cpus-per-gpu") {
		words = append(words, fmt.Sprint("--cpus-per-task=", o.Threads))
	}
	count := 1
	if d := o.Device; d.Peers != 0 { // an allocation's GPUs are numbered from 0
		count = max(d.Index+1, bits.Len64(d.Peers))
	}
	if o.Memory > 0 && !all.has("mem", "mem-per-cpu", "mem-per-gpu") {
		// The page cache counts against the allocation too, as does a GPU's runtime.
		mebibytes := (o.Memory+o.Memory/3)>>20 + 1
		if o.Device.Backend == "cuda" || o.Device.Backend == "opencl" {
			mebibytes += 1024 * int64(count)
		}
		words = append(words, fmt.Sprintf("--mem=%dM", mebibytes))
	}
	if _, gpus := all.perTask("gpu"); o.Device.Backend == "cuda" && !gpus &&
		!all.has("gres", "gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket") {
		words = append(words, fmt.Sprint("--gres=gpu:", count))
	}
	return words
}
