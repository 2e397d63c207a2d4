// The ranking steps of Queue.Search, which explains them.
#include "common.cl"
#include "ranking.cl"
#include "links.cl"

enum { EXACT, SCREEN, REDO }; // the scores are elements; estimates; elements, in the columns that were given up
enum { MOST_LINKS = 8, MOST_OPERANDS = 6, ELEMENT = 15, BLOCK = 1024 }; // BLOCK is compute.MaxBlock

// Chain is in shared memory, where it can be indexed. Each link is four bits for the source of
// each of three operands, and then the number of a map.
typedef struct {
	Tile operands[MOST_OPERANDS];
	int links[MOST_LINKS], length;
} Chain;

FUNCTION float argument(LOCAL const Chain *chain, const int source, const float x, const long row, const long col) {
	return source == ELEMENT ? x : GET(float, chain->operands[source], row, col);
}

FUNCTION float follow(LOCAL const Chain *chain, float x, const long row, const long col) {
	ROLLED for (int i = 0; i < chain->length; i++) {
		const int link = chain->links[i];
		x = apply(link >> 12, argument(chain, link & 15, x, row, col), argument(chain, link >> 4 & 15, x, row, col), argument(chain, link >> 8 & 15, x, row, col));
	}
	return x;
}

// element has the bits that direct.cl gives it.
FUNCTION float element(const Tile left, const Tile right, const long row, const long col, const bool distance) {
	float total = 0;
	ROLLED for (int first = 0; first < left.cols; first += BLOCK) {
		float sum = 0;
		for (int i = first, end = (int)lesser(first + BLOCK, left.cols); i < end; i++) {
			const float a = GET(float, left, row, i), b = GET(float, right, col, i);
			sum = fma(distance ? a - b : a, distance ? a - b : b, sum);
		}
		total = first ? total + sum : sum;
	}
	return total;
}

typedef struct {
	float low, high;
} Range;

// bound holds the element whose rows have the lengths a and b. Both ends are NaN if either length is.
FUNCTION Range bound(const float estimate, const float a, const float b, const float error, const bool distance) {
	const float product = estimate * 0x1p-28f * (a * b), squares = a * a + b * b;
	const float middle = distance ? squares - 2 * product : product, margin = error * (distance ? squares : a * b);
	const Range range = {distance && middle < margin ? 0 : middle - margin, middle + margin};
	return range;
}

KERNEL {
	SHARED Entry entries[MOST_ENTRIES];
	SHARED int count;
	SHARED Chain chain;
	const Tile given_up = TILE(3), scores = TILE(4), left = TILE(5), right = TILE(6), lengths = TILE(7);
	const long first_row = NUMBER(2);
	const int step = (int)NUMBER(3);
	const bool distance = NUMBER(4) != 0, screening = step == SCREEN;
	const float error = as_float((uint)NUMBER(5));
	Ranking r = RANKING_OF_GROUP;
	const bool idle = step == REDO && !GET(int, given_up, r.col, 0);

	if (THREAD == 0) {
		chain.operands[0] = TILE(8), chain.operands[1] = TILE(9), chain.operands[2] = TILE(10);
		chain.operands[3] = TILE(11), chain.operands[4] = TILE(12), chain.operands[5] = TILE(13);
		chain.length = (int)NUMBER(7);
		UNROLLED for (int i = 0; i < MOST_LINKS; i++) chain.links[i] = (int)(NUMBER(8 + i / 2) >> i % 2 * 32);
	}
	start_ranking(&r, entries, &count, NUMBER(1) != 0);

	// If the chain is the same in every row, then as it is monotone, an element between two that
	// fell short will fall short too. So most elements are only compared with the range of those.
	const bool same_in_every_row = NUMBER(6) != 0;
	Range fallen = {as_float(0x7f800000u), as_float(0xff800000u)};
	const float own_length = screening ? GET(float, lengths, scores.rows + r.col, 0) : 0;
	// One element computed here takes as long as a hundred do in direct.cl.
	long allowance = scores.rows / r.parts / 128 + 256 + 16 * r.k, next = idle ? scores.rows : r.part * CHUNK;
	ROLLED do {
		int n;
		ROLLED do {
			Range ranges[4];
			UNROLLED for (int i = 0; i < 4; i++) {
				const long row = lesser(next + THREAD + i * THREADS, scores.rows - 1);
				ranges[i].low = GET(float, scores, row, r.col);
				ranges[i].high = screening ? GET(float, lengths, row, 0) : ranges[i].low;
			}
			UNROLLED for (int i = 0; i < 4; i++)
				if (screening) ranges[i] = bound(ranges[i].low, ranges[i].high, own_length, error, distance);
			UNROLLED for (int i = 0; i < 4; i++) {
				const long row = next + THREAD + i * THREADS;
				if ((ranges[i].low >= fallen.low && ranges[i].high <= fallen.high) || row >= scores.rows) continue;
				Entry e = {0, first_row + row};
				bool ranks = false;
				ROLLED for (int end = screening ? 0 : 1; end < 2; end++) {
					e.value = follow(&chain, end ? ranges[i].high : ranges[i].low, row, r.col);
					ranks = ranks || below(r.floor, e) || (screening && is_nan(e.value));
				}
				if (ranks) {
					entries[atomic_add(&count, 1)] = e;
				} else if (same_in_every_row && !is_nan(e.value)) {
					if (ranges[i].low < fallen.low) fallen.low = ranges[i].low;
					if (ranges[i].high > fallen.high) fallen.high = ranges[i].high;
				}
			}
			next += r.parts * CHUNK;
			n = gathered(&count);
		} while (n + CHUNK <= MOST_ENTRIES && next < scores.rows && !(screening && n > r.kept + r.k + 32));

		if (screening) allowance -= n - r.kept;
		ROLLED for (int i = r.kept + THREAD; screening && allowance >= 0 && i < n; i += THREADS) {
			const long row = entries[i].row - first_row;
			entries[i].value = follow(&chain, element(left, right, row, r.col, distance), row, r.col);
		}
		settle(&r, entries, &count, n);
	} while (next < scores.rows && allowance >= 0);

	if (allowance >= 0 && !idle) finish_ranking(&r, entries);
	if (allowance < 0 && THREAD == 0) atomic_max(&PUT(int, given_up, r.col, 0), 1);
}
