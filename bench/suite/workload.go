// Package suite says what the benchmarks measure: jobs, their inputs and the
// peers they are held against. It runs nothing.
package suite

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Workload is one row of a suite's table.
type Workload struct {
	Name string
	Job  Job
	// Peers come in order of expected speed, so that slow ones can be cut short.
	Peers []Peer
	// Target is the least ratio of the fastest peer's time to ours that will do.
	Target float64
	// Ops is the least arithmetic that gives the result, done in OpsType. If it
	// is 0, the row has no share of the machine's limit.
	Ops     float64
	OpsType matrix.DType
	// Unpaired is set if the arithmetic does not suit paired kernels.
	Unpaired bool
	// Headline puts the row in the geometric mean.
	Headline bool
	// Brief asks for more runs, because each takes only milliseconds.
	Brief bool
	// Cold drops the inputs from the page cache before every run.
	Cold bool
	// UpToSign is set where the sign of each column of the result is arbitrary.
	UpToSign bool
	// Tolerance, unless 0, is the difference to allow where the job amplifies rounding.
	Tolerance float64
}

// Job is one expression, from files to a file.
type Job struct {
	Expr  string
	Steps map[string]string // that it uses, as in a job file
	// Repeated, if set, makes the result a recurrence whose next is Expr.
	Repeated *Recurrence
	Inputs   []Input
	Output   Output
	Memory   string // the default if empty
	// Threads and AVX2 hold the peers back too. 0 threads means every core.
	Threads int
	AVX2    bool
	// Eval uses the eval command instead of a job file.
	Eval bool
	// Shards, unless 0, spreads the job over that many workers.
	Shards int
	// Env has NAME=value settings for gemmbatch.
	Env []string
}

// Recurrence has the keys of such a step in a job file.
type Recurrence struct {
	Start  string `yaml:"start"`
	Next   string `yaml:"next"`
	Repeat int    `yaml:"repeat"`
}

// Peer is another way to a job's result: a Python expression, or else another job.
type Peer struct {
	Name   string
	Script string
	Job    *Job
}

// The Python peers. Each name is a way of working that peer.py knows.
const (
	NumPy   = "numpy"   // whole arrays, read into memory
	Mapped  = "mmap"    // whole arrays, on memory maps
	Blocked = "blocked" // a loop over blocks of memory maps, with a threaded BLAS
	Dask    = "dask"    // the same blocks as Dask tasks, with one BLAS thread per worker
	Torch   = "torch"   // PyTorch on memory maps
	PyArrow = "pyarrow" // pyarrow and NumPy, a record batch at a time
	Polars  = "polars"  // polars and NumPy, on the whole table
	Threads = "threads" // a thread for each core, on cache-sized blocks, with one BLAS thread each
	FAISS   = "faiss"
	Scikit  = "sklearn"
)

// Format is how an input is stored. Its value is the end of the file's name.
type Format string

// The formats that make.py writes.
const (
	NPY            Format = ".npy"
	Fortran        Format = ".fortran.npy"
	BigEndian      Format = ".big.npy"
	NPZ            Format = ".npz"
	DeflatedNPZ    Format = ".deflated.npz"
	Shards         Format = ".shards"
	ArrowList      Format = ".list.arrow"
	ArrowZSTD      Format = ".zstd.arrow"
	ArrowStream    Format = ".stream.arrow"
	ArrowColumns   Format = ".columns.arrow"
	Feather        Format = ".feather"
	Parquet        Format = ".parquet"
	ParquetColumns Format = ".columns.parquet"
	ParquetZSTD    Format = ".zstd.parquet"
	ParquetGzip    Format = ".gzip.parquet"
	ParquetLZ4     Format = ".lz4.parquet"
	ParquetSplit   Format = ".split.parquet" // BYTE_STREAM_SPLIT and ZSTD
	ParquetDelta   Format = ".delta.parquet" // columns, DELTA_BINARY_PACKED
	Bed            Format = ".bed"
	CSV            Format = ".csv"
	GzippedCSV     Format = ".csv.gz"
	Safetensors    Format = ".safetensors"
	FBin           Format = ".fbin"
	FVecs          Format = ".fvecs"
	Raw            Format = ".raw"
)

// Values is what an input holds. It follows the input's name in that of the file.
type Values string

