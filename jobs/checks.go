package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/jobs/infer"
)

// ErrCheck is wrapped by the *Error of a check that is false.
var ErrCheck = errors.New("the check failed")

// Check is a bool expression that must be true in every element.
type Check struct {
	// step has a name that no job could use.
	step step
	// tested is set by Bind.
	tested infer.Tested
}

// String is the expression on one line, with its variables expanded.
func (c Check) String() string { return strings.Join(strings.Fields(c.step.text.value), " ") }

// readChecks takes a list, or a single expression.
func (l *loader) readChecks(section *yaml.Node) error {
	if section == nil || isBlank(section) || section.Tag == "!!null" {
		return nil
	}
	items := []*yaml.Node{section}
	switch section.Kind {
	case yaml.SequenceNode:
		items = section.Content
	case yaml.MappingNode:
		return l.doc.at(section).fault("put a dash before each expression, and no name", "checks must be a list")
	default:
	}
	for i, item := range items {
		s, err := l.readExpression(entry{&yaml.Node{Value: fmt.Sprint("check ", i+1), Line: item.Line, Column: item.Column}, item}, 1)
		if err != nil {
			return err
		}
		s.isCheck = true
		l.job.steps, l.job.Checks = append(l.job.steps, s), append(l.job.Checks, Check{step: s})
	}
	return nil
}

// bindChecks decides those that need only shapes, and gives a verdict for each.
func (j *Job) bindChecks(scope *infer.Scope) (verdicts []graph.Output, _ error) {
	for i := range j.Checks {
		verdict, err := j.Checks[i].bind(scope)
		if err != nil {
			return nil, cmp.Or(j.falseCheck(scope), err)
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts, nil
}

func (c *Check) bind(scope *infer.Scope) (verdict graph.Output, err error) {
	if verdict, c.tested, err = scope.Check(c.step.name, c.step.expr); err != nil {
		return verdict, c.step.text.locate(err)
	}
	if c.tested.Known {
		err = c.Judge(c.tested.False, c.tested.Value)
	}
	return verdict, err
}

// falseCheck looks, once a step has failed, for a check on the shapes so far that says why.
func (j *Job) falseCheck(scope *infer.Scope) error {
	for _, c := range j.Checks {
		if !scope.Defines(c.step.expr) {
			continue
		}
		if _, err := c.bind(scope); errors.Is(err, ErrCheck) {
			return err
		}
	}
	return nil
}

// Judge takes the check's verdict, or only its first element, and fails unless the check is true.
func (c Check) Judge(untrue float64, value ...float64) error {
	var detail string
	switch t := c.tested; {
	case untrue == 0:
		return nil
	case t.Elements > 1:
		detail = fmt.Sprintf(" (false for %s of %s elements)", humanize.Commaf(untrue), humanize.Commaf(t.Elements))
	case t.Side != nil && len(value) > 0:
		detail = fmt.Sprintf(" (%s is %s)", t.Side, t.Format(value[0]))
	}
	return c.step.at.Errorf("%w: %s%s", ErrCheck, c, detail)
}
