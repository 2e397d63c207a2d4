// Sorting entries in a group's shared memory.

#define MOST_ENTRIES 1024

typedef struct {
	double value;
	long row;
} Entry;

// worst ranks below every element.
FUNCTION Entry worst(void) {
	const Entry e = {NOT_A_NUMBER, 0x7fffffffffffffffL};
	return e;
}

// below is the order of fold.Top: ties go to the lower row, and NaN ranks after -Inf.
FUNCTION bool below(const Entry a, const Entry b) {
	if (a.value > b.value) return false;
	if (a.value < b.value) return true;
	return is_nan(a.value) == is_nan(b.value) ? a.row > b.row : is_nan(a.value);
}

// sort puts the first n entries in order, best first, with a bitonic network. It overwrites
// those up to the next power of two. All the group's threads call it, and it ends with a barrier.
FUNCTION void sort(LOCAL Entry *entries, const int n) {
	int padded = 1;
	while (padded < n) padded *= 2;
	ROLLED for (int i = n + THREAD; i < padded; i += THREADS) entries[i] = worst();
	BARRIER();
	int size = 2, gap = 1;
	ROLLED while (size <= padded) {
		ROLLED for (int i = THREAD; i < padded / 2; i += THREADS) {
			const int low = 2 * i - (i & (gap - 1));
			const Entry a = entries[low], b = entries[low + gap];
			if (below(a, b) == ((low & size) == 0)) {
				entries[low] = b;
				entries[low + gap] = a;
			}
		}
		BARRIER();
		gap = gap > 1 ? gap / 2 : size;
		if (gap == size) size *= 2;
	}
}
