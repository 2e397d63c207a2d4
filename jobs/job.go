// Package jobs turns a job file, or a single expression, into a checked graph.
// Loading needs no input file; binding needs only their headers.
package jobs

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// Job is a job whose syntax, names and options have been checked.
type Job struct {
	// File is the job file as it was named. It is empty for a single expression.
	File string
	// Dir is the absolute folder at which relative paths start.
	Dir     string
	Inputs  []Input  // sorted by name
	Outputs []Output // in the order written; at least one
	Checks  []Check  // in the order written
	// Columns has those that expressions name, as in X["id"].
	Columns []Column
	Options Options
	// Tokens counts the names, numbers and symbols in the expressions.
	Tokens int

	// Vars has the value of each variable that the job uses.
	Vars map[string]string

	steps []step // each after the steps that it reads
}

// Input is a named matrix in one file or many.
type Input struct {
	Name      string
	Patterns  []Pattern // at least one; joined in this order
	Selection matio.Selection
	// Needed is false if no output or check depends on the input. Bind still wants its header.
	Needed bool
	// OnlyColumns is set if the job names columns of the input, and never its matrix, whose header Bind then ignores.
	OnlyColumns bool
	// At is where the input's path, or list of paths, is written.
	At Position

	dtype              matrix.DType // zero if not given
	dtypeAt, missingAt Position
}

// Column is a column of the input with that number.
type Column struct {
	Input int
	Name  string
	// At is where it is first named.
	At Position
}

// Pattern is a path or a glob as typed, with variables and ~ expanded. If it is
// relative it starts at Job.Dir, whose own name is never a glob.
type Pattern struct {
	Text string
	At   Position
}

// Output is a value to be written.
type Output struct {
	Name string
	// Path is absolute, or empty for an expression whose result is to be printed.
	Path    string
	Undated Undated
	DType   matrix.DType // zero unless the job names one; Bind supplies the default
	Order   matrix.Order
	Layout  matio.ArrowLayout
	// At is where the output's path is written.
	At Position

	nameAt Position
	// columns is set for a table, whose Name is only a label.
	columns []column
	where   *column
	// distances is set for a search's ground truth.
	distances *column
	formulas  table.Formulas
}

// column is a column of a table, its where, or an output's distances. Its expression is a step with a name that no job could use.
type column struct {
	name, step string
	// text is set in place of a step, and is the same in every row.
	text  *string
	dtype matrix.DType
	at    Position
}

// steps names the values that the output is made of.
func (out Output) steps() (names []string) {
	if out.columns == nil {
		names = append(names, out.Name)
	}
	for _, c := range out.columns {
		if c.text == nil {
			names = append(names, c.step)
		}
	}
	for _, c := range []*column{out.where, out.distances} {
		if c != nil {
			names = append(names, c.step)
		}
	}
	return names
}

// Overrides is what the command line adds to a job.
type Overrides struct {
	Vars map[string]string // from --set
	// Each is from --each. Template.Runs goes through it, and Load leaves it aside.
	Each []Series
	// Today is the date for ${today}, as 2027-01-31. If it is empty, the package's Today is.
	Today string
	// DType is from eval's --dtype.
	DType string
	// SharedVars says that Vars serve several jobs. Without it, one that the job
	// neither declares nor uses is an error.
	SharedVars bool
	// Flags has the text of each option given as a flag, by Option.Name. It beats
	// the GEMMBATCH_* variables, which are read from the environment.
	Flags map[string]string
}
