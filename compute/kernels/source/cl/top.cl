// Queue.Fold for fold.Top. To merge the parts of an earlier launch, it has their values as its tile.
// For Queue.Drain it has no tile, but another state.
#include "common.cl"
#include "ranking.cl"

KERNEL {
	SHARED Entry entries[MOST_ENTRIES];
	SHARED int count;
	const Tile tile = TILE(3), tile_rows = TILE(4), other = TILE(5);
	const long first_row = NUMBER(2);
	Ranking r = RANKING_OF_GROUP;
	start_ranking(&r, entries, &count, NUMBER(1) != 0);

	const int others = other.type == ABSENT ? 0 : (int)GET(long, other, r.col, RANKING_COUNT);
	ROLLED for (int i = THREAD; i < others; i += THREADS) {
		const Entry e = get_entry(other, r.col, RANKING_ENTRIES + 2 * i);
		if (below(r.floor, e)) entries[atomic_add(&count, 1)] = e;
	}

	long next = r.part * CHUNK;
	ROLLED do {
		int n;
		ROLLED do {
			if (next < tile.rows) {
				const Four four = get_four(tile, next + THREAD, THREADS, r.col);
				for (int i = 0; i < 4; i++) {
					const long row = next + THREAD + i * THREADS;
					if (four.x[i] < r.floor.value || row >= tile.rows) continue;
					const Entry e = {four.x[i], tile_rows.type == ABSENT ? first_row + row : GET(long, tile_rows, row, r.col)};
					if (below(r.floor, e)) entries[atomic_add(&count, 1)] = e;
				}
			}
			next += r.parts * CHUNK;
			n = gathered(&count);
		} while (n + CHUNK <= MOST_ENTRIES && next < tile.rows);
		settle(&r, entries, &count, n);
	} while (next < tile.rows);
	finish_ranking(&r, entries);
}
