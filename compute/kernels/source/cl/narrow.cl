// The first step of Queue.Search. It takes any centre off each row, notes the row's length, and
// rounds its direction to float16, at a length of 2^14. A row that is too long or too short for its
// squares and products to be safe has the length NaN, which no bound survives.
#include "common.cl"
#include "types.cl"

enum { TEAM = 16 }; // threads for each row

FUNCTION float centred(const Tile exact, const Tile centre, const long row, const long col) {
	return GET(float, exact, row, col) - (centre.type == ABSENT ? 0 : GET(float, centre, 0, col));
}

KERNEL {
	SHARED float sums[THREADS];
	const Tile rough = TILE(0), lengths = TILE(1), exact = TILE(2), centre = TILE(3);
	const long row = (long)GROUP * (THREADS / TEAM) + THREAD / TEAM;
	const int member = THREAD % TEAM;

	float squares = 0;
	for (int col = member; row < exact.rows && col < exact.cols; col += TEAM) {
		const float x = centred(exact, centre, row, col);
		squares += x * x + (x != 0 ? 0x1p-126f : 0); // only a row of zeros has no length
	}
	sums[THREAD] = squares;
	BARRIER();
	if (row >= exact.rows) return;
	squares = 0;
	for (int i = 0; i < TEAM; i++) squares += sums[THREAD - member + i];

	const bool safe = squares >= 0x1p-80f && squares <= 0x1p80f;
	const float length = sqrt_float(squares), scale = divide_float(0x1p14f, length);
	if (member == 0) PUT(float, lengths, row, 0) = safe || squares == 0 ? length : (float)NOT_A_NUMBER;
	ROLLED for (int col = member; col < rough.cols; col += TEAM)
		PUT(ushort, rough, row, col) = (ushort)(safe && col < exact.cols ? to_float16(as_uint(centred(exact, centre, row, col) * scale)) : 0);
}
