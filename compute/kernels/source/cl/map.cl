// Queue.Map. The file that includes this one defines real, REAL, to_real and apply.
#include "types.cl"

FUNCTION real operand(const Tile t, const int i) {
	if (t.type == REAL) return GET(real, t, i, 0);
	return t.type == ABSENT ? 0 : to_real(t.type, get_bits(t, i, 0));
}

KERNEL {
	const Walk walk = WALK(TILE(0));
	const Tile dst = trail(TILE(0), walk), x = trail(TILE(1), walk), y = trail(TILE(2), walk), z = trail(TILE(3), walk);
	const int map = (int)NUMBER(2);
	FOR_EACH_ELEMENT(at, walk) {
		const real result = apply(map, operand(x, at.done), operand(y, at.done), operand(z, at.done));
		PUT(real, dst, at.done, 0) = result;
	}
}
