package plan

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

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
		if l := pass.Loop; l == nil {
			fmt.Fprintf(&b, "pass %d: %s\n", i+1, pass.Name)
		} else {
			if i == l.First {
				line("repeats", "%s: %s of %s", l.Name, counted(float64(l.Rounds), "round", "rounds"), counted(float64(l.Count), "pass", "passes"))
			}
			fmt.Fprintf(&b, "pass %d, in each round: %s\n", i+1, pass.Name)
		}
		for j, formula := range pass.Computes {
			line([]string{"  computes", "  fused"}[min(j, 1)], "%s (%d×%d)", formula, pass.Shapes[j][0], pass.Shapes[j][1])
		}
		line("  in", "%s", describeOutline(pass.Outline))
		if len(pass.Resident) > 0 {
			line("  resident", "%s", strings.Join(pass.Resident, ", "))
		}
		if len(pass.OnDevice) > 0 {
			line("  on device", "%s", strings.Join(pass.OnDevice, ", "))
		}
		for _, s := range pass.Stores {
			verb := map[program.Place]string{program.InOutput: "  writes", program.InScratch: "  spills"}[s.Place]
			if verb != "" {
				line(verb, "%s (%s)", s.Name, size(s.Bytes))
			} else {
				line("  keeps", "%s in %s (%s)", s.Name, map[program.Place]string{program.InMemory: "memory", program.OnDevice: "device memory"}[s.Place], size(s.Bytes))
			}
		}
	}
	for i, in := range p.Inputs {
		line([]string{"reads", ""}[min(i, 1)], "%s: %s", in.Name, counted(in.Passes, "pass", "passes"))
	}
	line("work", "%s in products, %s by element", operations(float64(p.Flops)), operations(float64(p.ElementOps)))
	line("traffic", "%s read, %s written", size(p.BytesRead), size(p.BytesWritten))
	line("memory", "%s", size(p.MemoryBytes))
	if p.DeviceBytes > 0 {
		line("on device", "%s", size(p.DeviceBytes))
		line("copies", "%s uploaded, %s downloaded", size(p.BytesUploaded), size(p.BytesDownloaded))
	}
	line("scratch", "%s", size(p.ScratchBytes))
	_, err := io.WriteString(w, b.String())
	return err
}

func describeOutline(s method.Outline) string {
	text := "panels of " + counted(float64(s.Tile[0]), "row", "rows")
	if s.Workspace > 0 {
		text = fmt.Sprintf("one piece of %d×%d, a workspace of %s", s.Tile[0], s.Tile[1], size(s.Workspace))
	} else if len(s.Tile) > 1 {
		text = fmt.Sprintf("tiles of %d×%d, %d deep", s.Tile[0], s.Tile[1], s.Tile[2])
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
	fmt.Fprintln(h, 3, p.Stages)
	if p.DeviceBytes > 0 { // what runs where decides the last bits
		fmt.Fprintln(h, p.DeviceBytes, p.BytesUploaded, p.BytesDownloaded)
	}
	for _, pass := range p.Passes {
		fmt.Fprintln(h, pass.Flops, pass.Rounds, pass.Method.Fingerprint())
		for _, t := range pass.Totals {
			fmt.Fprintf(h, "%v %#v\n", t.State, t.Form)
		}
		for _, v := range pass.Makes {
			fmt.Fprintln(h, v.Place, v.ID, v.Layout)
		}
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}
