package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/bench/suite"
)

// column has a cell for each row that did not fail. It is left out if all are empty.
type column struct {
	title   string
	numeric bool
	cell    func(Row) string
}

// ofFastest makes a cell that is empty where there is no peer.
func ofFastest(cell func(Row, Times) string) func(Row) string {
	return func(r Row) string {
		if best, ok := r.Fastest(); ok {
			return cell(r, best)
		}
		return ""
	}
}

var columns = []column{
	{"Job", false, func(r Row) string { return "`" + r.Expr + "`, " + r.Shapes }},
	{"Budget", true, func(r Row) string { return cmp.Or(r.Budget, "default") }},
	{"gemmbatch", true, func(r Row) string { return seconds(r.Ours.Median()) }},
	{"Fastest peer", false, ofFastest(func(_ Row, best Times) string { return best.summary() })},
	{"Ratio", true, ofFastest(func(r Row, _ Times) string { return times(r.Ratio()) })},
	{"Target", true, ofFastest(func(r Row, _ Times) string { return r.verdict() })},
	{"Share of limit", false, Row.share},
	{"Memory", true, func(r Row) string { return mebibytes(r.Ours.PeakBytes) }},
	{"Peer's memory", true, ofFastest(func(_ Row, best Times) string { return mebibytes(best.PeakBytes) })},
}

// Markdown shows a table of the suite s, then how it was measured and what failed.
func Markdown(s suite.Suite, t Table, method Method) string {
	rows := slices.DeleteFunc(slices.Clone(t.Rows), func(r Row) bool { return r.Failure != "" })
	if s.WorstFirst {
		slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(a.Ratio(), b.Ratio()) })
	}
	shown := append([]column{{"Workload", false, func(r Row) string { return r.Name }}}, columns...)
	if s.EveryPeer {
		shown = append(shown, column{"Other peers", false, Row.others})
	}
	var text strings.Builder
	fmt.Fprintf(&text, "### %s\n\n%s\n", s.Name, grid(shown, rows))
	if mean, count := t.Mean(); mean > 0 {
		fmt.Fprintf(&text, "Geometric mean of the first %d: **%s**.\n\n", count, times(mean))
	}
	fmt.Fprintf(&text, "%s; %s. Median of %d, scale %g", method.Machine, t.Libraries, method.Runs, method.Sizes.Scale)
	if method.Sizes.Jitter != 0 {
		fmt.Fprintf(&text, ", jitter %g with seed %d", method.Sizes.Jitter, method.Sizes.Seed)
	}
	text.WriteString(". Memory is the resident peak, mapped file pages included.\n")
	for _, r := range t.Rows {
		if r.Failure != "" {
			fmt.Fprintf(&text, "\n**%s failed**\n\n```\n%s\n```\n", r.Name, r.Failure)
		}
	}
	return text.String()
}

func grid(columns []column, rows []Row) string {
	lines := make([]string, 2+len(rows))
	for _, c := range columns {
		if !slices.ContainsFunc(rows, func(r Row) bool { return c.cell(r) != "" }) {
			continue
		}
		lines[0] += "| " + c.title + " "
		lines[1] += "|---"
		if c.numeric {
			lines[1] += ":"
		}
		for i, r := range rows {
			lines[2+i] += "| " + c.cell(r) + " "
		}
	}
	if len(rows) == 0 {
		return ""
	}
	return strings.Join(lines, "|\n") + "|\n"
}

func (r Row) verdict() string {
	if r.Ratio() < r.Target {
		return fmt.Sprintf("%g×, missed", r.Target)
	}
	return fmt.Sprintf("%g×", r.Target)
}

// share is the least time for the arithmetic and the reading, over ours.
func (r Row) share() string {
	l := r.Limit
	if l == nil {
		return ""
	}
	arithmetic, reading := l.Ops/l.OpsPerSecond, float64(l.Bytes)/l.BytesPerSecond
	least := arithmetic + reading // the same cores copy from the page cache
	if l.Cold {
		least = max(arithmetic, reading)
	}
	return fmt.Sprintf("%.0f%% (%.0f Gop/s, %.1f GB/s)", 100*least/r.Ours.Median(), l.OpsPerSecond/1e9, l.BytesPerSecond/1e9)
}

func (r Row) others() string {
	best, _ := r.Fastest()
	var parts []string
	for _, peer := range r.Peers {
		if peer.Name != best.Name {
			parts = append(parts, peer.summary())
		}
	}
	return strings.Join(parts, ", ")
}

func (t Times) summary() string { return t.Name + " " + t.show(t.Median()) }

// Last describes the latest run.
func (t Times) Last() string { return t.show(t.Seconds[len(t.Seconds)-1]) }

func (t Times) show(took float64) string {
	if t.Stopped {
		return "over " + seconds(took)
	}
	return seconds(took)
}

func seconds(s float64) string {
	if s < 0.1 {
		return fmt.Sprintf("%.1f ms", 1000*s)
	}
	return strings.TrimSuffix(fmt.Sprintf("%#.3g", s), ".") + " s"
}

func times(ratio float64) string { return fmt.Sprintf("%.2f×", ratio) }

func mebibytes(bytes int64) string { return fmt.Sprintf("%.0f MiB", float64(bytes)/(1<<20)) }
