// The last step of Queue.AddRows. It adds what was folded from the partial sums, if there were any.
// A sum becomes NaN if its column has a culprit other than its own label.
#include "common.cl"

KERNEL {
	const Tile sums = TILE(0), culprits = TILE(1), gain = TILE(2);
	FOR_EACH_ELEMENT(at, WALK(sums)) {
		const long highest = GET(int, culprits, 0, at.col) - 1, lowest = sums.rows + 1 - GET(int, culprits, 1, at.col);
		if (highest >= 0 && (highest != at.row || lowest != at.row)) PUT(double, sums, at.row, at.col) = NOT_A_NUMBER;
		else if (gain.type != ABSENT) PUT(double, sums, at.row, at.col) += GET(double, gain, at.row, at.col);
	}
}
