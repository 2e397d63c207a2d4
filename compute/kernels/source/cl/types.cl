// Reading and writing elements of any type, by the rules of matrix.Copy.

FUNCTION int size_of(const int type) {
	if (type <= UINT8) return 1;
	if (type <= UINT16 || type == FLOAT16 || type == BFLOAT16) return 2;
	return type <= UINT32 || type == FLOAT32 ? 4 : 8;
}

FUNCTION ulong get_bits(const Tile t, const long row, const long col) {
	switch (size_of(t.type)) {
	case 1: return GET(uchar, t, row, col);
	case 2: return GET(ushort, t, row, col);
	case 4: return GET(uint, t, row, col);
	}
	return GET(ulong, t, row, col);
}

FUNCTION void put_bits(const Tile t, const long row, const long col, const ulong bits) {
	switch (size_of(t.type)) {
	case 1: PUT(uchar, t, row, col) = (uchar)bits; break;
	case 2: PUT(ushort, t, row, col) = (ushort)bits; break;
	case 4: PUT(uint, t, row, col) = (uint)bits; break;
	default: PUT(ulong, t, row, col) = bits;
	}
}

FUNCTION bool is_signed(const int type) { return type == INT8 || type == INT16 || type == INT32 || type == INT64; }

// whole is an element of an integer type, as 64 bits.
FUNCTION long whole(const int type, const ulong bits) {
	const int spare = 64 - 8 * size_of(type);
	if (type == BOOL) return bits != 0;
	return is_signed(type) ? (long)(bits << spare) >> spare : (long)bits;
}

FUNCTION float from_float16(const uint h) {
	const uint rest = (h & 0x7fff) << 13;
	return as_float((h & 0x8000) << 16 | (rest >= 0x0f800000 ? rest | 0x7f800000 : as_uint(as_float(rest) * 0x1p112f)));
}

// once_rounded is the bits of an element, changed so that going by way of a double does not round
// it twice. A long integer drops its last 11 bits, and sets the next if any of them was set.
FUNCTION ulong once_rounded(const int type, const ulong bits) {
	const bool fits = type == INT64 ? bits + (1UL << 53) < 1UL << 54 : type != UINT64 || bits < 1UL << 53;
	return fits ? bits : (bits | ((bits & 0x7ff) + 0x7ff)) & ~0x7ffUL;
}

FUNCTION float to_float(const int type, const ulong bits) {
	switch (type) {
	case FLOAT16: return from_float16((uint)bits);
	case BFLOAT16: return as_float((uint)bits << 16);
	case FLOAT32: return as_float((uint)bits);
	case FLOAT64: return (float)as_double(bits);
	case UINT64: return (float)once_rounded(type, bits);
	}
	return (float)whole(type, once_rounded(type, bits));
}

FUNCTION double to_double(const int type, const ulong bits) {
	if (type == FLOAT64) return as_double(bits);
	if (type == UINT64) return (double)bits;
	return type < FLOAT16 ? (double)whole(type, bits) : (double)to_float(type, bits);
}

// to_odd keeps enough of an element for a second rounding, to 16 bits, to give what one would.
FUNCTION uint to_odd(const int type, const ulong bits) {
	const ulong dropped = (1UL << 40) - 1, wide = as_ulong(to_double(type, once_rounded(type, bits)));
	return as_uint((float)as_double((wide | ((wide & dropped) + dropped)) & ~dropped));
}

FUNCTION uint shift_to_even(const uint bits, const int n) { return (bits + ((1u << (n - 1)) - 1) + (bits >> n & 1)) >> n; }

FUNCTION uint to_float16(const uint bits) {
	const uint sign = bits >> 16 & 0x8000, rest = bits & 0x7fffffff;
	if (rest > 0x7f800000) return sign | 0x7e00;
	// Just above 0.5, floats are as far apart as float16's subnormals.
	if (rest < 0x38800000) return sign | (as_uint(as_float(rest) + 0.5f) & 0xffff);
	return sign | (uint)lesser(shift_to_even(rest - 0x38000000, 13), 0x7c00);
}

FUNCTION uint to_bfloat16(const uint bits) { return (bits & 0x7fffffff) > 0x7f800000 ? bits >> 16 | 0x40 : shift_to_even(bits, 16); }

// to_integer is the nearest value that an integer type has, and 0 for NaN.
FUNCTION ulong to_integer(const int to, const int from, const ulong bits) {
	const ulong high = ~0UL >> (64 - 8 * size_of(to) + (int)is_signed(to));
	const long low = is_signed(to) ? ~(long)high : 0;
	if (from < FLOAT16) {
		const long x = whole(from, bits);
		if (x < 0 && from != UINT64) return (ulong)(x < low ? low : x);
		return (ulong)x < high ? (ulong)x : high;
	}
	const double x = rint(to_double(from, bits));
	if (is_nan(x)) return 0;
	if (x <= (double)low) return (ulong)low;
	if (x >= (double)high) return high;
	return x < 0 ? (ulong)(long)x : (ulong)x;
}

FUNCTION ulong converted(const int to, const int from, const ulong bits) {
	if (to == BOOL) return to_double(from, bits) != 0;
	if (to == from) return bits;
	if (to == FLOAT32) return as_uint(to_float(from, bits));
	if (to == FLOAT64) return as_ulong(to_double(from, bits));
	if (to < FLOAT16) return to_integer(to, from, bits);
	const uint single = from == FLOAT32 ? (uint)bits : to_odd(from, bits);
	return to == FLOAT16 ? to_float16(single) : to_bfloat16(single);
}
