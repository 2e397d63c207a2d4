package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// A plan is to fit on a screen. Its JSON leaves nothing out.
const (
	pageWidth = 80
	// passLines is for all the passes that are shown in full, and mostItems bounds any list.
	passLines, mostItems = 34, 4
)

// page is the text of a plan.
type page struct{ lines []string }

// line shortens what does not fit, but keeps the suffix.
func (pg *page) line(label, text, suffix string) {
	if text == "" { // the label is a title
		text = label
	} else {
		text = fmt.Sprintf("%-12s%s", label, text)
	}
	if runes, room := []rune(text), pageWidth-len([]rune(suffix)); len(runes) > room {
		text = string(runes[:room-1]) + "…"
	}
	pg.lines = append(pg.lines, text+suffix)
}

// list has add write the first few of that many items, and counts the rest.
func (pg *page) list(count int, add func(i int)) {
	for i := range count {
		if i == mostItems && count > mostItems+1 {
			pg.line("", fmt.Sprintf("and %d more", count-i), "")
			return
		}
		add(i)
	}
}

// first is the label for the first item of a list.
func first(i int, label string) string { return [...]string{label, ""}[min(i, 1)] }

// passes shows the longest in full, as far as there is room, and a line for each run of others.
func (pg *page) passes(p *Plan) {
	inFull := p.worthShowing()
	// A loop is set apart if it has such a pass, or if there are few.
	apart := func(l *Loop) *Loop {
		if l != nil && (len(p.Loops) <= mostItems || slices.Contains(inFull[l.First:][:l.Count], true)) {
			return l
		}
		return nil
	}
	for start, end := 0, 1; start < len(p.Passes); start, end = end, end+1 {
		loop := apart(p.Passes[start].Loop)
		for !inFull[start] && end < len(p.Passes) && !inFull[end] && apart(p.Passes[end].Loop) == loop {
			end++
		}
		title := fmt.Sprint("pass ", start+1)
		if end > start+1 {
			title = fmt.Sprintf("passes %d to %d", start+1, end)
		}
		if loop != nil && start == loop.First {
			pg.line("repeats", loop.Name, fmt.Sprintf(": %s of %s", counted(float64(loop.Rounds), "round", "rounds"), counted(float64(loop.Count), "pass", "passes")))
		}
		if loop != nil {
			title += ", in each round"
		}
		if inFull[start] {
			pg.line(title+": "+p.Passes[start].Name, "", "")
			pg.pass(p.Passes[start])
		} else {
			pg.folded(title, p.Passes[start:end])
		}
	}
}

// worthShowing is by the number of the pass. It leaves out those that only help and, unless all the
// others fit, those that repeat.
func (p *Plan) worthShowing() []bool {
	inFull, lines, all := make([]bool, len(p.Passes)), make([]int, len(p.Passes)), 0
	for number, pass := range p.Passes {
		var pg page
		if inFull[number] = !pass.helps; inFull[number] {
			pg.pass(pass)
		}
		lines[number], all = 1+len(pg.lines), all+1+len(pg.lines)
	}
	if all <= passLines {
		return inFull
	}
	seconds := func(number int) float64 { return p.Passes[number].Seconds * float64(p.Passes[number].Rounds) }
	longest := make([]int, len(p.Passes))
	for i := range longest {
		longest[i] = i
	}
	slices.SortStableFunc(longest, func(a, b int) int { return cmp.Compare(seconds(b), seconds(a)) })
	alike, room := map[string]bool{}, passLines
	for _, number := range longest {
		pass := p.Passes[number]
		form := fmt.Sprint(pass.Shapes, describeOutline(pass.Outline), pass.Flops, pass.BytesRead, pass.BytesWritten)
		need := lines[number] + 1 // it may cut a run of others in two
		if inFull[number] = inFull[number] && !alike[form] && need <= room; inFull[number] {
			alike[form], room = true, room-need
		}
	}
	return inFull
}

func (pg *page) folded(title string, passes []*Pass) {
	var steps []string
	var flops, traffic float64
	for _, pass := range passes {
		steps = append(steps, strings.Split(pass.Name, ", ")...)
		flops, traffic = flops+float64(pass.Flops), traffic+float64(pass.BytesRead)+float64(pass.BytesWritten)
	}
	suffix := ""
	if flops > 0 {
		suffix += "; " + operations(flops)
	}
	if traffic > 0 {
		suffix += "; " + size(traffic) + " of traffic"
	}
	pg.line(title+": "+listSteps(steps), "", suffix)
}

func (pg *page) pass(pass *Pass) {
	pg.list(len(pass.Computes), func(i int) {
		pg.line([]string{"  computes", "  fused"}[min(i, 1)], pass.Computes[i], fmt.Sprintf(" (%d×%d)", pass.Shapes[i][0], pass.Shapes[i][1]))
	})
	pg.line("  in", describeOutline(pass.Outline), "")
	if len(pass.Resident) > 0 {
		pg.line("  resident", strings.Join(pass.Resident, ", "), "")
	}
	if len(pass.OnDevice) > 0 {
		pg.line("  on device", strings.Join(pass.OnDevice, ", "), "")
	}
	// That a small value stays in memory is no news.
	const small = 1 << 20
	stores := slices.DeleteFunc(slices.Clone(pass.Stores), func(s Stored) bool {
		return s.Name == graph.PartialName || s.Place == program.InMemory && s.Bytes < small
	})
	pg.list(len(stores), func(i int) {
		s := stores[i]
		if verb := map[program.Place]string{program.InOutput: "  writes", program.InScratch: "  spills"}[s.Place]; verb != "" {
			pg.line(verb, s.Name, fmt.Sprintf(" (%s)", size(s.Bytes)))
		} else {
			pg.line("  keeps", s.Name, fmt.Sprintf(" in %s (%s)", map[program.Place]string{program.InMemory: "memory", program.OnDevice: "device memory"}[s.Place], size(s.Bytes)))
		}
	})
}
