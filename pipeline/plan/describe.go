package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// Summary describes a pass to people.
type Summary struct {
	Name string `json:"name"`
	// Method is "sweep" or "tiles".
	Method string `json:"method"`
	// Computes has the formulas that are fused in the pass.
	Computes []string `json:"computes"`
	// Tile is the rows of a sweep's panel, or the rows, columns and terms of a step.
	Tile     []int `json:"tile"`
	Threads  int   `json:"threads"`
	Triangle bool  `json:"triangle"`
	// Screened is set if a product is estimated in bytes, and computed only where it may rank.
	Screened bool     `json:"screened"`
	Resident []string `json:"resident"`
	Stores   []Stored `json:"stores"`
}

// Stored says where a result goes.
type Stored struct {
	Name  string `json:"name"`
	Place Place  `json:"place"`
	Bytes int    `json:"bytes"`
}

func (p *Pass) summarise() {
	p.Computes, p.Resident, p.Stores = []string{}, []string{}, []Stored{}
	var steps []string
	for _, m := range p.draft.members {
		t := m.ref.Term
		if t.Step != "" && !slices.Contains(steps, t.Step) {
			steps = append(steps, t.Step)
		}
		if formula := definition(t); formula != "" && !slices.Contains(p.Computes, formula) {
			p.Computes = append(p.Computes, formula)
		}
		if m.role == projecting {
			p.Resident = append(p.Resident, plainly(m.whole).String())
		}
		p.Triangle = p.Triangle || m.role == crossing && t.Gram()
	}
	if len(steps) > 3 {
		steps = []string{steps[0], "…", steps[len(steps)-1]}
	}
	p.Name = cmp.Or(strings.Join(steps, ", "), plainly(p.draft.seed().ref).String())
	for _, v := range p.Makes {
		p.Stores = append(p.Stores, Stored{Name: plainly(term.Ref{Term: v.term}).String(), Place: v.Place, Bytes: v.Span()})
	}
	if s := p.Sweep; s != nil {
		p.Method, p.Tile, p.Threads = "sweep", []int{s.Program.PieceRows}, s.Lanes
		return
	}
	t := p.Tiled
	p.Method, p.Tile, p.Threads, p.Triangle = "tiles", []int{t.C.Rows, t.C.Cols, t.Depth}, t.Threads, t.Triangle
	p.Screened = t.Screening != nil
	a, b := p.draft.seed().ref.Factors()
	down, across, depth := t.grid()
	if t.tiles() > 1 && (t.Left.Slots >= down*depth || t.Left.Slots == 0) {
		p.Resident = append(p.Resident, plainly(a).String())
	}
	if t.tiles() > 1 && across == 1 && t.Right.Slots >= depth {
		p.Resident = append(p.Resident, plainly(b).String())
	}
	if p.draft.seed().ref.Flip {
		p.Tile[0], p.Tile[1] = p.Tile[1], p.Tile[0]
	}
}

// plainly is r or its transpose, whichever reads better.
func plainly(r term.Ref) term.Ref {
	if len(r.T().String()) < len(r.String()) {
		return r.T()
	}
	return r
}

// definition is what a member computes, or "" if it only writes another's result.
func definition(t *term.Term) string {
	r := plainly(term.Ref{Term: t})
	switch {
	case t.Kind == term.Unpack:
		return "decompress " + r.String()
	case t.Kind == term.Output && !t.A().Term.Kind.Pointwise():
		return ""
	case t.Kind == term.Output:
		return r.Name() + " = " + t.A().Formula()
	case r.Name() != "":
		return r.Name() + " = " + r.Formula()
	}
	return r.Formula()
}

// Describe writes the plan for people, within 80 columns where names allow.
func (p *Plan) Describe(w io.Writer) error {
	var b strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&b, "%-12s"+format+"\n", append([]any{label}, args...)...)
	}
	for _, r := range p.Regrouped {
		line("order", "%s: %s", r.Step, r.Chosen)
		line("", "%s in place of %s as written", operations(r.Flops), operations(r.WrittenFlops))
		if r.Widened {
			line("", "in float64, since this order would lose digits in float32")
		}
	}
	for i, pass := range p.Passes {
		fmt.Fprintf(&b, "pass %d: %s\n", i+1, pass.Name)
		for j, formula := range pass.Computes {
			line([]string{"  computes", "  fused"}[min(j, 1)], "%s", formula)
		}
		line("  in", "%s", pass.method())
		if len(pass.Resident) > 0 {
			line("  resident", "%s", strings.Join(pass.Resident, ", "))
		}
		for _, s := range pass.Stores {
			verb := map[Place]string{InOutput: "  writes", InScratch: "  spills"}[s.Place]
			if verb != "" {
				line(verb, "%s (%s)", s.Name, size(s.Bytes))
			} else {
				line("  keeps", "%s in %s (%s)", s.Name, map[Place]string{InMemory: "memory", OnDevice: "device memory"}[s.Place], size(s.Bytes))
			}
		}
	}
	for i, in := range p.Inputs {
		line([]string{"reads", ""}[min(i, 1)], "%s: %s", in.Name, counted(in.Passes, "pass", "passes"))
	}
	line("work", "%s", operations(float64(p.Flops)))
	line("traffic", "%s read, %s written", size(p.BytesRead), size(p.BytesWritten))
	line("memory", "%s", size(p.MemoryBytes))
	if p.DeviceBytes > 0 {
		line("on device", "%s", size(p.DeviceBytes))
	}
	line("scratch", "%s", size(p.ScratchBytes))
	_, err := io.WriteString(w, b.String())
	return err
}

func (s Summary) method() string {
	text := "panels of " + counted(float64(s.Tile[0]), "row", "rows")
	if len(s.Tile) > 1 {
		text = fmt.Sprintf("tiles of %d×%d, %d terms at a time", s.Tile[0], s.Tile[1], s.Tile[2])
	}
	text += ", " + counted(float64(s.Threads), "thread", "threads")
	if s.Triangle {
		text += ", one triangle"
	}
	if s.Screened {
		text += ", screened"
	}
	return text
}

func counted(n float64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return humanize.Ftoa(n) + " " + many
}

func operations(n float64) string { return humanize.SIWithDigits(n, 1, "FLOP") }

// Digest is equal for two plans only if one can resume from the other's checkpoints.
func (p *Plan) Digest() string {
	h := sha256.New()
	// The number changes with the meaning of units and the layout of their state.
	fmt.Fprintln(h, 1, p.Stages)
	for _, pass := range p.Passes {
		fmt.Fprintln(h, pass.Tile, pass.Triangle, pass.Flops, pass.Units())
		if pass.Sweep != nil {
			fmt.Fprintln(h, pass.Sweep.Starts)
		} else {
			fmt.Fprintln(h, pass.Tiled.M, pass.Tiled.N, pass.Tiled.Sums.Layout)
		}
		for _, t := range pass.Totals {
			fmt.Fprintf(h, "%v %v %#v\n", t.State, t.Sums, t.Fold)
		}
		for _, v := range pass.Makes {
			fmt.Fprintln(h, v.Place, v.ID, v.Layout)
		}
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}
