// The second step of Queue.AddRows. A thread adds up some of the elements that one column has
// for one label. If it has them all it adds to the sum itself, and otherwise sets a partial sum.
//
// The culprits of a column are the labels of its elements that are not finite. The two rows keep
// the highest of them, plus 1, and the distance from the lowest to beyond, plus 1.
#include "common.cl"
#include "sort.cl"

// first_key is the first of some sorted keys that has that label or a higher one.
FUNCTION long first_key(const Tile keys, long low, long high, const long label) {
	ROLLED while (low < high) {
		const long middle = (low + high) / 2;
		if (GET(long, keys, middle, 0) < label * MOST_ENTRIES) low = middle + 1;
		else high = middle;
	}
	return low;
}

KERNEL {
	const Tile sums = TILE(0), culprits = TILE(1), keys = TILE(2), rows = TILE(3);
	const long beyond = NUMBER(0), parts = NUMBER(1), turns = NUMBER(2);
	const long number = (long)GROUP * THREADS + THREAD, row = number / sums.cols, col = number % sums.cols;
	if (row >= sums.rows) return;
	const long own = row % beyond, turn = row / beyond % turns, part = row / beyond / turns;

	double sum = 0;
	// The threads of label 0 also look through the rows that have no label.
	ROLLED for (long label = own; label <= beyond; label += beyond) {
		bool finite = true;
		ROLLED for (long run = part * MOST_ENTRIES; run < keys.rows; run += parts * MOST_ENTRIES) {
			const long end = lesser(run + MOST_ENTRIES, keys.rows);
			ROLLED for (long i = first_key(keys, run, end, label) + turn; i < end; i += turns) {
				const long place = GET(long, keys, i, 0) - label * MOST_ENTRIES;
				if (place >= MOST_ENTRIES) break;
				const double x = get_float(rows, run + place, col);
				finite = finite && fabs(x) <= LARGEST;
				if (label == own) sum += x;
			}
		}
		if (!finite) {
			atomic_max(&PUT(int, culprits, 0, col), (int)(label + 1));
			atomic_max(&PUT(int, culprits, 1, col), (int)(beyond - label + 1));
		}
	}
	if (parts * turns == 1) sum += GET(double, sums, row, col);
	PUT(double, sums, row, col) = sum;
}
