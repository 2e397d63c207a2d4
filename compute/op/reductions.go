package op

import "github.com/gemmbatch/gemmbatch/compute/fold"

func always(f fold.Fold) func(Parameters) fold.Fold { return func(Parameters) fold.Fold { return f } }

func top(p Parameters) fold.Fold { return fold.Top{K: p.K} }

// The reductions.
var (
	Sum  = define(&Reductions, Reduction{Name: "sum", Type: Whole, Nests: true, Fold: always(fold.Sum{})})
	Mean = define(&Reductions, Reduction{Name: "mean", Type: Fractional, Nests: true, Fold: always(fold.Mean{})})
	Norm = define(&Reductions, Reduction{
		Name: "norm", Type: Fractional, Nests: true, NamedAxis: true, Fold: always(fold.Norm{}),
		NumPy: "np.linalg.norm(A, axis=0)",
	})
	Std = define(&Reductions, Reduction{
		Name: "std", Type: Fractional, Centred: true,
		Fold: func(p Parameters) fold.Fold { return fold.Spread{DDof: p.DDof, Root: true} },
	})
	Var = define(&Reductions, Reduction{
		Name: "var", Type: Fractional, Centred: true,
		Fold: func(p Parameters) fold.Fold { return fold.Spread{DDof: p.DDof} },
	})
	_ = define(&Reductions, Reduction{Name: "nansum", Type: Whole, Nests: true, Fold: always(fold.Sum{SkipNaN: true})})
	_ = define(&Reductions, Reduction{Name: "nanmean", Type: Fractional, Fold: always(fold.Mean{SkipNaN: true})})
	_ = define(&Reductions, Reduction{
		Name: "nanstd", Type: Fractional, Centred: true,
		Fold: func(p Parameters) fold.Fold { return fold.Spread{DDof: p.DDof, Root: true, SkipNaN: true} },
	})
	_ = define(&Reductions, Reduction{Name: "topk", Type: Whole, Ranks: true, Fold: top, NumPy: "-np.sort(-A, axis=0)[:k]"})
	_ = define(&Reductions, Reduction{
		Name: "argtopk", Type: Locating, Ranks: true, Fold: top,
		NumPy: "np.where(np.isnan(np.sort(-A, axis=0)), -1, np.argsort(-A, axis=0, stable=True))[:k]",
	})
)

// The extremes.
var (
	Max    = define(&Reductions, Reduction{Name: "max", Type: Picking, Nests: true, NeedsRows: true, Fold: always(fold.Extreme{})})
	Min    = define(&Reductions, Reduction{Name: "min", Type: Picking, Nests: true, NeedsRows: true, Fold: always(fold.Extreme{Least: true})})
	Argmax = define(&Reductions, Reduction{Name: "argmax", Type: Locating, NeedsRows: true, Fold: always(fold.Extreme{})})
	Argmin = define(&Reductions, Reduction{Name: "argmin", Type: Locating, NeedsRows: true, Fold: always(fold.Extreme{Least: true})})
	_      = define(&Reductions, Reduction{Name: "nanmax", Type: Picking, Nests: true, NeedsRows: true, Fold: always(fold.Extreme{SkipNaN: true})})
	_      = define(&Reductions, Reduction{Name: "nanmin", Type: Picking, Nests: true, NeedsRows: true, Fold: always(fold.Extreme{Least: true, SkipNaN: true})})
)
