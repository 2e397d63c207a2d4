// The first step of Queue.AddRows. A group sorts a run of rows by label, and writes a key for each:
// its label times MOST_ENTRIES, plus its place in the run. A label that names no row of the sums
// becomes the first that is too large.
#include "common.cl"
#include "sort.cl"

KERNEL {
	SHARED Entry entries[MOST_ENTRIES];
	const Tile keys = TILE(0), culprits = TILE(1), labels = TILE(2);
	const double beyond = (double)NUMBER(0);
	const long first = (long)GROUP * MOST_ENTRIES;
	const int n = (int)lesser(MOST_ENTRIES, labels.rows - first);

	ROLLED for (long col = (long)GROUP * THREADS + THREAD; col < culprits.cols; col += (long)GROUPS * THREADS) {
		PUT(int, culprits, 0, col) = 0;
		PUT(int, culprits, 1, col) = 0;
	}
	ROLLED for (int i = THREAD; i < n; i += THREADS) {
		const double label = GET(double, labels, first + i, 0);
		const Entry e = {label >= 0 && label < beyond && label == floor(label) ? -label : -beyond, i};
		entries[i] = e;
	}
	sort(entries, n);
	ROLLED for (int i = THREAD; i < n; i += THREADS) PUT(long, keys, first + i, 0) = (long)-entries[i].value * MOST_ENTRIES + entries[i].row;
}
