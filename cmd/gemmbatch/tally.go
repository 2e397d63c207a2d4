package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gemmbatch/gemmbatch/pipeline/batch"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

// tally sums up the runs of one job file.
type tally struct {
	source  *batch.Source
	runs    map[runner.Status]int64
	seconds float64
	// lines name the first few that would run.
	lines []string
}

// tallies are in the order that the files first ran.
type tallies []*tally

func (all *tallies) of(source *batch.Source) *tally {
	i := slices.IndexFunc(*all, func(t *tally) bool { return t.source == source })
	if i < 0 {
		i, *all = len(*all), append(*all, &tally{source: source, runs: map[runner.Status]int64{}})
	}
	return (*all)[i]
}

func (all *tallies) add(source *batch.Source, report runner.Report) {
	t := all.of(source)
	t.runs[report.Status]++
	t.seconds += report.Seconds
}

func (all *tallies) print(w io.Writer) {
	for _, t := range *all {
		fmt.Fprintf(w, "%s in %s\n", t.text("done", "failed"), durationText(t.seconds))
	}
}

// text is as in "job.yaml: 31 runs: 2 done, 29 up to date".
func (t *tally) text(done, failed string) string {
	var counts []string
	var total int64
	for _, kind := range []struct {
		status runner.Status
		words  string
	}{{runner.Done, done}, {runner.Fresh, "up to date"}, {runner.Failed, failed}} {
		if n := t.runs[kind.status]; n > 0 {
			counts, total = append(counts, humanize.Comma(n)+" "+kind.words), total+n
		}
	}
	return fmt.Sprintf("%s: %s: %s", printable(t.source.File), runsText(total), strings.Join(counts, ", "))
}

func runsText(n int64) string {
	if n == 1 {
		return "1 run"
	}
	return humanize.Comma(n) + " runs"
}

// manyForecasts sums up the plans of jobs that have many runs.
type manyForecasts struct{ tallies }

// mostListed is how many of a job's runs plan names.
const mostListed = 10

// add takes a nil forecast for a run that is up to date. It reports whether the forecast is
// the first of its job that would run, which is worth showing in full.
func (m *manyForecasts) add(e *batch.Entry, f *runner.Forecast, err error) (first bool) {
	t := m.of(e.Source)
	switch {
	case err != nil:
		t.runs[runner.Failed]++
	case f == nil || !f.WouldRun:
		t.runs[runner.Fresh]++
	default:
		if t.runs[runner.Done]++; len(t.lines) < mostListed {
			t.lines = append(t.lines, fmt.Sprintf("%s: %s", e.Settings, f.Reason))
		}
		return t.runs[runner.Done] == 1
	}
	return false
}

func (m *manyForecasts) print(pages *listing) {
	for _, t := range m.tallies {
		w := pages.next()
		fmt.Fprintln(w, t.text("would run", "would fail"))
		for _, line := range t.lines {
			fmt.Fprintln(w, " ", line)
		}
		if more := t.runs[runner.Done] - mostListed; more > 0 {
			fmt.Fprintf(w, "  and %s more; --json lists them all\n", humanize.Comma(more))
		}
	}
}
