package suite

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// Suite is a named list of workloads.
type Suite struct {
	Name, About string
	// WorstFirst sorts the table by ratio.
	WorstFirst bool
	// EveryPeer shows each peer's time, and so waits longer for the slow ones.
	EveryPeer bool

	build func(sizer) []Workload
}

// All lists the suites. A new one is a function and a line here.
var All = []Suite{
	{Name: "table", About: "the headline workloads, against every kind of peer", build: table},
	{Name: "jobs", About: "whole jobs from their usual formats, against the usual tool and an expert's script", build: wholeJobs, EveryPeer: true},
	{Name: "variety", About: "many shapes, types, formats and settings, against NumPy", build: variety, WorstFirst: true},
	{Name: "arrow", About: "Arrow inputs, against NPY and against pyarrow", build: arrow},
	{Name: "tables", About: "Parquet and CSV files, against NPY, pyarrow and polars", build: tables, EveryPeer: true},
	{Name: "solvers", About: "decompositions, systems of equations and least squares, against NumPy", build: solvers},
	{Name: "journal", About: "the cost of checkpoints in a long run", build: journal},
	{Name: "shards", About: "a job in two one-thread shards, against one", build: shards},
	{Name: "cold", About: "a 30 GB input that is not in the page cache", build: cold, EveryPeer: true},
}

// Find returns the suite with that name.
func Find(name string) (Suite, error) {
	var names []string
	for _, s := range All {
		names = append(names, s.Name)
	}
	i := slices.Index(names, name)
	if i < 0 {
		return Suite{}, fmt.Errorf("there is no suite %q; the suites are %s", name, strings.Join(names, ", "))
	}
	return All[i], nil
}

// Sizes changes the dimensions of every workload. Memory budgets stay.
type Sizes struct {
	// Scale multiplies the long dimensions.
	Scale float64 `json:"scale"`
	// Jitter moves each dimension up or down by at most this fraction.
	Jitter float64 `json:"jitter"`
	Seed   uint64  `json:"seed"`
}

// Workloads returns the suite at those sizes, the same every time.
func (s Suite) Workloads(sizes Sizes) []Workload {
	return s.build(sizer{sizes, rand.New(rand.NewPCG(sizes.Seed, 0))})
}

// sizer draws a new jitter at each call, so a dimension that two matrices share
// is asked for once.
type sizer struct {
	Sizes
	random *rand.Rand
}

// leastLong keeps a scaled dimension above the k of top-k, whatever the scale.
const leastLong = 32

func (s sizer) long(n int) int { return max(s.near(float64(n)*s.Scale), leastLong) }

func (s sizer) short(n int) int { return max(s.near(float64(n)), 1) }

func (s sizer) near(n float64) int {
	return int(math.Round(n * (1 + s.Jitter*(2*s.random.Float64()-1))))
}
