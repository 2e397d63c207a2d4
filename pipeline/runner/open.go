package runner

import (
	"context"
	"errors"
	"os"
	"slices"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// bindingBytes is what checking a job takes for each name, number and symbol in it.
const bindingBytes = 500

// Opened is a job whose shapes and types have been checked against its inputs.
type Opened struct {
	survey  *Survey
	sources []matio.Source
	headers []matio.Header
	carried []table.Column
	graph   graph.Graph
	// local is set unless the job is being submitted. Only then is growing found, when it is first planned.
	local   bool
	growing *growing
}

// Open reads the inputs' headers.
func (s *Survey) Open(ctx context.Context) (_ *Opened, err error) {
	t, o := s.task, &Opened{survey: s}
	if err := state.Settle(ctx, s.Identity.Inputs); err != nil {
		return nil, err
	}
	if t.claim != nil { // only then are the fingerprints kept
		if err := state.SettleMaps(ctx, s.Identity.Inputs); err != nil {
			return nil, err
		}
	}
	room := t.openingRoom()
	defer t.limitHeap(room.left())()
	if s.collectsLess(room.left() / 2) {
		defer collectLess()()
	}
	// What was parsed of the expressions has its share too, which can be large.
	if need := int64(t.Job.Tokens) * bindingBytes; need > room.left() {
		return nil, t.refuse(room.explain(&matio.MemoryError{What: "the job's steps", Allowance: 8 * need}))
	}
	for i := range t.Job.Inputs {
		if err := o.openInput(i, room); err != nil {
			return nil, err
		}
	}
	columns := make([]jobs.OpenedColumn, len(t.Job.Columns))
	for i, c := range t.Job.Columns {
		if columns[i], err = o.openColumn(c, room); err != nil {
			return nil, c.At.Errorf("input %s: %w", t.Job.Inputs[c.Input].Name, room.explain(err))
		}
	}
	t.inputs = o.describeInputs(columns)
	var targets []matio.Target
	if o.graph, targets, err = t.Job.Bind(o.headers[:len(t.Job.Inputs)], columns...); err != nil {
		return nil, err
	}
	for _, c := range o.graph.Carried[len(o.carried):] {
		o.carried = append(o.carried, c.Text)
	}
	return o, t.layOut(&o.graph, targets)
}

func (o *Opened) openInput(number int, room *openingRoom) (err error) {
	s, t := o.survey, o.survey.task
	in := t.Job.Inputs[number]
	if s.files[number] == nil { // a survey lists only what the outputs depend on
		if s.files[number], err = expand(t.Job.Dir, in, new(*room)); err != nil {
			return err
		}
	}
	if err := t.checkNotOutput(in, s.files[number]); err != nil {
		return err
	}
	if in.OnlyColumns {
		o.sources, o.headers = append(o.sources, nil), append(o.headers, matio.Header{})
		return nil
	}
	h, err := o.openMatrix(s.files[number], in.Selection, room)
	if err != nil {
		return in.At.Errorf("input %s: %w", in.Name, room.explain(err))
	}
	t.log.Info("opened", "input", in.Name, "files", len(s.files[number]), "rows", h.Rows, "cols", h.Cols, "dtype", h.DType)
	return nil
}

// openMatrix adds a source from an input's files, which is nil if that fails.
func (o *Opened) openMatrix(files []string, sel matio.Selection, room *openingRoom) (h matio.Header, err error) {
	s := o.survey
	sel.Memory, sel.AbsentRows = room.left(), func(path string) int { return s.foreseen.absentRows([]string{path}) }
	source, err := shards.Open(files, sel, s.task.runner.Formats)
	if err == nil {
		s.task.onClose(func() { source.Close() })
		h = source.Header()
	}
	o.sources, o.headers, room.taken = append(o.sources, source), append(o.headers, h), room.taken+h.SourceBytes
	return h, err
}

// openColumn opens a column both to be carried and as numbers, since either may do.
func (o *Opened) openColumn(c jobs.Column, room *openingRoom) (opened jobs.OpenedColumn, _ error) {
	s := o.survey
	files, sel := s.files[c.Input], s.task.Job.Inputs[c.Input].Selection
	sel.Columns, sel.Exclude, sel.Shape, sel.Memory = []string{c.Name}, nil, nil, room.left()
	files, sel.SideBySide = shards.WithColumn(files, c.Name, sel, s.task.runner.Formats), false
	carried, err := shards.OpenColumn(files, c.Name, sel, s.task.runner.Formats)
	switch {
	case err == nil:
		s.task.onClose(func() { carried.Close() })
		opened.Carried, o.carried = new(carried.Header()), append(o.carried, carried)
		opened.Carried.Rows += s.foreseen.absentRows(files)
		room.taken += opened.Carried.SourceBytes
	case errors.As(err, new(*matio.MemoryError)):
		return opened, err
	case errors.Is(err, shards.ErrNoTable):
		return o.openMember(c, room, err)
	case !errors.Is(err, matio.ErrNotCarried):
		opened.NotCarried = err
	}
	opened.Numbers, opened.NotNumbers = o.openMatrix(files, sel, room)
	// Shards of different formats may agree only in numbers. Several columns would be a pattern's.
	if opened.NotCarried != nil && (opened.NotNumbers != nil || !slices.Equal(opened.Numbers.ColumnNames, sel.Columns)) {
		return opened, opened.NotCarried
	}
	if opened.Carried == nil || errors.As(opened.NotNumbers, new(*matio.MemoryError)) {
		return opened, opened.NotNumbers
	}
	return opened, nil
}

// openMember takes a column's name for the key of a tensor or an array. Of a file that has no keys, it returns noTable.
func (o *Opened) openMember(c jobs.Column, room *openingRoom, noTable error) (opened jobs.OpenedColumn, err error) {
	sel := o.survey.task.Job.Inputs[c.Input].Selection
	sel.Key, sel.Columns, sel.Exclude = c.Name, nil, nil
	if opened.Numbers, err = o.openMatrix(o.survey.files[c.Input], sel, room); errors.Is(err, shards.ErrNoKeys) || c.Name == "" {
		err = noTable
	}
	return opened, err
}

// checkNotOutput refuses an input file that is, through links, one of the outputs.
func (t *Task) checkNotOutput(in jobs.Input, files []string) error {
	for _, file := range files {
		info, err := os.Stat(file)
		for _, out := range t.outputs {
			if err != nil || out.old == nil || !os.SameFile(info, out.old) {
				continue
			}
			// A second hard link keeps its contents when the output is replaced.
			if resolved, _ := state.Resolve(file); resolved == out.resolved {
				return out.At.Errorf("the output %s is also part of the input %s (%s)", out.Name, in.Name, file)
			}
		}
	}
	return nil
}
