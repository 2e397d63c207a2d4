package screen

import (
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// Formula is what is done by element to a product. Node 0 is the product's element,
// and every other comes after its arguments.
type Formula struct {
	Nodes []Node
	// Results has the score or the mask, and then any other nodes that are wanted.
	Results []int
}

// Node is a Map of other nodes or, without one, a constant or an operand.
type Node struct {
	Map   *op.Map
	Args  [op.MostOperands]int
	DType matrix.DType
	// Depends is set if the product's element has a part in the node.
	Depends bool
	// A constant has a Value. Otherwise Operand is the number of a matrix that broadcasts
	// against the product, and that may vary Down its columns.
	Constant bool
	Value    float64
	Operand  int
	Down     bool
}

// operand is a matrix of floats that broadcasts.
type operand struct {
	matrix.View
	down, across int
}

func newOperand(v matrix.View) operand {
	o := operand{View: v}
	o.down, o.across = v.BroadcastSteps()
	return o
}

func (o *operand) at(row, col int) float64 {
	if o.DType == matrix.Float32 {
		return float64(matrix.Elements[float32](o.Data)[row*o.down+col*o.across])
	}
	return matrix.Elements[float64](o.Data)[row*o.down+col*o.across]
}

func (n *Node) at(operands []operand, row, col int) float64 {
	if n.Constant {
		return n.Value
	}
	return operands[n.Operand].at(row, col)
}

// evaluate fills in the values of the nodes after the first, at a place in the operands.
func (f *Formula) evaluate(values []float64, operands []operand, row, col int) {
	for i := 1; i < len(f.Nodes); i++ {
		if n := &f.Nodes[i]; n.Map == nil {
			values[i] = n.at(operands, row, col)
		} else {
			values[i] = n.Map.Apply(n.DType, values[n.Args[0]], values[n.Args[1]], values[n.Args[2]])
		}
	}
}
