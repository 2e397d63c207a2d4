// Queue.Convert, Mirror and Pick.
#include "common.cl"
#include "types.cl"

KERNEL {
	const Tile dst = TILE(0), src = TILE(1), places = TILE(2);
	const bool only_upper = NUMBER(2) != 0;
	FOR_EACH_ELEMENT(at, dst) {
		if (only_upper && at.col <= at.row) continue;
		long row = at.row, col = at.col;
		if (places.type != ABSENT) {
			row = GET(long, places, at.row, 0);
			col = GET(long, places, at.row, 1);
		}
		put_bits(dst, at.row, at.col, converted(dst.type, src.type, get_bits(src, row, col)));
	}
}
