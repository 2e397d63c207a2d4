package runner

import (
	"cmp"
	"context"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// As NumPy prints: a result of more than wholeElements shows only Edge rows or
// columns at each end of any axis that is longer than those.
const (
	wholeElements = 1000
	Edge          = 3
)

// Result is as much of a value as is worth printing.
type Result struct {
	matio.Shape // of the whole value
	// Values is row-major. If it has fewer rows or columns than the whole, they are
	// the first Edge and the last Edge.
	Values matrix.View
}

// Evaluate computes a job whose one output has no path. It leaves no files.
func (r *Runner) Evaluate(ctx context.Context, job *jobs.Job) (Result, Report, error) {
	var result Result
	report, err := r.report(job, func(t *Task) error {
		survey, err := t.Survey()
		if err != nil {
			return err
		}
		planned, err := survey.plan(ctx)
		if err != nil {
			return err
		}
		e, err := planned.start()
		if err != nil {
			return err
		}
		result = newResult(t.outputs[0].target.Shape)
		scratch := &state.Temporary{Folder: cmp.Or(job.Options.Scratch, job.Dir)}
		t.onClose(scratch.Close)
		e.env.Sinks, e.env.Journal, e.env.CheckpointEvery = []matio.Sink{&corners{result: result, asked: job.Outputs[0].DType != 0}}, scratch, 0
		if err := e.Run(ctx, pipeline.Run); err != nil {
			return err
		}
		return survey.CheckInputs()
	})
	return result.widened(), report, err
}

// widened has values of a type that is computed in, or bools.
func (r Result) widened() Result {
	var wide matrix.DType
	switch {
	case r.Values.Empty(), r.DType == matrix.Bool, r.DType.IsLong():
		return r
	case !r.DType.IsFloat():
		wide = matrix.Int64
	default:
		wide = r.DType.Float()
	}
	narrow := r.Values
	r.Values = matrix.New(wide, narrow.Rows, narrow.Cols, matrix.RowMajor)
	matrix.Copy(r.Values, narrow)
	return r
}

func newResult(s matio.Shape) Result {
	rows, cols := s.Rows, s.Cols
	if rows*cols > wholeElements {
		rows, cols = min(rows, 2*Edge), min(cols, 2*Edge)
	}
	return Result{Shape: s, Values: matrix.New(s.DType, rows, cols, matrix.RowMajor)}
}

// corners is a sink that fills a Result.
type corners struct {
	mu     sync.Mutex
	result Result
	// asked is set if the type was named, and so may not hold every element.
	asked bool
}

// checkRange fails as writing a file would, whether or not the element is printed.
func (c *corners) checkRange(src matrix.View) error {
	const side = 128
	trial := matrix.New(c.result.DType, min(side, src.Rows), min(side, src.Cols), src.Order)
	for row := 0; row < src.Rows; row += side {
		for col := 0; col < src.Cols; col += side {
			size := matrix.Rect{Rows: min(side, src.Rows-row), Cols: min(side, src.Cols-col)}
			if err := matrix.CopyExact(trial.Sub(size), src.Sub(size.Shift(row, col))); err != nil {
				return err
			}
		}
	}
	return nil
}

// overlap is a run of rows or columns that is both written and kept.
type overlap struct{ src, dst, length int }

// overlaps finds them on an axis of which the ends, kept long in all, are kept.
func overlaps(whole, kept, start, length int) (found []overlap) {
	head := kept / 2
	for _, end := range []overlap{{0, 0, head}, {whole - kept + head, head, kept - head}} {
		if from, to := max(start, end.src), min(start+length, end.src+end.length); from < to {
			found = append(found, overlap{src: from - start, dst: end.dst + from - end.src, length: to - from})
		}
	}
	return found
}

func (c *corners) Write(src matrix.View, row, col int) error {
	if c.asked {
		if err := c.checkRange(src); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := c.result.Values
	for _, down := range overlaps(c.result.Rows, kept.Rows, row, src.Rows) {
		for _, across := range overlaps(c.result.Cols, kept.Cols, col, src.Cols) {
			size := matrix.Rect{Rows: down.length, Cols: across.length}
			matrix.Copy(kept.Sub(size.Shift(down.dst, across.dst)), src.Sub(size.Shift(down.src, across.src)))
		}
	}
	return nil
}

func (*corners) Settle(matrix.Rect) {}
