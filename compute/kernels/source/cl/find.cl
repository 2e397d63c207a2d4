// Queue.Find. Each group has a stretch of the mask's elements, in row-major order. The first
// launch, which has no count, only sets counts.
#include "common.cl"

typedef struct {
	long before, all;
} Tally;

// tally adds up a number from each thread. All the group's threads call it.
FUNCTION Tally tally(LOCAL long *numbers, const long own) {
	numbers[THREAD] = own;
	BARRIER();
	Tally t = {0, 0};
	ROLLED for (int i = 0; i < THREADS; i++) {
		if (i == THREAD) t.before = t.all;
		t.all += numbers[i];
	}
	BARRIER();
	return t;
}

// hits has a bit for each of a few elements from first on, which is set if the element is not 0.
FUNCTION uint hits(const Tile mask, const long first) {
	long row = first / mask.cols, col = first - row * mask.cols;
	uint bits = 0;
	ROLLED for (int i = 0; i < THREAD_ELEMENTS && row < mask.rows; i++) {
		if (get_float(mask, row, col) != 0) bits |= 1u << i;
		if (++col == mask.cols) {
			col = 0;
			row++;
		}
	}
	return bits;
}

KERNEL {
	SHARED long numbers[THREADS];
	const Tile counts = TILE(0), places = TILE(1), count = TILE(2), mask = TILE(3);
	const long stretch = NUMBER(0), skip = NUMBER(1), first = GROUP * stretch + THREAD * THREAD_ELEMENTS;
	const bool listing = count.type != ABSENT;

	long own = 0;
	if (listing) {
		ROLLED for (long i = THREAD; i < GROUP; i += THREADS) own += GET(long, counts, i, 0);
	} else {
		ROLLED for (long at = 0; at < stretch; at += THREAD_ELEMENTS * THREADS) own += popcount(hits(mask, first + at));
	}
	long listed = tally(numbers, own).all, end = 0;
	if (listing) end = listed + GET(long, counts, GROUP, 0);
	else if (THREAD == 0) PUT(long, counts, GROUP, 0) = listed;
	if (listing && THREAD == 0 && GROUP == GROUPS - 1) PUT(long, count, 0, 0) = end;

	end = end > skip ? lesser(end, skip + places.rows) : 0;
	ROLLED for (long at = first; listed < end; at += THREAD_ELEMENTS * THREADS) {
		const uint bits = hits(mask, at);
		const Tally t = tally(numbers, popcount(bits));
		long place = listed + t.before - skip;
		ROLLED for (int i = 0; i < THREAD_ELEMENTS; i++) {
			if (!(bits >> i & 1)) continue;
			if (place >= 0 && place < places.rows) {
				PUT(long, places, place, 0) = (at + i) / mask.cols;
				PUT(long, places, place, 1) = (at + i) % mask.cols;
			}
			place++;
		}
		listed += t.all;
	}
}
