// Queue.Fold, for every fold but Top. Each thread folds every so many rows of a column, and the
// threads of a column then merge their records in a fixed order. It takes in either the elements
// of a tile, or the records that an earlier launch made of its parts.
#include "common.cl"
#include "records.cl"

typedef struct {
	int kind;
	bool skip_nan, least;
} Form;

FUNCTION Record empty(const Form f) {
	const Record r = {{f.kind == EXTREME ? NOT_A_NUMBER : 0, f.kind == EXTREME ? -1. : 0., 0, 0}};
	return r;
}

FUNCTION Record moved(Record s, const double centre) {
	const double d = s.of[SPREAD_CENTRE] - centre;
	if (d != 0) {
		if (s.of[SPREAD_SQUARES] <= LARGEST) // or an overflow would turn into NaN
			s.of[SPREAD_SQUARES] += d * (2 * s.of[SPREAD_SUM] + s.of[SPREAD_COUNT] * d);
		s.of[SPREAD_SUM] += s.of[SPREAD_COUNT] * d;
		s.of[SPREAD_CENTRE] = centre;
	}
	return s;
}

FUNCTION Record merged_spreads(const Record a, const Record b) {
	if (b.of[SPREAD_COUNT] == 0) return a;
	const bool swap = b.of[SPREAD_COUNT] > a.of[SPREAD_COUNT];
	Record s = a, other = b;
	if (swap) {
		s = b;
		other = a;
	}
	if (other.of[SPREAD_COUNT] > 0) {
		other = moved(other, s.of[SPREAD_CENTRE]);
		s.of[SPREAD_COUNT] += other.of[SPREAD_COUNT];
		s.of[SPREAD_SUM] += other.of[SPREAD_SUM];
		s.of[SPREAD_SQUARES] += other.of[SPREAD_SQUARES];
	}
	if (s.of[SPREAD_SQUARES] <= LARGEST) s = moved(s, s.of[SPREAD_CENTRE] + s.of[SPREAD_SUM] / s.of[SPREAD_COUNT]);
	return s;
}

FUNCTION bool better(const Form f, const Record e, const Record best) {
	const double x = e.of[ENTRY_VALUE], y = best.of[ENTRY_VALUE];
	if (e.of[ENTRY_ROW] < 0 || best.of[ENTRY_ROW] < 0) return best.of[ENTRY_ROW] < 0;
	if (is_nan(x) != is_nan(y)) return is_nan(x);
	if (is_nan(x) || x == y) return e.of[ENTRY_ROW] < best.of[ENTRY_ROW];
	return (x < y) == f.least;
}

FUNCTION Record merged(const Form f, Record a, const Record b) {
	switch (f.kind) {
	case SPREAD: return merged_spreads(a, b);
	case EXTREME:
		if (better(f, b, a)) a = b;
		return a;
	case AVERAGE:
		if (a.of[AVERAGE_COUNT] == 0) return b;
		if (b.of[AVERAGE_COUNT] > 0 && b.of[AVERAGE_COMMON] != a.of[AVERAGE_COMMON]) a.of[AVERAGE_COMMON] = NOT_A_NUMBER;
		a.of[AVERAGE_COUNT] += b.of[AVERAGE_COUNT];
		a.of[AVERAGE_SUM] += b.of[AVERAGE_SUM];
		return a;
	}
	for (int i = 0; i <= LENGTH_LARGE; i++) a.of[i] += b.of[i];
	return a;
}

// with is a thread's record after one more element. Its rows only increase.
FUNCTION Record with(const Form f, Record r, const double x, const long row) {
	if (f.skip_nan && is_nan(x)) return r;
	switch (f.kind) {
	case TOTAL: r.of[TOTAL_SUM] += x; break;
	case AVERAGE:
		if (r.of[AVERAGE_COUNT] == 0) r.of[AVERAGE_COMMON] = x + 0.; // as a sum is, it is never -0
		else if (x != r.of[AVERAGE_COMMON]) r.of[AVERAGE_COMMON] = NOT_A_NUMBER;
		r.of[AVERAGE_COUNT] += 1;
		r.of[AVERAGE_SUM] += x;
		break;
	case LENGTH:
		if (fabs(x) > 0x1p450) r.of[LENGTH_LARGE] += x * (1 / RESCALE) * (x * (1 / RESCALE));
		else if (fabs(x) < 0x1p-450) r.of[LENGTH_SMALL] += x * RESCALE * (x * RESCALE);
		else r.of[LENGTH_MEDIUM] += x * x;
		break;
	case SPREAD:
		if (r.of[SPREAD_COUNT] == 0) r.of[SPREAD_CENTRE] = x;
		r.of[SPREAD_COUNT] += 1;
		r.of[SPREAD_SUM] += x - r.of[SPREAD_CENTRE];
		r.of[SPREAD_SQUARES] += (x - r.of[SPREAD_CENTRE]) * (x - r.of[SPREAD_CENTRE]);
		break;
	default:
		if (f.least ? x >= r.of[ENTRY_VALUE] : x <= r.of[ENTRY_VALUE]) break;
		if (r.of[ENTRY_ROW] >= 0 && is_nan(r.of[ENTRY_VALUE])) break;
		r.of[ENTRY_VALUE] = x;
		r.of[ENTRY_ROW] = (double)row;
	}
	return r;
}

KERNEL {
	SHARED Record records[THREADS];
	const Tile state = TILE(0), tile = TILE(1), partial = TILE(2);
	const Form f = {(int)NUMBER(0), NUMBER(1) != 0, NUMBER(2) != 0};
	const long first_row = NUMBER(3);
	const int shift = (int)NUMBER(4), parts = (int)NUMBER(6);
	const bool together = NUMBER(5) != 0, fresh = NUMBER(7) != 0;

	const int team = 1 << shift, width = THREADS >> shift, apart = together ? 1 : width;
	const int member = together ? THREAD & (team - 1) : THREAD >> (THREAD_BITS - shift);
	const uint groups = GROUPS / (uint)parts;
	const long cols = partial.type == ABSENT ? tile.cols : state.rows, part = GROUP / groups;
	const long col = (long)(GROUP % groups) * width + (together ? THREAD >> shift : THREAD & (width - 1));

	Record r = empty(f);
	if (col < cols && partial.type == ABSENT) {
		const long step = (long)parts * team;
		ROLLED for (long row = part * team + member; row < tile.rows; row += 4 * step) {
			const Four four = get_four(tile, row, step, col);
			for (int i = 0; i < 4; i++)
				if (row + i * step < tile.rows) r = with(f, r, four.x[i], first_row + row + i * step);
		}
	} else if (col < cols) {
		ROLLED for (long at = member * cols + col; at < partial.rows; at += team * cols) r = merged(f, r, get_record(f.kind, partial, at));
	}

	records[THREAD] = r;
	BARRIER();
	ROLLED for (int gap = team / 2; gap > 0; gap /= 2) {
		if (member < gap) records[THREAD] = merged(f, records[THREAD], records[THREAD + gap * apart]);
		BARRIER();
	}
	if (member == 0 && col < cols) {
		Record before = empty(f);
		if (!fresh) before = get_record(f.kind, state, col);
		put_record(f.kind, state, part * cols + col, merged(f, before, records[THREAD]));
	}
}
