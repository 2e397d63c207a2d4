package infer

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// class is all that promotion needs to know about a type. Integers are computed
// in float64 but keep their class, so that they do not widen a later float32.
type class uint8

const (
	boolean class = iota
	number        // written in the expression
	shortInteger
	longInteger
	single
	double
)

func classOf(t matrix.DType) class {
	switch narrow := t.Float() == matrix.Float32; {
	case t == matrix.Bool:
		return boolean
	case t.IsFloat() && narrow:
		return single
	case t.IsFloat():
		return double
	case narrow:
		return shortInteger
	}
	return longInteger
}

// common is the class that holds all the values.
func common(values ...Value) (c class) {
	for _, v := range values {
		if min(c, v.class) == longInteger && max(c, v.class) == single {
			return double
		}
		c = max(c, v.class)
	}
	return c
}

// under is the class of a matrix that is made by that rule from operands of class c.
func (c class) under(rule op.Rule) class {
	switch rule {
	case op.Whole:
		return max(c, shortInteger)
	case op.Fractional:
		if c == single {
			return single
		}
		return double
	case op.Picking, op.Choosing:
		if c == number {
			return shortInteger
		}
		return c
	case op.Testing, op.Logical:
		return boolean
	case op.Locating:
		return longInteger
	}
	panic("infer: unknown rule")
}

// dtype is the type in which a class is computed.
func (s *Scope) dtype(c class) matrix.DType {
	if c == boolean || c == single && !s.HighPrecision {
		return matrix.Float32
	}
	return matrix.Float64
}