// The values that make.py draws.
const (
	Random    Values = ""
	Clustered Values = "_clustered" // rows lie about centres that share an offset, as embeddings do, and a few are near-duplicates
	Tight     Values = "_tight"     // rows lie very near a few centres
	Offset    Values = "_offset"    // rows share a component that is far larger than the rest
	Drifting  Values = "_drifting"  // rows gain more and more of that component, so scores rise along them
	Sorted    Values = "_sorted"    // elements rise in storage order
	Constant  Values = "_constant"
	Gappy     Values = "_gappy"    // one element in ten is NaN
	Shuffled  Values = "_shuffled" // the whole numbers from 0, in random order
)

// Input is a matrix, or a vector if Rows is 0. Inputs that
// differ only in format hold the same values, Fortran order aside.
type Input struct {
	Name       string
	Rows, Cols int
	DType      matrix.DType
	Format     Format
	Values     Values
}

// File is the name under which the input is kept between runs. It says all
// that is needed to make the file.
func (in Input) File() string {
	return fmt.Sprintf("%s%s-%s-%s%s", in.Name, in.Values, in.shape("x"), in.DType, in.Format)
}

// Pattern matches the files that hold the input.
func (in Input) Pattern() string {
	if in.Format == Shards {
		return in.File() + "/*.npy"
	}
	return in.File()
}

func (in Input) shape(times string) string {
	if in.Rows == 0 {
		return fmt.Sprint(in.Cols)
	}
	return fmt.Sprint(in.Rows, times, in.Cols)
}

func (in Input) as(format Format) Input {
	in.Format = format
	return in
}

func (in Input) of(dtype matrix.DType) Input {
	in.DType = dtype
	return in
}

func (in Input) with(values Values) Input {
	in.Values = values
	return in
}

func f32(name string, rows, cols int) Input {
	return Input{Name: name, Rows: rows, Cols: cols, DType: matrix.Float32, Format: NPY}
}

func clustered(rows, cols int) Input { return f32("X", rows, cols).with(Clustered) }

// Output has the keys of an output in a job file, but for the path. Unless it has a
// format, it is an Arrow file if it has a layout, and a Parquet file if it has columns.
type Output struct {
	Format  Format            `yaml:"-"`
	DType   string            `yaml:"dtype,omitempty"`
	Order   string            `yaml:"order,omitempty"`
	Layout  string            `yaml:"layout,omitempty"`
	Columns map[string]string `yaml:"columns,omitempty"`
	Where   string            `yaml:"where,omitempty"`
}

// File is the output's file name.
func (o Output) File() string {
	switch {
	case o.Format != "":
		return "result" + string(o.Format)
	case o.Layout != "":
		return "result.arrow"
	case o.Columns != nil:
		return "result.parquet"
	}
	return "result.npy"
}

// Shapes describes the inputs, as in "X 1000×512, W 512×64".
func (j Job) Shapes() string {
	parts := make([]string, len(j.Inputs))
	for i, in := range j.Inputs {
		parts[i] = in.Name + " " + in.shape("×")
	}
	return strings.Join(parts, ", ")
}

// Cores is the number of threads that the job and its peers may use.
func (j Job) Cores() int { return cmp.Or(j.Threads, runtime.GOMAXPROCS(0)) }

// Bindings has NAME=PATH for each input, kept in the folder data.
func (j Job) Bindings(data string) []string {
	bindings := make([]string, len(j.Inputs))
	for i, in := range j.Inputs {
		bindings[i] = in.Name + "=" + filepath.Join(data, in.Pattern())
	}
	return bindings
}

func job(expr, memory string, inputs ...Input) Job {
	return Job{Expr: expr, Memory: memory, Inputs: inputs}
}

// whole is NumPy on whole arrays, mapped and in memory.
func whole(script string) []Peer {
	return []Peer{{Name: Mapped, Script: script}, {Name: NumPy, Script: script}}
}

// inBlocks is a recipe of blocks.py, under Dask and as a loop.
func inBlocks(script string) []Peer {
	return []Peer{{Name: Dask, Script: script}, {Name: Blocked, Script: script}}
}

// threaded is a recipe of blocks.py on a thread for each core.
func threaded(script string) []Peer { return []Peer{{Name: Threads, Script: script}} }

// productOps counts the arithmetic of an m×k by k×n product.
func productOps(m, k, n int) float64 { return 2 * float64(m) * float64(k) * float64(n) }

// symmetricOps counts one triangle of an n×k matrix times its transpose.
func symmetricOps(n, k int) float64 { return productOps(n, k, n+1) / 2 }
