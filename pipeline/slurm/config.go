package slurm

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// config is a cluster's settings, a line each, as scontrol prints them.
type config string

func readConfig(ctx context.Context, cluster string) (config, error) {
	text, err := call(ctx, slices.Concat([]string{"scontrol"}, onCluster(cluster), []string{"show", "config"})...)
	return config(text), err
}

func (c config) value(name string) string {
	for line := range strings.Lines(string(c)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func (c config) list(name string) []string { return strings.Split(strings.ToLower(c.value(name)), ",") }

// defaultArraySize is MaxArraySize unless a cluster sets it.
const defaultArraySize = 1001

// arraySize is the most tasks that a job array counted from 0 may have. It is 1 if
// the cluster has no arrays.
func (c config) arraySize() int {
	size, err := strconv.Atoi(c.value("MaxArraySize"))
	if err != nil {
		size = defaultArraySize
	}
	for _, parameter := range c.list("SchedulerParameters") {
		text, found := strings.CutPrefix(parameter, "max_array_tasks=")
		if most, err := strconv.Atoi(text); found && err == nil {
			size = min(size, most)
		}
	}
	return max(size, 1)
}
