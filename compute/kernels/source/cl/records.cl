// The state of one column of a fold, which is a row of 64-bit words. Package fold has the
// structures of the same names, and explains them.

enum { TOTAL, AVERAGE, LENGTH, SPREAD, EXTREME, RANKING };

// The words of each kind. Those of a ranking are followed by its entries, from worst to best.
enum { TOTAL_SUM };
enum { AVERAGE_COUNT, AVERAGE_SUM, AVERAGE_COMMON };
enum { LENGTH_SMALL, LENGTH_MEDIUM, LENGTH_LARGE };
enum { SPREAD_COUNT, SPREAD_CENTRE, SPREAD_SUM, SPREAD_SQUARES };
enum { ENTRY_VALUE, ENTRY_ROW, RANKING_COUNT, RANKING_ENTRIES };

#define RESCALE 0x1p600

// Record is any kind but a ranking. An extreme's row is a double here, and an integer in memory.
typedef struct {
	double of[4];
} Record;

FUNCTION Record get_record(const int kind, const Tile state, const long column) {
	Record r;
	for (int i = 0; i < 4; i++) {
		const long word = i < state.cols ? GET(long, state, column, i) : 0;
		r.of[i] = kind == EXTREME && i == ENTRY_ROW ? (double)word : as_double(word);
	}
	return r;
}

FUNCTION void put_record(const int kind, const Tile state, const long column, const Record r) {
	for (int i = 0; i < 4; i++)
		if (i < state.cols) PUT(long, state, column, i) = kind == EXTREME && i == ENTRY_ROW ? (long)r.of[i] : (long)as_ulong(r.of[i]);
}
