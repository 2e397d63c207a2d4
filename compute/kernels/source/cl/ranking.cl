// The top of a column, as a group of threads finds it. The group goes down the column, or every so
// many chunks of it, and gathers the elements that rank above its floor. Now and then it sorts them,
// keeps the best and raises the floor. They arrive in any order, but no two rank alike, so the result
// is fixed. All the group's threads call each of these functions.
//
// With several parts, the top of each goes to part_values and part_rows, and the state is only read.
#include "records.cl"
#include "sort.cl"

#define CHUNK (4 * THREADS)

typedef struct {
	Tile state, part_values, part_rows;
	long col, part, parts;
	int k, kept; // the first entries are kept, and the rest are newly gathered
	Entry floor;
} Ranking;

FUNCTION Entry get_entry(const Tile state, const long col, const int word) {
	const Entry e = {as_double(GET(long, state, col, word + ENTRY_VALUE)), GET(long, state, col, word + ENTRY_ROW)};
	return e;
}

FUNCTION void put_entry(const Ranking *r, const int word, const Entry e) {
	PUT(long, r->state, r->col, word + ENTRY_VALUE) = (long)as_ulong(e.value);
	PUT(long, r->state, r->col, word + ENTRY_ROW) = e.row;
}

// RANKING_OF_GROUP reads the first three tiles and the first number of a kernel.
#define RANKING_OF_GROUP {TILE(0), TILE(1), TILE(2), GROUP % (uint)TILE(0).rows, GROUP / (uint)TILE(0).rows, NUMBER(0)}

FUNCTION void start_ranking(Ranking *r, LOCAL Entry *entries, LOCAL int *count, const bool fresh) {
	r->k = (int)(r->state.cols - RANKING_ENTRIES) / 2;
	r->floor = worst();
	if (!fresh) r->floor = get_entry(r->state, r->col, 0);
	if (!fresh && r->parts == 1) r->kept = (int)GET(long, r->state, r->col, RANKING_COUNT);
	ROLLED for (int i = THREAD; i < r->kept; i += THREADS) entries[i] = get_entry(r->state, r->col, RANKING_ENTRIES + 2 * i);
	if (THREAD == 0) *count = r->kept;
	BARRIER();
}

// gathered is the number of entries, once every thread has been through its chunk.
FUNCTION int gathered(LOCAL const int *count) {
	BARRIER();
	const int n = *count;
	BARRIER();
	return n;
}

FUNCTION void settle(Ranking *r, LOCAL Entry *entries, LOCAL int *count, const int n) {
	sort(entries, n);
	r->kept = n < r->k ? n : r->k;
	if (r->kept == r->k) r->floor = entries[r->k - 1];
	if (THREAD == 0) *count = r->kept;
	BARRIER();
}

FUNCTION void finish_ranking(const Ranking *r, LOCAL const Entry *entries) {
	ROLLED for (int i = THREAD; i < r->k; i += THREADS) {
		Entry e = worst();
		if (i < r->kept) e = entries[r->kept - 1 - i];
		if (r->parts == 1) {
			put_entry(r, RANKING_ENTRIES + 2 * i, e);
		} else {
			PUT(double, r->part_values, r->part * r->k + i, r->col) = e.value;
			PUT(long, r->part_rows, r->part * r->k + i, r->col) = e.row;
		}
	}
	if (THREAD == 0 && r->parts == 1) {
		put_entry(r, 0, r->floor);
		PUT(long, r->state, r->col, RANKING_COUNT) = r->kept;
	}
}
