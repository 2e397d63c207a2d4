package suite

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

func arrow(s sizer) []Workload {
	x := f32("X", s.long(1<<20), s.short(512))
	w := f32("W", x.Cols, s.short(64))
	fromNPY := job("X @ W", thinBudget, x, w)
	frame := f32("X", s.long(1<<20), s.short(256)).as(Feather)
	return []Workload{{
		Name: "list-column", Target: 0.91,
		Job:   job("X @ W", thinBudget, x.as(ArrowList), w),
		Peers: []Peer{{Name: "npy", Job: &fromNPY}},
	}, {
		Name: "pandas-feather", Target: 1.5,
		Job:   job("X @ W", thinBudget, frame, f32("W", frame.Cols, w.Cols)),
		Peers: arrowPeers(),
	}}
}

func tables(s sizer) []Workload {
	x := f32("X", s.long(800_000), s.short(384))
	w := f32("W", x.Cols, s.short(96))
	fromNPY, withIDs := job("X @ W", thinBudget, x, w), job("X @ W / norm(X @ W, axis=1)", thinBudget, x.as(Parquet), w)
	withIDs.Output.Columns = map[string]string{"id": `X["id"]`, "embedding": "result"}
	const standardised = "((X - mean(X, axis=0)) / std(X, axis=0))"
	sheet := f32("X", s.long(1_650_000), s.short(64)).of(matrix.Float64).as(CSV)
	return []Workload{{
		Name: "parquet-lists", Target: 0.6,
		Job:   job("X @ W", thinBudget, x.as(Parquet), w),
		Peers: []Peer{{Name: "npy", Job: &fromNPY}},
	}, {
		Name: "parquet-with-ids", Target: 2.5, Job: withIDs,
		Peers: []Peer{{Name: PyArrow, Script: "project_with_ids(X, W)"}, {Name: Polars, Script: "project_with_ids(X, W)"}},
	}, {
		Name: "csv-correlation", Target: 1,
		Job:   job(standardised+".T @ "+standardised+" / rows(X)", thinBudget, sheet),
		Peers: []Peer{{Name: Polars, Script: "correlation(X)"}},
	}}
}

// arrowPeers compute X @ W batch by batch, and from the whole table.
func arrowPeers() []Peer {
	return []Peer{{Name: PyArrow, Script: "piecewise(X, W)"}, {Name: NumPy, Script: "X @ W"}}
}

// journal takes about 20 s on two cores, which is two checkpoints.
func journal(s sizer) []Workload {
	m, k, n := s.long(15360), s.long(15360), s.long(15360)
	journalled := job("A @ B", thinBudget, f32("A", m, k), f32("B", k, n))
	bare := journalled
	bare.Env = []string{"GEMMBATCH_CHECKPOINT=0"}
	return []Workload{{
		Name: "checkpoints", Target: 0.98, Ops: productOps(m, k, n), OpsType: matrix.Float32,
		Job: journalled, Peers: []Peer{{Name: "no-checkpoints", Job: &bare}},
	}}
}

func cold(s sizer) []Workload {
	x := f32("X", s.long(14_650_000), s.short(512))
	w := f32("W", x.Cols, s.short(16))
	return []Workload{{
		Name: "past-memory", Target: 1, Cold: true, Ops: productOps(x.Rows, x.Cols, w.Cols), OpsType: matrix.Float32,
		Job:   job("X @ W", thinBudget, x, w),
		Peers: slices.Concat(inBlocks("product(X, W, 16384)"), []Peer{{Name: Mapped, Script: "X @ W"}}),
	}}
}
