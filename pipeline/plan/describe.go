package plan

import (
	"crypto/sha256"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/gemmbatch/gemmbatch/pipeline/plan/method"
)

// Describe writes the plan for people, on one screen.
func (p *Plan) Describe(w io.Writer) error {
	pg := new(page)
	line := func(label, format string, args ...any) { pg.line(label, fmt.Sprintf(format, args...), "") }
	pg.list(len(p.Continued), func(i int) {
		c := p.Continued[i]
		pg.line(first(i, "continues"), c.Step, fmt.Sprintf(": %s after %d saved", counted(float64(c.NewRows), "new row", "new rows"), c.SavedRows))
	})
	pg.list(len(p.Regrouped), func(i int) {
		r := p.Regrouped[i]
		line("order", "%s: %s", r.Step, r.Chosen)
		line("", "%s in place of %s as written", operations(r.Flops), operations(r.WrittenFlops))
		if r.Widened {
			line("", "in float64, since this order would lose digits in float32")
		}
	})
	pg.passes(p)
	pg.list(len(p.Inputs), func(i int) {
		pg.line(first(i, "reads"), p.Inputs[i].Name, ": "+counted(p.Inputs[i].Passes, "pass", "passes"))
	})
	line("work", "%s in products, %s by element", operations(float64(p.Flops)), operations(float64(p.ElementOps)))
	line("traffic", "%s read, %s written", size(p.BytesRead), size(p.BytesWritten))
	line("memory", "%s", size(p.MemoryBytes))
	if more := p.Roomier; more != nil {
		line("threads", "%d in the longest pass; --memory %dMiB would keep %d busy", p.Busy, more.Memory>>20, more.Threads)
	}
	if p.DeviceBytes > 0 {
		line("on device", "%s", size(p.DeviceBytes))
		line("copies", "%s uploaded, %s downloaded", size(p.BytesUploaded), size(p.BytesDownloaded))
	}
	if line("scratch", "%s", size(p.ScratchBytes)); p.SavedBytes > 0 {
		line("saves", "%s of partial results, for when the inputs have grown", size(p.SavedBytes))
	}
	_, err := io.WriteString(w, strings.Join(pg.lines, "\n")+"\n")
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
	fmt.Fprintln(h, 3, p.Stages, p.Continued, p.Origin)
	if p.DeviceBytes > 0 { // what runs where decides the last bits
		fmt.Fprintln(h, p.DeviceBytes, p.BytesUploaded, p.BytesDownloaded)
	}
	if p.Lean { // so do the sizes of blocks
		fmt.Fprintln(h, "lean")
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
