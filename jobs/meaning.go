package jobs

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/jobs/expr"
)

type digest = [sha256.Size]byte

// Meaning is a digest, in hexadecimal, of what the job writes, where, and what it checks. It leaves
// out spelling, names, whatever none of that needs, and the options that only say
// how to run: device, memory, threads and scratch.
func (j *Job) Meaning() string {
	named := make(map[string]digest, len(j.Inputs)+len(j.steps))
	for _, in := range j.Inputs {
		paths := make([]string, len(in.Patterns))
		for i, p := range in.Patterns {
			paths[i] = resolve(j.Dir, p.Text)
		}
		s := in.Selection
		named[in.Name] = sha256.Sum256(fmt.Appendf(nil, "input %q %q %q %q %d %s %v %t %v %v",
			paths, s.Columns, slices.Sorted(slices.Values(s.Exclude)), s.Key, in.dtype, s.Rules.Missing, s.Shape, s.SideBySide, s.Raw, s.Dialect))
	}
	for _, s := range j.steps {
		s.digest(named)
	}
	outputs := make([]string, len(j.Outputs))
	for i, out := range j.Outputs {
		outputs[i] = fmt.Sprintf("%q %d %s %s %q", out.Path, out.DType, out.Order, out.Layout, out.formulas)
		for _, c := range out.columns {
			outputs[i] += fmt.Sprintf(" %q %d", c.name, c.dtype)
			if c.text != nil {
				outputs[i] += fmt.Sprintf(" text %q", *c.text)
			}
		}
		for _, name := range out.steps() {
			outputs[i] += fmt.Sprintf(" %x", named[name])
		}
	}
	for _, c := range j.Checks {
		outputs = append(outputs, fmt.Sprintf("check %x", named[c.step.name]))
	}
	slices.Sort(outputs)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, j.Options.HighPrecision, j.Options.Reorder, outputs)))
}

// digest adds those of the step's results to named.
func (s step) digest(named map[string]digest) {
	if s.loop != nil {
		s.loop.digest(named)
		return
	}
	d := digestOf(s.expr, named)
	named[s.name] = d
	for i, name := range s.results {
		named[name] = sha256.Sum256(append(d[:], byte(i)))
	}
}

func digestOf(e *expr.Node, named map[string]digest) digest {
	if e == nil {
		return digest{}
	}
	if d, defined := named[e.Name]; defined && e.Kind == expr.Name {
		return d
	} else if e.Kind == expr.Column {
		return sha256.Sum256(append(d[:], e.Label...))
	}
	b := binary.LittleEndian.AppendUint64(binary.AppendUvarint([]byte{byte(e.Kind)}, uint64(len(e.Args))), math.Float64bits(e.Value))
	for _, arg := range e.Args {
		d := digestOf(arg, named)
		b = append(b, d[:]...)
	}
	return sha256.Sum256(append(b, e.Name+e.Label...))
}
