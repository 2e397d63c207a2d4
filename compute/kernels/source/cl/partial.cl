// For each Partial map, what stands in for its Scalar where Lanes gives NaN.

// The bits of 2/π, from 64 places before the point.
TABLE ulong two_over_pi[] = {
	0, 0xa2f9836e4e441529UL, 0xfc2757d1f534ddc0UL, 0xdb6295993c439041UL, 0xfe5163abdebbc561UL,
	0xb7246e3a424dd2e0UL, 0x06492eea09d1921cUL, 0xfe1deb1cb129a73eUL, 0xe88235f52ebb4484UL, 0xe99c7026b45f7e41UL,
	0x3991d639835339f4UL, 0x9c845f8bbdf9283bUL, 0x1ff897ffde05980fUL, 0xef2f118b5a0a6d1fUL, 0x6d367ecf27cb09b7UL,
	0x4f463f669e5fea2dUL, 0x7527bac7ebe5f17bUL, 0x3d0739f78a5292eaUL, 0x6bfb5fb11f8d5d08UL, 0x56033046fc7b6babUL,
};

// large_sine is sin(x + ahead*π/2), for an x above π/4 or NaN. It reduces x as op.quarterTurns does.
FUNCTION double large_sine(const double x, const int ahead) {
	if (!(x <= LARGEST)) return NOT_A_NUMBER;
	const ulong mantissa = (as_ulong(x) & ((1UL << 52) - 1)) | 1UL << 52;
	const int first = (int)(as_ulong(x) >> 52) - 1022 - 53 + 62;
	ulong high = 0, middle = 0, carry = 0;
	ROLLED for (int i = first / 64 + 2; i >= first / 64; i--) {
		const ulong word = two_over_pi[i] << first % 64 | two_over_pi[i + 1] >> 1 >> (63 - first % 64);
		middle = high;
		high = mantissa * word + carry;
		carry = mul_hi(mantissa, word) + (ulong)(high < carry);
	}
	const bool over = (high >> 61 & 1) != 0; // the next quarter turn is nearer
	const int quadrant = (int)(high >> 62) + (int)over + ahead;
	const ulong top = (over ? ~high : high) << 2, bottom = over ? ~middle : middle;
	const double most = (double)(top & ~0x7ffUL), rest = (double)(top & 0x7ff) + (double)bottom * 0x1p-62;
	const double r = (over ? -0x1p-64 : 0x1p-64) * fma(most, 0x1.921fb54442d18p0, rest * 0x1.921fb54442d18p0 + most * 0x1.1a62633145c07p-54);

	double series = 1; // Taylor's, of cos(r) or of sin(r)/r
	ROLLED for (int n = 20 - (quadrant & 1); n > 0; n -= 2) series = fma(-series, r * r / (n * (n + 1)), 1.);
	return (quadrant & 1 ? series : r * series) * (quadrant & 2 ? -1 : 1);
}

FUNCTION double partial_sin(const double x) { return large_sine(fabs(x), x < 0 ? 2 : 0); }
FUNCTION double partial_cos(const double x) { return large_sine(fabs(x), 1); }
