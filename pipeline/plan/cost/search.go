package cost

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute/fold"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// Estimating is the work of estimating and sifting that many elements of a screened product.
func (m Machine) Estimating(s *program.Search, elements float64, summands int) Work {
	t, k, size := matrix.Int8, float64(summands), float64(s.DType.Size())
	if !m.Multiplies(t) {
		t = s.DType
	}
	slowing := 1 + 32/float64(s.Cols) + 32/k
	return Work{Multiply: slowing * m.Multiplying(2*elements*k, t), Cache: elements * size * (0.5 + float64(s.Applied()))}
}

// Looking is the work of computing in full those elements of a rows×cols product that may
// matter. It takes the scores to be spread as those of random rows are.
func Looking(s *program.Search, rows, cols, summands int) Work {
	const looksPerRank = 1.5 // elements computed for each that enters a column's top
	looks := 2.0             // for a mask, and for the best alone, which is tried first
	if top, _ := s.Ranker.(fold.Top); top.K > 1 {
		// Of m values in random order, about k·(1 + ln(m/k)) are among the best so far when they come.
		m, k := float64(rows), float64(top.K)
		looks = min(m, looksPerRank*k*(1+math.Log(m/k)))
	}
	looks *= float64(cols)
	return Work{Look: looks, Cache: looks * float64(summands*s.DType.Size())}
}

// Rounding is the work of rounding that many rows of a factor to bytes.
func Rounding(s *program.Search, rows float64, summands int) Work {
	return Work{Cache: rows * float64(3*summands*s.DType.Size()), Look: rows / 2}
}

// Searching is all the work of a search whose rows are rounded beforehand.
func (m Machine) Searching(s *program.Search, rows, cols, summands int) Work {
	w := m.Estimating(s, float64(rows)*float64(cols), summands)
	w.Add(1, new(Looking(s, rows, cols, summands)))
	w.Add(1, new(Rounding(s, float64(cols), summands)))
	return w
}
