package runner

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/growth"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// partialsScratch names the scratch file in which a run builds its partials, so that a checkpoint has them.
const partialsScratch = "partials"

// Saving partials may make a full run that many times slower, and that many seconds more.
const savingRatio, savingSeconds = 1.15, 0.005

// partialsContents says what is in the file of partials.
type partialsContents struct {
	// Lengths is by the graph's input number.
	Lengths  []int            `json:"lengths"`
	Partials []growth.Partial `json:"partials"`
	// Continued is set if they carry on from others. Until then, a run that has no new files is a
	// full one, so that the bits of a job whose inputs never grow do not depend on its history.
	Continued bool `json:"continued"`
}

// growing is how a job's inputs may grow, and have.
type growing struct {
	// inputs is by the graph's number.
	inputs []growth.Input
	// rewrites has the ways to run the job that save partials, the most desirable first.
	rewrites []*growth.Rewrite
	saved    state.PartialBytes
	// origin tells the saved partials from any others.
	origin string
}

// findGrowth is for a local run whose fingerprints have settled.
func (o *Opened) findGrowth() (g growing) {
	s := o.survey
	grows := make([]bool, len(s.files))
	for input := range grows {
		grows[input] = s.fingerprinted(input) >= 0 && s.mayGrow(input)
	}
	if len(s.task.Paths) == 0 || s.foreseen != nil || !slices.Contains(grows, true) {
		return g
	}
	for number, h := range o.headers {
		input := o.jobInput(number)
		in := growth.Input{Form: o.form(number), Turned: h.Rank < 2}
		if in.Now.Length = h.Rows; in.Turned {
			in.Now.Length = h.Cols
		}
		if i := s.fingerprinted(input); i >= 0 {
			in.Now.Identity, in.Grows = s.Identity.Inputs[i].Identity(), grows[input]
		}
		g.inputs = append(g.inputs, in)
	}
	job := growth.Find(o.graph, g.inputs)
	if job == nil {
		return g
	}
	if saved := g.openSaved(o); saved != nil {
		if w := job.Rewrite(saved); w.Continued != nil && !slices.ContainsFunc(w.Reads, func(m growth.Matrix) bool { return m.Offset+int64(m.Span()) > g.saved.Size() }) {
			g.rewrites = append(g.rewrites, w)
		}
	}
	g.rewrites = append(g.rewrites, job.Rewrite(nil))
	return g
}

// form has all that the graph and the files leave unsaid of the elements of one of the graph's
// inputs, and of how they are computed with.
func (o *Opened) form(number int) string {
	job, h := o.survey.task.Job, o.headers[number]
	selection := job.Inputs[o.jobInput(number)].Selection
	if column := number - len(job.Inputs); column >= 0 {
		selection.Columns = []string{job.Columns[column].Name}
	}
	missing := selection.Rules.Missing
	selection.Rules.Missing = nil // or its address would be printed
	return fmt.Sprintf("%#v %s %t %t %d %q %q %d", selection, missing, job.Options.HighPrecision, job.Options.Reorder, h.Rank, h.ColumnsUsed, h.ColumnNames, h.ListWidths)
}

// jobInput is the number of the job's input whose files one of the graph's is read from.
func (o *Opened) jobInput(number int) int {
	job := o.survey.task.Job
	if number < len(job.Inputs) {
		return number
	}
	return job.Columns[number-len(job.Inputs)].Input
}

// fingerprinted is the place of an input among the fingerprints, or -1 if no output needs it.
func (s *Survey) fingerprinted(input int) int {
	return slices.IndexFunc(s.Identity.Inputs, func(in state.Input) bool { return in.Name == s.task.Job.Inputs[input].Name })
}

// mayGrow reports whether an input's files lie one below the other, and come from a glob or a folder.
func (s *Survey) mayGrow(input int) bool {
	job := s.task.Job
	named := func(file string, p jobs.Pattern) bool {
		return filepath.Clean(file) == filepath.Clean(within(job.Dir, p.Text))
	}
	return !job.Inputs[input].Selection.SideBySide && !slices.EqualFunc(s.files[input], job.Inputs[input].Patterns, named)
}

// shelf lets a job that writes a file for each day carry on from the day before. The runs of a submission
// keep to their own: over NFS, one that replaced the file would fail another that was reading it.
func (t *Task) shelf() state.Shelf {
	if t.runner.Ticket != "" {
		return state.Shelf{}
	}
	return state.Shelf(t.Job.Outputs[0].Undated)
}

