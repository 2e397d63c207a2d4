// Queue.Results.
#include "common.cl"
#include "types.cl"
#include "records.cl"

// Beside a sum that is not 0, the one two sizes below counts for nothing.
FUNCTION double norm_of(const Record l) {
	const double small = l.of[LENGTH_SMALL], medium = l.of[LENGTH_MEDIUM], large = l.of[LENGTH_LARGE], shrink = 1 / RESCALE;
	if (large != 0) return sqrt(large + medium * shrink * shrink) * RESCALE;
	return medium != 0 ? sqrt(medium + small * shrink * shrink) : sqrt(small) * shrink;
}

FUNCTION double at_least_zero(const double x) { return x < 0 ? 0 : x; }

FUNCTION double deviations(const Record s) {
	const double sum = s.of[SPREAD_SUM], squares = s.of[SPREAD_SQUARES];
	if (s.of[SPREAD_COUNT] == 0 || (squares > LARGEST && fabs(sum) <= LARGEST)) return squares;
	return at_least_zero(squares - sum * (sum / s.of[SPREAD_COUNT]));
}

KERNEL {
	const Tile dst = TILE(0), state = TILE(1);
	const int kind = (int)NUMBER(2);
	const bool skip_nan = NUMBER(3) != 0, root = NUMBER(4) != 0, rows = NUMBER(6) != 0;
	const double ddof = as_double(NUMBER(5));
	FOR_EACH_ELEMENT(at, WALK(dst)) {
		const Record r = get_record(kind, state, at.col);
		double value = r.of[TOTAL_SUM];
		long row = -1;
		if (kind == AVERAGE) {
			value = r.of[AVERAGE_COMMON];
			if (r.of[AVERAGE_COUNT] == 0 || is_nan(value)) value = r.of[AVERAGE_SUM] / r.of[AVERAGE_COUNT];
		} else if (kind == LENGTH) {
			value = norm_of(r);
		} else if (kind == SPREAD) {
			value = skip_nan && r.of[SPREAD_COUNT] <= ddof ? NOT_A_NUMBER : deviations(r) / at_least_zero(r.of[SPREAD_COUNT] - ddof);
			if (root) value = sqrt(value);
		} else if (kind == EXTREME) {
			row = (long)r.of[ENTRY_ROW];
		} else if (kind == RANKING) {
			const long entry = RANKING_ENTRIES + 2 * (GET(long, state, at.col, RANKING_COUNT) - 1 - at.row);
			value = entry < RANKING_ENTRIES ? NOT_A_NUMBER : as_double(GET(long, state, at.col, entry + ENTRY_VALUE));
			if (!is_nan(value)) row = GET(long, state, at.col, entry + ENTRY_ROW);
		}
		put_bits(dst, at.row, at.col, rows ? (ulong)row : dst.type == FLOAT32 ? as_uint((float)value) : as_ulong(value));
	}
}
