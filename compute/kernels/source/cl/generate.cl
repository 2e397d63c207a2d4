// Queue.Fill and Generate. Package element explains the random numbers.
#include "common.cl"
#include "types.cl"

enum { CONSTANT, BAND, RAMP, UNIFORM, NORMAL };

typedef struct {
	uint first, second;
} Pair;

// philox is the pair of random words that a column shares with its neighbour.
FUNCTION Pair philox(const ulong seed, const ulong row, const ulong col, const ulong distribution) {
	const ulong group = col / 4 + distribution;
	uint a = (uint)row, b = (uint)(row >> 32), c = (uint)group, d = (uint)(group >> 32), low = (uint)seed, high = (uint)(seed >> 32);
	ROLLED for (int i = 0; i < 10; i++, low += 0x9e3779b9u, high += 0xbb67ae85u) {
		const ulong of_a = (ulong)a * 0xd2511f53u, of_c = (ulong)c * 0xcd9e8d57u;
		a = (uint)(of_c >> 32) ^ b ^ low;
		b = (uint)of_c;
		c = (uint)(of_a >> 32) ^ d ^ high;
		d = (uint)of_a;
	}
	const Pair pair = {col & 2 ? c : a, col & 2 ? d : b};
	return pair;
}

FUNCTION float series(const float x, const double a, const double b, const double c, const double d, const double e, const double f, const double g) {
	const float s = x * x;
	return ((((((float)a * s + (float)b) * s + (float)c) * s + (float)d) * s + (float)e) * s + (float)f) * s + (float)g;
}

FUNCTION float box_muller(const Pair words, const bool second) {
	const uint fraction = as_uint(((float)(int)(words.first >> 1) + 0.5f) * 0x1p-31f);
	const int exponent = (int)(fraction - 0x3f3504f3u) >> 23;
	const float mantissa = as_float(fraction - ((uint)exponent << 23));
	const float s = divide_float(mantissa - 1, mantissa + 1);
	const float square = s * series(s, -4. / 13, -4. / 11, -4. / 9, -4. / 7, -4. / 5, -4. / 3, -4) + (float)exponent * -0x1.62e43p0f;
	const float radius = sqrt_float(square), angle = (float)(int)words.second * 0x1p-31f;
	const double q = 0x1.921fb54442d18p0, q2 = q * q, q4 = q2 * q2, q8 = q4 * q4;
	if (!second)
		return radius * (angle * series(angle, q * q8 * q4 / 6227020800., -q * q8 * q2 / 39916800, q * q8 / 362880, -q * q4 * q2 / 5040, q * q4 / 120, -q * q2 / 6, q));
	const float cosine = series(angle, q8 * q4 / 479001600, -q8 * q2 / 3628800, q8 / 40320, -q4 * q2 / 720, q4 / 24, -q2 / 2, 1);
	return radius * as_float(as_uint(cosine) ^ words.second << 31);
}

KERNEL {
	const Tile dst = TILE(0);
	const long pattern = NUMBER(2), a = NUMBER(3), b = NUMBER(4);
	FOR_EACH_ELEMENT(at, WALK(dst)) {
		const long row = NUMBER(5) + at.row, col = NUMBER(6) + at.col;
		int type = INT64;
		ulong bits = (ulong)a;
		if (pattern == CONSTANT) {
			type = dst.type;
		} else if (pattern == BAND) {
			bits = a <= col - row && col - row <= b;
		} else if (pattern == RAMP) {
			bits += (ulong)b * (ulong)(row + col);
		} else {
			const Pair words = philox((ulong)a, (ulong)row, (ulong)col, pattern == UNIFORM ? 1UL << 62 : 0);
			type = FLOAT32;
			bits = as_uint(pattern == UNIFORM ? (float)((col & 1 ? words.second : words.first) >> 8) * 0x1p-24f : box_muller(words, (col & 1) != 0));
		}
		put_bits(dst, at.row, at.col, converted(dst.type, type, bits));
	}
}
