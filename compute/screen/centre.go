package screen

import (
	"math"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Centres are what is taken off the rows of each factor before they are rounded. Any points
// would give true bounds, and points amid the rows give tight ones.
type Centres[F matrix.Float] struct {
	// Distance is set if the product is of squared differences. The two points are then the same.
	Distance bool
	points   [2][]F
	lengths  [2]float64
	dot      float64
}

// CentresBytes is the room that Centres takes.
func CentresBytes(summands int, t matrix.DType) int { return round.Up(2*summands*t.Size(), 64) }

// NewCentres finds them from some rows of each factor. Right may be empty.
func NewCentres[F matrix.Float](room []byte, left, right matrix.View, distance bool) Centres[F] {
	all, c := matrix.Elements[F](room), Centres[F]{Distance: distance}
	c.points = [2][]F{all[:left.Cols], all[left.Cols:][:left.Cols]}
	findCentre(c.points[Left], left)
	if findCentre(c.points[Right], right); distance && right.Empty() {
		c.points[Right] = c.points[Left]
	} else if distance {
		c.points[Left] = c.points[Right]
	}
	c.lengths = [2]float64{length(c.points[Left]), length(c.points[Right])}
	c.dot = float64(sum(c.points[Left], c.points[Right], false))
	return c
}

func length[F matrix.Float](line []F) float64 { return math.Sqrt(float64(sum(line, line, false))) }

// findCentre is the mean of a sample of rows, without those that are far longer than most.
// It is the origin if that is as good.
func findCentre[F matrix.Float](centre []F, rows matrix.View) {
	const samples, worthwhile = 32, 0.25
	var rooms [2][samples]float64
	count := min(samples, rows.Rows)
	sample := func(i int) []F { return matrix.Elements[F](rows.Line(i * rows.Rows / count)) }
	lengths, sorted := rooms[0][:count], rooms[1][:0]
	for i := range lengths {
		if lengths[i] = length(sample(i)); lengths[i] <= float64(limit[F]()) {
			sorted = append(sorted, lengths[i])
		}
	}
	if clear(centre); len(sorted) == 0 {
		return
	}
	slices.Sort(sorted)
	usual, taken := sorted[len(sorted)/2], F(0)
	for i, l := range lengths {
		if l <= 2*usual {
			taken++
			for j, x := range sample(i) {
				centre[j] += x
			}
		}
	}
	for j := range centre {
		if centre[j] /= taken; max(centre[j], -centre[j]) < 1/limit[F]() {
			centre[j] = 0
		}
	}
	if length(centre) < worthwhile*usual {
		clear(centre)
	}
}
