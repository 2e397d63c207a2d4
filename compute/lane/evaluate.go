package lane

import "math"

// Evaluate computes a description for one float64 of each operand. It is slow, and gives
// the bits that vector code does.
func Evaluate(f func(Operands) Value, x, y, z float64) float64 {
	k := Value{Renderer: evaluator{}, Size: 8}.Constant
	return math.Float64frombits(uint64(f(Operands{k(x), k(y), k(z)}).Ref))
}

// evaluator's Refs are the bits themselves, and a mask has all of them or none.
type evaluator struct{}

func (evaluator) Constant(_ int, bits uint64) Ref { return Ref(bits) }
func (evaluator) HasShortcuts() bool              { return false }

func (evaluator) Render(op Op, _ int, a, b, c Ref) Ref {
	x, y, z := math.Float64frombits(uint64(a)), math.Float64frombits(uint64(b)), math.Float64frombits(uint64(c))
	float := func(result float64) Ref { return Ref(math.Float64bits(result)) }
	switch op {
	case Add:
		return float(x + y)
	case Sub:
		return float(x - y)
	case Mul:
		return float(x * y)
	case Div:
		return float(x / y)
	case PlusProduct:
		return float(math.FMA(y, z, x))
	case MinusProduct:
		return float(math.FMA(-y, z, x))
	case Sqrt:
		return float(math.Sqrt(x))
	case Floor:
		return float(math.Floor(x))
	case Ceil:
		return float(math.Ceil(x))
	case Rint:
		return float(math.RoundToEven(x))
	case Max:
		return blend(maskOf(x > y), a, b)
	case Min:
		return blend(maskOf(x < y), a, b)
	case Less:
		return maskOf(x < y)
	case LessEqual:
		return maskOf(x <= y)
	case Equal:
		return maskOf(x == y)
	case NotEqual:
		return maskOf(x != y)
	case Select:
		return blend(a, b, c)
	case And, Both, Keep:
		return a & b
	case Or, Either:
		return a | b
	case Xor:
		return a ^ b
	case IntAdd:
		return a + b
	case IntSub:
		return a - b
	case ShiftLeft:
		return a << b
	case ShiftRight:
		return a >> b
	case Scale, Exponent, Mantissa:
	}
	panic("lane: the evaluator has no shortcuts")
}

func maskOf(set bool) Ref {
	if set {
		return math.MaxUint64
	}
	return 0
}

func blend(mask, yes, no Ref) Ref { return mask&yes | no&^mask }
