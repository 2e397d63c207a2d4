package infer

import (
	"cmp"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/expr"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// These functions make matrices that are never stored. Those of zeros and ones are short
// integers, which do not widen what they meet.

func (s *Scope) generate(g element.Generator, t matrix.DType, rows, cols int) Value {
	n := s.node(graph.Generate, t, rows, cols)
	n.Generator = g
	return Value{node: n, rank: 2, class: classOf(t)}
}

func (s *Scope) fill(value float64, rows, cols int) Value {
	n := s.node(graph.Fill, matrix.Float32, rows, cols)
	n.Value = value
	return Value{node: n, rank: 2, class: shortInteger}
}

// dimensions reads a length, or the numbers of rows and columns.
func (s *Scope) dimensions(c call, m, n *expr.Node) (rows, cols, rank int, err *expr.Error) {
	if m.Kind == expr.List && n == nil && len(m.Args) > 0 && len(m.Args) <= 2 { // as NumPy has it
		var both [2]*expr.Node
		copy(both[:], m.Args)
		m, n = both[0], both[1]
	}
	if n == nil {
		cols, err = s.whole(m, "the length", 0, maxWhole, 0)
		return 1, cols, 1, err
	}
	if rows, err = s.whole(m, "the number of rows", 0, maxWhole, 0); err == nil {
		cols, err = s.whole(n, "the number of columns", 0, maxWhole, 0)
	}
	if err == nil && float64(rows)*float64(cols) > maxWhole {
		err = c.Errorf("%d×%d is too many elements", rows, cols)
	}
	return rows, cols, 2, err
}

func filled(value float64) func(*Scope, call) (Value, *expr.Error) {
	return func(s *Scope, c call) (Value, *expr.Error) {
		rows, cols, rank, err := s.dimensions(c, c.Args[0], c.Args[1])
		v := s.fill(value, rows, cols)
		v.rank = rank
		return v, err
	}
}

// random values are float32. Like a stored matrix, they are the same at any precision.
func random(generator func(seed uint64) element.Generator) func(*Scope, call) (Value, *expr.Error) {
	return func(s *Scope, c call) (Value, *expr.Error) {
		rows, cols, rank, err := s.dimensions(c, c.Args[0], c.Args[1])
		if err != nil {
			return Value{}, err
		}
		seed, err := s.whole(c.argument("seed"), "the seed", 0, maxWhole, 0)
		v := s.generate(generator(uint64(seed)), matrix.Float32, rows, cols)
		v.rank = rank
		return v, err
	}
}

func normal(seed uint64) element.Generator  { return element.Normal{Seed: seed} }
func uniform(seed uint64) element.Generator { return element.Uniform{Seed: seed} }

func (s *Scope) eye(c call) (Value, *expr.Error) {
	rows, cols, _, err := s.dimensions(c, c.Args[0], cmp.Or(c.Args[1], c.Args[0]))
	if err != nil {
		return Value{}, err
	}
	k, err := s.offset(c)
	v := s.generate(element.Band{Low: k, High: k}, matrix.Float32, rows, cols)
	v.class = shortInteger
	return v, err
}

// offset is how far above the main diagonal a call means.
func (s *Scope) offset(c call) (int, *expr.Error) {
	return s.whole(c.argument("k"), "k", -maxWhole, maxWhole, 0)
}

func (s *Scope) arange(c call) (Value, *expr.Error) {
	numbers := [...]int{0, 0, 1}
	for i, e := range c.Args {
		var err *expr.Error
		if numbers[i], err = s.whole(e, "an argument of arange", -maxWhole, maxWhole, numbers[i]); err != nil {
			return Value{}, err
		}
	}
	start, stop, step := numbers[0], numbers[1], numbers[2]
	if c.Args[1] == nil {
		start, stop = 0, start
	}
	if step == 0 {
		return Value{}, c.Args[2].Errorf("the step cannot be 0")
	}
	v := s.generate(element.Ramp{Start: start, Step: step}, matrix.Int64, 1, steps(start, stop, step))
	v.rank = 1
	return v, nil
}

// onehot compares each label with 0 to k-1. The lowering knows this form.
func (s *Scope) onehot(c call) (Value, *expr.Error) {
	labels := c.values[0]
	if labels.rank == 1 {
		labels = s.transpose(labels)
	}
	if labels.node.Cols != 1 {
		return labels, c.Errorf("onehot needs a vector or one column of labels, but %s is %s", c.Args[0], labels.shape())
	}
	k, err := s.whole(c.Args[1], "k", 0, maxWhole, 0)
	v := s.apply(op.Equal, shortInteger, labels, s.generate(element.Ramp{Step: 1}, matrix.Int64, 1, k))
	v.onehot = true
	return v, err
}
