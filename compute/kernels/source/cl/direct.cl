// Queue.Direct. The file that includes this one defines real.
//
// A group computes HEIGHT×WIDTH elements of C. It stages DEPTH summands of each operand in shared
// memory, and each thread keeps SIDE×SIDE sums in registers.

enum { SIDE = 8, HEIGHT = 128, WIDTH = 64, DEPTH = 16, PAD = 2 }; // PAD spreads summands over the banks
enum { FULL, LOWER, UPPER };

// stage copies the summands from first on, of edge rows from top on, to staged[summand][row].
FUNCTION void stage(LOCAL real *staged, const int edge, const Tile t, const long top, const long first) {
	const bool by_rows = t.across == sizeof(real);
	const int row = by_rows ? THREAD / DEPTH : THREAD % edge, down = by_rows ? THREADS / DEPTH : 0;
	const int summand = by_rows ? THREAD % DEPTH : THREAD / edge, across = by_rows ? 0 : THREADS / edge;
	const int rows = (int)lesser(t.rows - top, edge), summands = (int)lesser(t.cols - first, DEPTH);
	UNROLLED for (int i = 0; i < edge * DEPTH / THREADS; i++) {
		const int r = row + i * down, s = summand + i * across;
		staged[s * (edge + PAD) + r] = r < rows && s < summands ? GET(real, t, top + r, first + s) : 0;
	}
}

FUNCTION void add_summands(real sums[SIDE][SIDE], LOCAL const real *a, LOCAL const real *b, const int summands, const bool distance) {
	ROLLED for (int s = 0; s < summands; s++, a += HEIGHT + PAD, b += WIDTH + PAD) {
		UNROLLED for (int j = 0; j < SIDE; j++) {
			UNROLLED for (int i = 0; i < SIDE; i++) {
				const real x = a[i * (HEIGHT / SIDE)], y = b[j * (WIDTH / SIDE)];
				sums[j][i] = distance ? fma(x - y, x - y, sums[j][i]) : fma(x, y, sums[j][i]);
			}
		}
	}
}

KERNEL {
	SHARED real staged_a[DEPTH * (HEIGHT + PAD)], staged_b[DEPTH * (WIDTH + PAD)];
	SHARED int any_wanted;
	const Tile c = TILE(0), a = TILE(1), b = TILE(2), wanted = TILE(3); // b is transposed: it has a row for each column of c
	const long triangle = NUMBER(1);
	const uint groups_down = (uint)((c.rows - 1) / HEIGHT) + 1;
	const long top = (long)(GROUP % groups_down) * HEIGHT, left = (long)(GROUP / groups_down) * WIDTH;
	if (THREAD == 0) any_wanted = wanted.type == ABSENT;
	BARRIER();
	if (wanted.type != ABSENT && THREAD < WIDTH && left + THREAD < c.cols && GET(int, wanted, left + THREAD, 0)) atomic_max(&any_wanted, 1);
	BARRIER();
	const bool needed = any_wanted && !(triangle == LOWER && top + HEIGHT <= left) && !(triangle == UPPER && left + WIDTH <= top);
	const int row = THREAD % (HEIGHT / SIDE), col = THREAD / (HEIGHT / SIDE);

	real sums[SIDE][SIDE] = {{0}};
	ROLLED for (long first = 0; needed && first < a.cols; first += DEPTH) {
		stage(staged_a, HEIGHT, a, top, first);
		stage(staged_b, WIDTH, b, left, first);
		BARRIER();
		const int summands = top + row < c.rows && left + col < c.cols ? (int)lesser(a.cols - first, DEPTH) : 0;
		if (NUMBER(2)) add_summands(sums, staged_a + row, staged_b + col, summands, true);
		else add_summands(sums, staged_a + row, staged_b + col, summands, false);
		BARRIER();
	}

	// The columns take turns in the first place, as a rolled loop cannot index registers.
	ROLLED for (long j = left + col; needed && j < lesser(left + WIDTH, c.cols); j += WIDTH / SIDE) {
		UNROLLED for (int i = 0; i < SIDE; i++) {
			const long at = top + row + i * (HEIGHT / SIDE);
			if (at < c.rows) PUT(real, c, at, j) = NUMBER(0) ? GET(real, c, at, j) + sums[0][i] : sums[0][i];
			UNROLLED for (int next = 1; next < SIDE; next++) sums[next - 1][i] = sums[next][i];
		}
	}
}
