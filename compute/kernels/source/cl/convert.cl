// Queue.Convert, Mirror and Pick.
#include "common.cl"
#include "types.cl"

KERNEL {
	const Walk walk = WALK(TILE(0));
	const Tile places = TILE(2), dst = trail(TILE(0), walk);
	Tile src = TILE(1);
	if (places.type == ABSENT) src = trail(src, walk);
	const bool only_upper = NUMBER(2) != 0;
	FOR_EACH_ELEMENT(at, walk) {
		if (only_upper && at.col <= at.row) continue;
		const ulong bits = places.type == ABSENT ? get_bits(src, at.done, 0) : get_bits(src, GET(long, places, at.row, 0), GET(long, places, at.row, 1));
		put_bits(dst, at.done, 0, converted(dst.type, src.type, bits));
	}
}
