package pipeline

import "testing"

func TestEachStintComesAfterThoseThatItWaitsFor(t *testing.T) {
	for columns := 1; columns < 12; columns++ {
		for layers := 1; layers < 9; layers++ {
			had, last, crossed := make([]int, columns), make([]milestone, layers), map[[2]int]bool{}
			for _, s := range rota(columns, layers) {
				if s.number != had[s.column] || s.follows != last[s.layer] {
					t.Fatalf("%d×%d: %+v is out of turn", columns, layers, s)
				}
				had[s.column]++
				last[s.layer], crossed[[2]int{s.column, s.layer}] = milestone{s.column, had[s.column]}, true
			}
			if len(crossed) != columns*layers || len(rota(columns, layers)) != len(crossed) {
				t.Errorf("%d×%d: %d crossings", columns, layers, len(crossed))
			}
		}
	}
}
