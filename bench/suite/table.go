package suite

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

const (
	thinBudget = "256MiB"
	covariance = "(X - mean(X, axis=0)).T @ (X - mean(X, axis=0)) / (rows(X) - 1)"
)

func table(s sizer) []Workload {
	rows := slices.Concat(denseRows(s), tallRows(s), []Workload{half(s), int8Gram(s), neighbours(s)})
	for i := range rows {
		rows[i].Headline = true
	}
	m, k, n := s.short(256), s.short(256), s.short(256)
	return append(rows, Workload{
		Name: "small", Target: 8, Brief: true, Ops: productOps(m, k, n), OpsType: matrix.Float64,
		Job:   job("A @ B", "", f32("A", m, k).of(matrix.Float64), f32("B", k, n).of(matrix.Float64)),
		Peers: whole("A @ B"),
	})
}

func denseRows(s sizer) []Workload {
	cube := func(edge int) (m, k, n int) { return s.long(edge), s.long(edge), s.long(edge) }
	m, k, n := cube(8192)
	single := Workload{
		Name: "dense-float32", Target: 1.3, Ops: productOps(m, k, n), OpsType: matrix.Float32,
		Job:   job("A @ B.T", "1GiB", f32("A", m, k), f32("B", n, k)),
		Peers: slices.Concat(inBlocks("product(A, B.T, 2048)"), whole("A @ B.T")),
	}
	m, k, n = cube(6144)
	double := Workload{
		Name: "dense-float64", Target: 1.4, Ops: productOps(m, k, n), OpsType: matrix.Float64,
		Job:   job("A.T @ B", "1GiB", f32("A", k, m).of(matrix.Float64), f32("B", k, n).of(matrix.Float64)),
		Peers: slices.Concat(inBlocks("product(A.T, B, 2048)"), whole("A.T @ B")),
	}
	m, k, n = cube(12288)
	tight := Workload{
		Name: "tight-memory", Target: 1.15, Ops: productOps(m, k, n), OpsType: matrix.Float32,
		Job:   job("A @ B", "192MiB", f32("A", m, k), f32("B", k, n)),
		Peers: slices.Concat(inBlocks("product(A, B, 3072)"), whole("A @ B")),
	}
	return []Workload{single, double, tight}
}

// tallRows share one tall matrix.
func tallRows(s sizer) []Workload {
	x := f32("X", s.long(2<<20), s.short(512))
	w, v := f32("W", x.Cols, s.short(64)), f32("V", x.Cols, s.short(16))
	return []Workload{{
		Name: "projection", Target: 2, Unpaired: true, Ops: productOps(x.Rows, x.Cols, w.Cols), OpsType: matrix.Float32,
		Job:   job("X @ W", thinBudget, x, w),
		Peers: slices.Concat(threaded("product(X, W, 512)"), inBlocks("product(X, W, 16384)"), whole("X @ W")),
	}, {
		Name: "gram", Target: 1.5, Ops: symmetricOps(x.Cols, x.Rows), OpsType: matrix.Float32,
		Job:   job("X.T @ X", thinBudget, x),
		Peers: slices.Concat(threaded("gram(X, 2048)"), inBlocks("gram(X, 32768)"), whole("X.T @ X")),
	}, {
		Name: "covariance", Target: 2, Ops: symmetricOps(x.Cols, x.Rows), OpsType: matrix.Float32,
		Job:   job(covariance, thinBudget, x),
		Peers: slices.Concat(threaded("covariance(X, 1024)"), inBlocks("covariance(X, 4096)"), whole("covariance(X)")),
	}, {
		Name: "power-step", Target: 2.5, Unpaired: true, Ops: 2 * productOps(x.Rows, x.Cols, v.Cols), OpsType: matrix.Float32,
		Job:   job("X.T @ X @ V", thinBudget, x, v),
		Peers: slices.Concat(threaded("power_step(X, V, 256)"), inBlocks("power_step(X, V, 4096)"), whole("X.T @ (X @ V)")),
	}}
}

func half(s sizer) Workload {
	x := f32("X", s.long(1<<20), s.short(1024)).of(matrix.Float16)
	w := f32("W", s.short(128), x.Cols)
	return Workload{
		Name: "half-precision", Target: 3, Ops: productOps(x.Rows, x.Cols, w.Rows), OpsType: matrix.Float32,
		Job:   job("X @ W.T", thinBudget, x, w),
		Peers: slices.Concat(threaded("product(X, W.T, 256)"), inBlocks("product(X, W.T, 2048)"), whole("X.astype('f4') @ W.T")),
	}
}

// int8Gram has genotypes, 0 to 2, so that NumPy's float32 syrk is exact too.
func int8Gram(s sizer) Workload {
	g := f32("G", s.long(4096), s.long(131072)).of(matrix.Int8)
	return Workload{
		Name: "int8", Target: 2.7, Ops: symmetricOps(g.Rows, g.Cols), OpsType: matrix.Int8,
		Job: job("G @ G.T", "512MiB", g),
		Peers: slices.Concat([]Peer{{Name: Torch, Script: "int8_gram(G, 512)"}},
			inBlocks("gram(G.T, 8192).astype('f8')"), whole("gram(G.T.astype('f4')).astype('f8')")),
	}
}

func neighbours(s sizer) Workload {
	q := f32("Q", s.long(4096), s.short(256))
	x := f32("X", s.long(262144), q.Cols)
	return Workload{
		Name: "neighbours", Target: 2.7, Unpaired: true, Ops: productOps(q.Rows, q.Cols, x.Rows), OpsType: matrix.Int8,
		Job: job("argtopk(Q @ X.T, 10)", thinBudget, q, x),
		Peers: slices.Concat(threaded("search(Q, X, 10)"), []Peer{{Name: FAISS, Script: "faiss_search(Q, X, 10)"}},
			inBlocks("neighbours(Q, X, 10, 256)"), whole("argtopk(Q @ X.T, 10)")),
	}
}
