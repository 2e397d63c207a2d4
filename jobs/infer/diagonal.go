package infer

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
)

// The diagonal of a product is usually summed on its own, which is far quicker but rounds differently.
// Where it is compared with the product, as in the ranks sum(S > diag(S)[:, None], axis=1), each
// element has to equal itself. There it is picked out of the product instead.

// deepestProduct bounds how many operations are searched for a product.
const deepestProduct = 8

// exactDiagonal is v, with the bits of the product if it is the diagonal of one that is shaped like other.
func (s *Scope) exactDiagonal(v, other Value) Value {
	diagonal, isColumn := v.node, true
	if diagonal.Kind == graph.Transpose {
		diagonal, isColumn = diagonal.Args[0], false
	}
	if diagonal.Kind != graph.Diagonal || diagonal.Rows < 2 || v.class == boolean {
		return v
	}
	source, offset := Value{node: diagonal.Args[0], rank: 2, class: v.class}, 0
	if n := source.node; n.Kind == graph.Slice {
		source.node, offset = n.Args[0], n.Rect.Col-n.Rect.Row
	}
	turned, found := productWithin(source.node, deepestProduct)
	otherTurned, otherFound := productWithin(other.node, deepestProduct)
	if !found || !otherFound {
		return v
	}
	if isColumn {
		other = s.transpose(other)
	}
	if turned != otherTurned != isColumn {
		source, offset = s.transpose(source), -offset
	}
	rows, cols := source.node.Rows, source.node.Cols
	if rows != other.node.Rows || cols != other.node.Cols || cols != diagonal.Rows {
		return v
	}
	picked := s.down(reduction{Reduction: op.Sum, class: v.class}, s.banded(offset, offset, rows, cols, source, zero))
	if isColumn {
		picked = s.transpose(picked)
	}
	v.node = picked.node
	return v
}

// productWithin finds a product that n is made from element by element, and says whether n has it transposed.
func productWithin(n *graph.Node, depth int) (turned, found bool) {
	if depth == 0 || min(n.Rows, n.Cols) < 2 {
		return false, false
	}
	if !slices.Contains([]graph.Kind{graph.Map, graph.Cast, graph.Transpose}, n.Kind) {
		return false, n.Kind == graph.Product
	}
	for _, arg := range n.Args {
		if turned, found = productWithin(arg, depth-1); found {
			return turned != (n.Kind == graph.Transpose), true
		}
	}
	return false, false
}
