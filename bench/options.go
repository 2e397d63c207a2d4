package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/bench/suite"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
)

type options struct {
	suites              []suite.Suite
	sizes               suite.Sizes
	runs                int
	only, peers         []string
	noPeers             bool
	binary, python, dir string
	from, json, chart   string
}

func parse(args []string, log io.Writer) (options, error) {
	var o options
	cache, _ := os.UserCacheDir() // without one, the folder is made in the current one
	list := func(names *[]string) func(string) error {
		return func(text string) error { *names = strings.Split(text, ","); return nil }
	}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(log)
	flags.IntVar(&o.runs, "runs", 3, "runs of each program, of which the median counts")
	flags.Float64Var(&o.sizes.Scale, "scale", 1, "multiply the long dimensions by this `factor`")
	flags.Float64Var(&o.sizes.Jitter, "jitter", 0, "move each dimension at random by at most this `fraction`")
	flags.Uint64Var(&o.sizes.Seed, "seed", 1, "seed of the jitter")
	flags.Func("only", "run only the workloads with these `names`, separated by commas", list(&o.only))
	flags.Func("peers", "run only these `peers`, such as numpy,mmap,blocked,dask,torch,pyarrow", list(&o.peers))
	flags.BoolVar(&o.noPeers, "no-peers", false, "time only gemmbatch, and compare nothing")
	flags.StringVar(&o.binary, "binary", "", "the gemmbatch `program` to time (default: build one from this tree)")
	flags.StringVar(&o.python, "python", cmp.Or(os.Getenv("GEMMBATCH_PYTHON"), "python3"), "the peers' `interpreter`")
	flags.StringVar(&o.dir, "dir", filepath.Join(cache, "gemmbatch-bench"), "`folder` for outputs, and for inputs, which are kept")
	flags.StringVar(&o.json, "json", "", "save the results in this `file`")
	flags.StringVar(&o.from, "from", "", "start from the results saved in this `file`; rows measured now replace theirs")
	flags.StringVar(&o.chart, "chart", "", "draw the first suite in this SVG `file`")
	flags.Usage = func() {
		fmt.Fprint(log, "Usage: go run ./bench [flags] SUITE...\n\nSuites:\n")
		for _, s := range suite.All {
			fmt.Fprintf(log, "  %-8s %s\n", s.Name, s.About)
		}
		fmt.Fprint(log, "\nFlags:\n")
		flags.PrintDefaults()
	}
	for {
		if err := flags.Parse(args); err != nil {
			return o, err
		}
		if flags.NArg() == 0 {
			return o, o.check()
		}
		s, err := suite.Find(flags.Arg(0))
		if err != nil {
			return o, err
		}
		o.suites, args = append(o.suites, s), flags.Args()[1:]
	}
}

func (o options) check() error {
	switch {
	case len(o.suites) == 0 && o.from == "":
		return errors.New("name a suite, as in: go run ./bench table (-help lists them)")
	case o.runs < 1 || !(o.sizes.Scale > 0):
		return errors.New("-runs and -scale must be above 0")
	case !(o.sizes.Jitter >= 0 && o.sizes.Jitter < 1):
		return errors.New("-jitter is a fraction below 1, such as 0.1")
	}
	var workloads, peers []string
	for _, s := range o.suites {
		for _, w := range s.Workloads(o.sizes) {
			workloads = append(workloads, w.Name)
			for _, peer := range w.Peers {
				peers = append(peers, peer.Name)
			}
		}
	}
	return errors.Join(among("-only", o.only, workloads), among("-peers", o.peers, peers))
}

func among(option string, names, known []string) error {
	slices.Sort(known)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s: %q is not one of %s", option, name, strings.Join(slices.Compact(known), ", "))
		}
	}
	return nil
}

// workloads returns what the options leave of a suite.
func (o options) workloads(s suite.Suite) []suite.Workload {
	chosen := slices.DeleteFunc(s.Workloads(o.sizes), func(w suite.Workload) bool {
		return o.only != nil && !slices.Contains(o.only, w.Name)
	})
	for i, w := range chosen {
		chosen[i].Job.AVX2 = w.Job.AVX2 || os.Getenv(cpu.KernelVariable) == "avx2"
		chosen[i].Peers = slices.DeleteFunc(w.Peers, func(p suite.Peer) bool {
			return o.noPeers || o.peers != nil && !slices.Contains(o.peers, p.Name)
		})
	}
	return chosen
}
