package compile

import "math"

// network is a graph whose edges carry a flow from its source to its sink.
type network struct {
	source, sink int
	// Each edge is followed by its reverse, and leaving has the numbers of each node's edges.
	edges   []edge
	leaving [][]int
}

type edge struct {
	to   int
	room float64
}

// newNetwork has that many nodes besides the source and the sink.
func newNetwork(nodes int) *network {
	return &network{source: nodes, sink: nodes + 1, leaving: make([][]int, nodes+2)}
}

func (n *network) join(from, to int, room float64) {
	n.leaving[from], n.leaving[to] = append(n.leaving[from], len(n.edges)), append(n.leaving[to], len(n.edges)+1)
	n.edges = append(n.edges, edge{to, room}, edge{from, 0})
}

// cut reports which nodes lie on the source's side of a minimum cut: as few as can be. It fills
// the shortest path that has room until none is left. No path may have infinite room.
func (n *network) cut() []bool {
	reached, via := make([]bool, len(n.leaving)), make([]int, len(n.leaving))
	for {
		clear(reached)
		reached[n.source] = true
		for queue := []int{n.source}; len(queue) > 0 && !reached[n.sink]; queue = queue[1:] {
			for _, number := range n.leaving[queue[0]] {
				if e := n.edges[number]; e.room > 0 && !reached[e.to] {
					reached[e.to], via[e.to], queue = true, number, append(queue, e.to)
				}
			}
		}
		if !reached[n.sink] {
			return reached
		}
		flow := math.Inf(1)
		for node := n.sink; node != n.source; node = n.edges[via[node]^1].to {
			flow = min(flow, n.edges[via[node]].room)
		}
		for node := n.sink; node != n.source; node = n.edges[via[node]^1].to {
			n.edges[via[node]].room -= flow
			n.edges[via[node]^1].room += flow
		}
	}
}
