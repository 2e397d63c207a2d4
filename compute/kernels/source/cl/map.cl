// Queue.Map. The file that includes this one defines real, REAL, to_real and apply.
#include "types.cl"

FUNCTION real operand(const Tile t, const long row, const long col) {
	if (t.type == REAL) return GET(real, t, row, col);
	return t.type == ABSENT ? 0 : to_real(t.type, get_bits(t, row, col));
}

KERNEL {
	const Tile dst = TILE(0), x = TILE(1), y = TILE(2), z = TILE(3);
	const int map = (int)NUMBER(2);
	FOR_EACH_ELEMENT(at, dst) {
		const real result = apply(map, operand(x, at.row, at.col), operand(y, at.row, at.col), operand(z, at.row, at.col));
		PUT(real, dst, at.row, at.col) = result;
	}
}