// openSaved gives the partials of an earlier run, if an input has ever gained files. It sets Before for
// each input whose files of that time are unchanged, and still its first. The job may have changed, as
// it does each night if it writes the date: each partial's key says whether that matters to it.
func (g *growing) openSaved(o *Opened) []growth.Partial {
	s, t := o.survey, o.survey.task
	if t.runner.Force {
		return nil
	}
	was, bytes, err := state.OpenPartials(t.Paths, t.shelf())
	if err != nil {
		t.log.Info("no partial results", "reason", err)
		return nil
	}
	t.onClose(func() { bytes.Close() })
	var contents partialsContents
	if now := s.Identity; was.Revision != now.Revision || now.Verify && !was.Verify || len(was.Inputs) != len(now.Inputs) ||
		len(was.Files) != len(now.Inputs) || json.Unmarshal(was.Contents, &contents) != nil || len(contents.Lengths) != len(g.inputs) {
		return nil
	}
	gained, kept := false, make([]bool, len(was.Inputs))
	for input := range t.Job.Inputs {
		if i := s.fingerprinted(input); i >= 0 {
			kept[i] = s.startsWith(input, was.Files[i], was.Inputs[i])
			gained = gained || kept[i] && was.Files[i] < len(s.files[input])
		}
	}
	for number := range g.inputs {
		if i := s.fingerprinted(o.jobInput(number)); i >= 0 && kept[i] {
			g.inputs[number].Before = growth.Files{Identity: was.Inputs[i].Identity(), Length: contents.Lengths[number]}
		}
	}
	if !gained && !contents.Continued {
		return nil
	}
	g.saved, g.origin = bytes, was.Serial
	return contents.Partials
}

// startsWith reports whether an input's first files, of that count, have that fingerprint, and are all
// of them unless it may grow.
func (s *Survey) startsWith(input, count int, was state.Input) bool {
	in, files, now := s.task.Job.Inputs[input], s.files[input], s.Identity.Inputs[s.fingerprinted(input)]
	if count != len(files) {
		if count < 1 || count > len(files) || !s.mayGrow(input) {
			return false
		}
		var err error
		if now, err = state.Fingerprint(in.Name, shards.WithCompanions(files[:count], in.Selection, s.task.runner.Formats), state.Contents); err != nil {
			return false
		}
	}
	return state.Change([]state.Input{was}, []state.Input{now}) == ""
}

// withPartials makes p save its partials, and carry on from the saved ones, as far as that pays.
func (p *Planned) withPartials(orders []matrix.Order, limits plan.Limits) {
	o, plain := p.opened, p.Plan
	if !plain.LeavesRoomToPlan(o.graph, limits) {
		return
	} else if o.growing == nil {
		o.growing = new(o.findGrowth())
	}
	for _, w := range o.growing.rewrites {
		headers := slices.Clone(o.headers)
		for _, source := range o.growing.sources(w) {
			headers = append(headers, source.Header())
		}
		limits.Continues = w.Continued != nil
		var made *plan.Plan
		var err error
		w.Apply(func(g graph.Graph) {
			made, err = plan.Make(g, headers, slices.Concat(orders, slices.Repeat([]matrix.Order{matrix.RowMajor}, len(w.Writes))), limits)
		})
		if err == nil && made.Seconds <= savingRatio*plain.Seconds+savingSeconds && made.ScratchBytes <= plain.ScratchBytes+4*w.Bytes {
			// They are built in scratch, and then copied.
			if made.ScratchBytes, made.SavedBytes = made.ScratchBytes+2*w.Bytes, w.Bytes; w.Continued != nil {
				made.Continued, made.Origin = w.Continued, o.growing.origin
			}
			p.Plan, p.rewrite = made, w
			return
		}
	}
}

// sources has the saved matrices that a rewrite reads.
func (g *growing) sources(w *growth.Rewrite) (sources []matio.Source) {
	for _, m := range w.Reads {
		sources = append(sources, dense.NewSource(g.saved, "partial results", dense.Matrix{Layout: m.Layout, Offset: m.Offset}, matio.Header{Shape: matio.Shape{Rank: 2}}))
	}
	return sources
}

// saving is the partials of a run in progress.
type saving struct {
	*Planned
	// firstOutput is the graph's number for the first of their matrices.
	firstOutput int
}

// beginSaving adds the sources and the sinks of the partials to an execution that has all its others.
func (p *Planned) beginSaving(e *Execution) (*saving, error) {
	w := p.rewrite
	if w == nil {
		return nil, nil
	}
	file, err := e.env.Journal.Scratch(partialsScratch, w.Bytes)
	if err != nil {
		return nil, err
	}
	s := &saving{p, len(e.env.Sinks)}
	e.env.Sources = slices.Concat(e.env.Sources, p.opened.growing.sources(w))
	for _, m := range w.Writes {
		e.env.Sinks = append(e.env.Sinks, dense.NewSink(file, dense.Matrix{Layout: m.Layout, Offset: m.Offset}))
	}
	return s, nil
}

// savePartials follows the last look at the inputs.
func (p *Pending) savePartials() (err error) {
	t, s := p.task, p.saving
	if s == nil {
		return nil
	}
	contents, counts := partialsContents{Partials: slices.Clone(s.rewrite.Partials), Continued: s.rewrite.Continued != nil}, t.meter.Read().Contents
	for i, m := range s.rewrite.Writes {
		if n := counts[s.firstOutput+i]; n.NaN+n.Inf > 0 {
			contents.Partials[m.Partial].Finite = false
		}
	}
	for _, in := range s.opened.growing.inputs {
		contents.Lengths = append(contents.Lengths, in.Now.Length)
	}
	saved := state.Partials{Job: p.survey.Identity}
	for input, in := range t.Job.Inputs {
		if in.Needed {
			saved.Files = append(saved.Files, len(p.survey.files[input]))
		}
	}
	if saved.Contents, err = json.Marshal(contents); err != nil {
		return err
	}
	return p.transaction.SavePartials(saved, partialsScratch)
}
