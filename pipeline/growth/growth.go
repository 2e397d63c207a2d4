// Package growth lets a job whose inputs have only gained rows carry on from its last run.
//
// It finds the job's reductions over those rows. A run saves the partial of each: a few float64
// matrices that stand for all the rows so far. The next run reduces only the new rows, and merges
// the two. All of that is written as more nodes of the graph, so the planner and the pipeline see an
// ordinary job, with the saved partials as more inputs and the new ones as more outputs.
//
// Nothing here assumes that the old rows mean what they did: rows(X) may be in a constant, or
// X[-100:] in an operand. A partial is filed under a digest of exactly what it was computed from,
// and is used only if the same rows of today's graph have that digest.
//
// The partial of a centred product can be moved to other centres. Guess uses that within one run.
package growth

import (
	"cmp"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// Input is what is known of one of the graph's.
type Input struct {
	// Form has all that its elements depend on, besides the graph and the files.
	Form string
	// Now is its files, and Before those of the run that saved the partials, if they are
	// unchanged and come first.
	Now, Before Files
	// Grows is set if it may gain files. Those add rows or, if Turned is set, columns.
	Grows, Turned bool
}

// Files is some of an input's, from the first on.
type Files struct {
	// Identity differs for any other files or contents. It is empty if there are none.
	Identity string
	Length   int
}

// Partial describes one that has been saved.
type Partial struct {
	// Length is the rows that it stands for.
	Length int    `json:"length"`
	Key    string `json:"key"`
	// Offset is where its matrices lie, one after the other.
	Offset int64 `json:"offset"`
	// Finite is set if they hold no NaN or Inf.
	Finite bool `json:"finite"`
}

// Matrix is one of a partial's. Its elements are float64, in row-major order.
type Matrix struct {
	matrix.Layout
	Offset int64
	// Partial is its place in Rewrite.Partials.
	Partial int
}

// Job is a graph's reductions that are worth saving.
type Job struct {
	graph      graph.Graph
	inputs     []Input
	reductions []*reduction
}

// The partials may take one part in dataPerPartial of the data that they stand for, or else fewBytes.
const dataPerPartial, fewBytes = 8, 64 << 10

// Find is nil if the graph has no such reductions.
func Find(g graph.Graph, inputs []Input) *Job {
	j, all := &Job{graph: g, inputs: inputs}, findReductions(g, inputs, func(r *reduction) bool { return r.streams(inputs) })
	slices.SortStableFunc(all, func(a, b *reduction) int { return cmp.Compare(a.bytes(), b.bytes()) })
	taken := 0.0
	for _, r := range all {
		if taken+r.bytes() <= max(r.dataBytes/dataPerPartial, fewBytes) {
			j.reductions, taken = append(j.reductions, r), taken+r.bytes()
		}
	}
	if j.reductions == nil {
		return nil
	}
	return j
}

// Rewrite is another way to run the job, which may save its partials.
type Rewrite struct {
	// Graph has the job's inputs and outputs, and then one for each of Reads and Writes. It
	// shares the job's nodes, and means what it should only within Apply.
	Graph         graph.Graph
	Reads, Writes []Matrix
	// Partials describes what is written, in Bytes.
	Partials []Partial
	Bytes    int64
	// Continued lists the reductions that carry on from what was saved.
	Continued []Continued

	replacements map[*graph.Node]graph.Node
}

// Continued is a reduction of which only the new rows are computed.
type Continued struct {
	Step      string `json:"step"`
	SavedRows int    `json:"saved_rows"`
	NewRows   int    `json:"new_rows"`
}

// Rewrite carries on from those of the saved partials that still hold. There may be none.
func (j *Job) Rewrite(saved []Partial) *Rewrite {
	w := &Rewrite{Graph: j.graph, replacements: map[*graph.Node]graph.Node{}}
	w.Graph.Inputs, w.Graph.Outputs = slices.Clone(j.graph.Inputs), slices.Clone(j.graph.Outputs)
	before := newDigests(j.inputs, true)
	for _, r := range j.reductions {
		b := &builder{r.nodes[0].Step, &w.Graph.Nodes}
		partial, continued := r.afresh(b), false
		if i := slices.IndexFunc(saved, func(p Partial) bool { return r.continues(p, before) }); i >= 0 {
			partial, continued = w.carryOn(b, r, saved[i], partial), true
		}
		for _, n := range r.nodes {
			if continued || r.form.supplants() {
				w.replace(n, r.form.result(b, n, partial), "")
			}
		}
		w.save(r, partial)
	}
	return w
}

// replace gives n that value within Apply, and that name unless it has one.
func (w *Rewrite) replace(n, value *graph.Node, name string) {
	w.replacements[n] = graph.Node{Kind: graph.Cast, Args: []*graph.Node{value}, Rows: n.Rows, Cols: n.Cols, DType: n.DType, Name: cmp.Or(n.Name, name), Step: n.Step}
}

// carryOn is the partial of all the rows, which has the shapes of whole, without computing the old ones.
func (w *Rewrite) carryOn(b *builder, r *reduction, saved Partial, whole []*graph.Node) []*graph.Node {
	old, offset := make([]*graph.Node, len(whole)), saved.Offset
	for i, n := range whole {
		old[i] = b.upkeep().node(graph.Input, n.Rows, n.Cols)
		old[i].Input = len(w.Graph.Inputs)
		m := Matrix{Layout: matrix.Dense(matrix.Float64, n.Rows, n.Cols, matrix.RowMajor), Offset: offset}
		w.Graph.Inputs, w.Reads, offset = append(w.Graph.Inputs, ""), append(w.Reads, m), offset+int64(m.Span())
	}
	if c := (Continued{b.step, saved.Length, r.length - saved.Length}); !slices.Contains(w.Continued, c) {
		w.Continued = append(w.Continued, c)
	}
	return r.carryOn(b, part{old, saved.Length})
}

func (w *Rewrite) save(r *reduction, partial []*graph.Node) {
	offset := w.Bytes
	for _, n := range partial {
		m := Matrix{matrix.Dense(matrix.Float64, n.Rows, n.Cols, matrix.RowMajor), w.Bytes, len(w.Partials)}
		w.Graph.Outputs = append(w.Graph.Outputs, graph.Output{Name: graph.PartialName, Node: n, Rank: 2, DType: matrix.Float64})
		w.Writes, w.Bytes = append(w.Writes, m), w.Bytes+int64(m.Span())
	}
	w.Partials = append(w.Partials, Partial{Length: r.length, Key: r.key, Offset: offset, Finite: true})
}

// Apply calls plan while each reduction's node stands for its rewritten form. Changing the nodes where
// they are reaches every use of them, in whatever kind of output.
func (w *Rewrite) Apply(plan func(graph.Graph)) {
	exchange := func() {
		for n, other := range w.replacements {
			*n, w.replacements[n] = other, *n
		}
	}
	exchange()
	defer exchange()
	plan(w.Graph)
}
