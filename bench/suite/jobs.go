package suite

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

func wholeJobs(s sizer) []Workload {
	files := tables(s)
	projection, correlation := files[1], files[2]
	correlation.Target = 1.2
	rows := append([]Workload{projection, pca(projection.Job.Inputs[0])}, searches(s)...)
	rows = append(rows, kMeans(s), relationship(s), regression(s), kernelSums(s), network(s), correlation)
	for i := range rows {
		rows[i].Headline = true
	}
	return rows
}

func pca(x Input) Workload {
	x.Values = Clustered
	k := min(48, x.Cols)
	j := job("Z @ V", thinBudget, x)
	j.Steps = map[string]string{"Z": "X - mean(X, axis=0)", "w, V": fmt.Sprintf("eigh(Z.T @ Z, k=%d)", k)}
	j.Output.Columns = map[string]string{"id": `X["id"]`, "embedding": "result"}
	return Workload{
		Name: "pca", Target: 2, Job: j, UpToSign: true, Tolerance: 0.02, // the variances lie close together
		Peers: []Peer{{Name: PyArrow, Script: fmt.Sprintf("pca_with_ids(X, %d)", k)}},
	}
}

func searches(s sizer) []Workload {
	x := clustered(s.long(60_000), s.short(192))
	pairs := job("U @ U.T", thinBudget, x)
	pairs.Steps = map[string]string{"U": "X / norm(X, axis=1)"}
	pairs.Output = Output{Where: "triu(result, 1) > 0.97", Columns: map[string]string{"a": "arange(rows(X))[:, None]", "b": "arange(rows(X))"}}
	return []Workload{{
		Name: "nearest", Target: 4, Job: job("argtopk(fill_diagonal(cdist(X, X), inf), 10, largest=False)", thinBudget, x),
		Peers: []Peer{{Name: Threads, Script: "nearest(X, 10)"}, {Name: FAISS, Script: "faiss_nearest(X, 10)"}, {Name: Scikit, Script: "sklearn_nearest(X, 10)"}},
	}, {
		Name: "pairs", Target: 2.5, Job: pairs,
		Peers: threaded("pairs(X, 0.97)"),
	}}
}

func kMeans(s sizer) Workload {
	const rounds = 10
	x := clustered(s.long(1_000_000), s.short(128))
	k := min(s.short(700), x.Rows/8)
	j := job("where(sizes > 0, H.T @ X / sizes, result)", thinBudget, x)
	j.Steps = map[string]string{"H": fmt.Sprintf("onehot(argmin(cdist(X, result), axis=1), %d)", k), "sizes": "sum(H, axis=0).T"}
	j.Repeated = &Recurrence{Start: fmt.Sprintf("X[:%d]", k), Next: j.Expr, Repeat: rounds}
	return Workload{
		Name: "k-means", Target: 2.5, Job: j, Tolerance: 0.05, // a row that rounding moves takes others with it
		Peers: []Peer{{Name: Scikit, Script: fmt.Sprintf("sklearn_kmeans(X, %d, %d)", k, rounds)}},
	}
}

func relationship(s sizer) Workload {
	j := job("Z @ Z.T / (2 * sum(p * (1 - p)))", thinBudget, f32("G", s.long(4000), s.long(100_000)).as(Bed))
	j.Steps = map[string]string{"p": "nanmean(G, axis=0) / 2", "Z": "nan_to_num(G - 2 * p)"}
	return Workload{
		Name: "relationship", Target: 1.5, Job: j,
		Peers: []Peer{{Name: Blocked, Script: "relationship(G, 8192)"}, {Name: Threads, Script: "relationship(G, 4096)"}},
	}
}

func regression(s sizer) Workload {
	t := f32("T", s.long(1_200_000), s.short(90)+1).of(matrix.Float64).as(ParquetColumns)
	t.Rows = max(t.Rows, 2*t.Cols)
	return Workload{
		Name: "least-squares", Target: 2, Job: job("lstsq(T[:, :-1], T[:, -1])", thinBudget, t),
		Peers: []Peer{{Name: PyArrow, Script: "least_squares(T)"}},
	}
}

func kernelSums(s sizer) Workload {
	return Workload{
		Name: "kernel-sums", Target: 2, Job: job(`sum(exp(-0.05 * cdist(X, X, "sqeuclidean")), axis=1)`, thinBudget, clustered(s.long(60_000), s.short(24))),
		Peers: threaded("kernel_sums(X, 0.05)"),
	}
}

func network(s sizer) Workload {
	x := clustered(s.long(1_000_000), s.short(128))
	w := f32("W", x.Cols, s.short(512))
	return Workload{
		Name: "network", Target: 1.7, Job: job("maximum(X @ W, 0) @ V", thinBudget, x, w, f32("V", w.Cols, s.short(16))),
		Peers: threaded("network(X, W, V, 512)"),
	}
}
