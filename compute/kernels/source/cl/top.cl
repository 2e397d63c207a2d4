// Queue.Fold for fold.Top. A group goes down a column, or every so many chunks of it, and collects
// the elements that rank above its floor. When another chunk might not fit it sorts them, keeps the
// best and raises the floor. They arrive in any order, but no two rank alike, so the result is fixed.
#include "common.cl"
#include "records.cl"
#include "sort.cl"

#define CHUNK (4 * THREADS)

FUNCTION Entry get_entry(const Tile state, const long col, const int word) {
	const Entry e = {as_double(GET(long, state, col, word + ENTRY_VALUE)), GET(long, state, col, word + ENTRY_ROW)};
	return e;
}

FUNCTION void put_entry(const Tile state, const long col, const int word, const Entry e) {
	PUT(long, state, col, word + ENTRY_VALUE) = (long)as_ulong(e.value);
	PUT(long, state, col, word + ENTRY_ROW) = e.row;
}

KERNEL {
	SHARED Entry entries[MOST_ENTRIES];
	SHARED int count;
	// With several parts, the top of each goes to part_values and part_rows, and the state is only
	// read. A later launch has those two as its tile and tile_rows.
	const Tile state = TILE(0), part_values = TILE(1), part_rows = TILE(2), tile = TILE(3), tile_rows = TILE(4);
	const long first_row = NUMBER(0), parts = NUMBER(2), col = GROUP % (uint)tile.cols, part = GROUP / (uint)tile.cols;
	const bool fresh = NUMBER(1) != 0;
	const int k = (int)(state.cols - RANKING_ENTRIES) / 2;

	Entry least = worst();
	int kept = 0;
	if (!fresh) least = get_entry(state, col, 0);
	if (!fresh && parts == 1) kept = (int)GET(long, state, col, RANKING_COUNT);
	ROLLED for (int i = THREAD; i < kept; i += THREADS) entries[i] = get_entry(state, col, RANKING_ENTRIES + 2 * i);
	if (THREAD == 0) count = kept;
	BARRIER();

	long next = part * CHUNK;
	ROLLED do {
		int n;
		ROLLED do {
			if (next < tile.rows) {
				const Four four = get_four(tile, next + THREAD, THREADS, col);
				for (int i = 0; i < 4; i++) {
					const long row = next + THREAD + i * THREADS;
					if (four.x[i] < least.value || row >= tile.rows) continue;
					const Entry e = {four.x[i], tile_rows.type == ABSENT ? first_row + row : GET(long, tile_rows, row, col)};
					if (below(least, e)) entries[atomic_add(&count, 1)] = e;
				}
			}
			next += parts * CHUNK;
			BARRIER();
			n = count;
			BARRIER();
		} while (n <= MOST_ENTRIES - CHUNK && next < tile.rows);
		sort(entries, n);
		kept = n < k ? n : k;
		if (kept == k) least = entries[k - 1];
		if (THREAD == 0) count = kept;
		BARRIER();
	} while (next < tile.rows);

	ROLLED for (int i = THREAD; i < k; i += THREADS) {
		Entry e = worst();
		if (i < kept) e = entries[kept - 1 - i];
		if (parts == 1) {
			put_entry(state, col, RANKING_ENTRIES + 2 * i, e);
		} else {
			PUT(double, part_values, part * k + i, col) = e.value;
			PUT(long, part_rows, part * k + i, col) = e.row;
		}
	}
	if (THREAD == 0 && parts == 1) {
		put_entry(state, col, 0, least);
		PUT(long, state, col, RANKING_COUNT) = kept;
	}
}
