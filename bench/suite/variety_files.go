package suite

import "github.com/gemmbatch/gemmbatch/compute/matrix"

func (b breadth) formats() []Workload {
	from := func(name string, x Input, peers ...Peer) Workload {
		return Workload{Name: name, Job: job("X @ W", thinBudget, x, b.w), Target: 1, Peers: peers}
	}
	loaded := Peer{Name: NumPy, Script: "X @ W"}
	return []Workload{
		from("big-endian", b.x.as(BigEndian), whole("X.astype('f4') @ W")...),
		from("npz", b.x.as(NPZ), loaded),
		from("npz-deflated", f32("X", b.long(1<<15), b.x.Cols).as(DeflatedNPZ), loaded),
		from("safetensors", b.half.as(Safetensors), whole("X @ W")...),
		from("fbin", b.half.as(FBin), whole("X @ W")...),
		from("fvecs", b.half.as(FVecs), whole("X @ W")...),
		from("raw", b.half.as(Raw), whole("X @ W")...),
		{
			Name: "bed", Target: 1, Job: job("nanmean(G, axis=0)", thinBudget, f32("G", b.long(4000), b.long(50_000)).as(Bed)),
			Peers: threaded("allele_means(G, 256)"),
		},
		from("shards", b.x.as(Shards), Peer{Name: Blocked, Script: "piecewise(X, W)"}),
		from("arrow-list", b.x.as(ArrowList), arrowPeers()...),
		from("arrow-zstd", b.x.as(ArrowZSTD), arrowPeers()...),
		from("arrow-stream", b.x.as(ArrowStream), arrowPeers()...),
		from("arrow-columns", b.x.as(ArrowColumns), arrowPeers()...),
		from("feather", b.x.as(Feather), arrowPeers()...),
	}
}

// tables are the formats that must be decoded.
func (b breadth) tables() []Workload {
	from := func(name string, x Input) Workload {
		w := f32("W", x.Cols, b.w.Cols)
		return Workload{
			Name: name, Target: 1, Job: job("X @ W", thinBudget, x, w),
			Peers: []Peer{{Name: PyArrow, Script: "table_product(X, W)"}, {Name: Polars, Script: "table_product(X, W)"}},
		}
	}
	quarter, text := f32("X", b.long(1<<16), b.x.Cols), f32("X", b.long(1<<18), b.short(32))
	return []Workload{
		from("parquet-list", b.half.as(Parquet)),
		from("parquet-zstd", b.half.as(ParquetZSTD)),
		from("parquet-gzip", quarter.as(ParquetGzip)),
		from("parquet-lz4", quarter.as(ParquetLZ4)),
		from("parquet-split", b.half.as(ParquetSplit)),
		from("parquet-columns", b.half.as(ParquetColumns)),
		from("parquet-wide", f32("X", b.long(1<<12), b.long(5000)).as(ParquetColumns)),
		from("parquet-constant", b.x.with(Constant).as(ParquetColumns)),
		from("parquet-dictionary", b.x.of(matrix.Int32).as(ParquetColumns)),
		from("parquet-int8-list", b.x.of(matrix.Int8).as(Parquet)),
		from("parquet-delta", b.x.of(matrix.Int32).as(ParquetDelta)),
		from("csv", text.as(CSV)),
		from("csv-gzip", text.as(GzippedCSV)),
		from("csv-integers", b.half.of(matrix.Int8).as(CSV)),
		from("csv-wide", f32("X", b.long(1<<11), b.long(5000)).as(CSV)),
	}
}

func (b breadth) outputs() []Workload {
	to := func(name string, out Output, script string) Workload {
		j := b.thin()
		j.Output = out
		return versus(name, j, script)
	}
	narrowed := func(dtype, expr, script string) Workload {
		j := job(expr, thinBudget, b.x)
		j.Output.DType = dtype
		return versus("to-"+dtype, j, script)
	}
	table := func(name string, out Output, x Input, peers ...Peer) Workload {
		j := job("X", thinBudget, x)
		j.Output = out
		return Workload{Name: name, Job: j, Target: 1, Peers: peers}
	}
	const byColumns = "(W.T @ X.T).T"
	return []Workload{
		to("to-fortran", Output{Order: "F"}, byColumns),
		to("to-float16", Output{DType: "float16"}, ""),
		to("to-arrow-list", Output{Layout: "list"}, ""),
		to("to-arrow-columns", Output{Layout: "columns"}, byColumns),
		narrowed("int8", "rint(X * 16)", "(lambda a: np.rint(a, out=a))(X * 16)"),
		narrowed("bool", "X > 0", ""),
		table("to-parquet-list", Output{Format: Parquet, Layout: "list"}, b.half, Peer{Name: PyArrow, Script: "to_parquet(X, 'list')"}),
		table("to-parquet-columns", Output{Format: Parquet, Layout: "columns"}, b.half,
			Peer{Name: PyArrow, Script: "to_parquet(X, 'columns')"}, Peer{Name: Polars, Script: "to_parquet(X)"}),
		table("to-csv", Output{Format: CSV}, f32("X", b.long(1<<15), b.x.Cols), Peer{Name: Polars, Script: "to_csv(X)"}),
	}
}
