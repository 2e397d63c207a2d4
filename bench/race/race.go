// Package race times gemmbatch and its peers as whole processes, from files to
// a synced file, in turns, and checks that their results agree.
package race

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gemmbatch/gemmbatch/bench/peers"
	"github.com/gemmbatch/gemmbatch/bench/report"
	"github.com/gemmbatch/gemmbatch/bench/suite"
)

// Every peer runs once, and is stopped when it is far behind the best so far.
// Only the few that come near the fastest run again.
const (
	patience     = 1.3
	longPatience = 4
	grace        = 0.5 // seconds
	near         = 1.15
	finalists    = 2
)

// briefRuns multiplies the runs of a brief workload.
const briefRuns = 5

// Track is what workloads are run with.
type Track struct {
	Binary string
	Python peers.Python
	// Data keeps inputs between runs. Work is emptied for each workload.
	Data, Work string
	Runs       int
	// Log gets a line for each run.
	Log io.Writer
}

// Run measures one workload of a suite. What goes wrong is in the row.
func (t Track) Run(ctx context.Context, s suite.Suite, w suite.Workload) report.Row {
	row := report.Row{
		Name: w.Name, Expr: w.Job.Expr, Shapes: w.Job.Shapes(), Budget: w.Job.Memory,
		Target: w.Target, Headline: w.Headline,
	}
	if err := errors.Join(t.measure(ctx, s, w, &row), os.RemoveAll(t.Work)); err != nil {
		row.Failure = err.Error()
		fmt.Fprintf(t.Log, "%s: %v\n", w.Name, err)
	}
	return row
}

func (t Track) measure(ctx context.Context, s suite.Suite, w suite.Workload, row *report.Row) error {
	inputs, err := t.prepare(ctx, w)
	if err != nil {
		return err
	}
	if w.Ops > 0 {
		if row.Limit, err = t.limit(ctx, w); err != nil {
			return err
		}
	}
	row.Peers = make([]report.Times, len(w.Peers))
	ours, rivals := t.gemmbatch(w.Job, "gemmbatch", &row.Ours), t.rivals(w, row.Peers)
	lap := func(c contender, allowed float64) error {
		if w.Cold {
			if err := evict(inputs); err != nil {
				return err
			}
		}
		if err := c.run(ctx, time.Duration(allowed*float64(time.Second))); err != nil {
			return fmt.Errorf("%s: %w", c.times.Name, err)
		}
		fmt.Fprintf(t.Log, "%-20s %-15s %s\n", w.Name, c.times.Name, c.times.Last())
		return nil
	}

	if err := lap(ours, 0); err != nil {
		return err
	}
	for _, rival := range rivals {
		if err := lap(rival, allowance(s, *row)); err != nil {
			return err
		}
	}
	rivals = slices.DeleteFunc(rivals, func(c contender) bool { return c.times.Stopped })
	if len(rivals) > 0 {
		if row.Difference, err = t.Python.Compare(ctx, ours.output, outputs(rivals), w); err != nil {
			return err
		}
	}
	field := append([]contender{ours}, shortlist(rivals)...)
	runs := t.Runs
	if w.Brief {
		runs *= briefRuns
	}
	for range runs - 1 {
		// Whatever a run leaves behind for the next then falls on each side in turn.
		slices.Reverse(field)
		for _, c := range field {
			if err := lap(c, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// prepare makes the inputs, brings them into the page cache unless the workload
// is cold, and returns their files.
func (t Track) prepare(ctx context.Context, w suite.Workload) ([]string, error) {
	inputs := slices.Clone(w.Job.Inputs)
	for _, peer := range w.Peers {
		if peer.Job != nil {
			inputs = append(inputs, peer.Job.Inputs...)
		}
	}
	if err := t.Python.Make(ctx, t.Data, inputs); err != nil {
		return nil, err
	}
	files, err := t.files(inputs)
	if err != nil || w.Cold {
		return files, err
	}
	_, err = readAll(files, w.Job.Cores())
	return files, err
}

func (t Track) files(inputs []suite.Input) ([]string, error) {
	var files []string
	for _, in := range inputs {
		err := filepath.WalkDir(filepath.Join(t.Data, in.File()), func(path string, entry os.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files = append(files, path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// allowance is how many seconds the next peer may take on its first run; 0 for no end.
func allowance(s suite.Suite, row report.Row) float64 {
	best, ok := row.Fastest()
	switch {
	case !ok:
		return 0
	case s.EveryPeer:
		return best.Median()*longPatience + grace
	default:
		return best.Median()*patience + grace
	}
}

func shortlist(rivals []contender) []contender {
	slices.SortFunc(rivals, func(a, b contender) int { return cmp.Compare(a.times.Median(), b.times.Median()) })
	count := 0
	for count < min(len(rivals), finalists) && rivals[count].times.Median() <= near*rivals[0].times.Median() {
		count++
	}
	return rivals[:count]
}

func outputs(field []contender) []string {
	paths := make([]string, len(field))
	for i, c := range field {
		paths[i] = c.output
	}
	return paths
}
