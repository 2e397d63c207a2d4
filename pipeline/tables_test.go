package pipeline_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/compute/element"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/simd/simdtest"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/jobs/graph"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

// growingFile is a table's sink or a temporary file. Bytes may only be rewritten with the values that they had.
type growingFile struct {
	mu sync.Mutex
	scratchFile
}

func (f *growingFile) WriteAt(p []byte, off int64) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	more := max(0, int(off)+len(p)-len(f.written))
	f.memoryFile, f.written = append(f.memoryFile, make([]byte, more)...), append(f.written, make([]bool, more)...)
	return f.scratchFile.WriteAt(p, off)
}

func (f *growingFile) Write(src matrix.View, _, col int) error {
	_, err := f.WriteAt(src.Data[:src.Cols], int64(col))
	return err
}
func (*growingFile) Settle(matrix.Rect) {}
func (*growingFile) Close() error       { return nil }

// temporaryFile may be rewritten at will.
type temporaryFile struct{ growingFile }

func (f *temporaryFile) WriteAt(p []byte, off int64) (int, error) {
	f.mu.Lock()
	clear(f.written[min(int(off), len(f.written)):min(int(off)+len(p), len(f.written))])
	f.mu.Unlock()
	return f.growingFile.WriteAt(p, off)
}

func (a *attempt) written(output int) []byte {
	if f, ok := a.env.Sinks[output].(*growingFile); ok {
		return f.memoryFile
	}
	return a.outputs[output].Data
}

// jsonTable writes each chunk as its cells in JSON.
type jsonTable struct{}

type jsonChunk struct {
	Rows   int
	Fields []table.Cells
}

const tableEstimate = 1000

func (jsonTable) Head() []byte                             { return nil }
func (jsonTable) NewChunker() table.Chunker                { return jsonTable{} }
func (jsonTable) ChunkBytes(_, data int) int               { return 2 * data }
func (jsonTable) FileBytes(_, _ int64) int64               { return tableEstimate }
func (jsonTable) Tail(io.Writer, io.ReaderAt, int64) error { return nil }
func (jsonTable) Chunk(rows int, fields []table.Cells) ([][]byte, error) {
	fields = slices.Clone(fields)
	for i, f := range fields { // so that empty and nil are written alike
		fields[i] = table.Cells{Data: append([]byte{}, f.Data...), Ends: append([]uint32{}, f.Ends...), Null: append([]bool{}, f.Null...)}
	}
	text, err := json.Marshal(jsonChunk{rows, fields})
	return [][]byte{text[:3], text[3:]}, err
}

// words is a column of text whose values follow from their tickets. A few are null, or far longer than it says.
type words struct{ first, rows int }

func word(ticket int) (text string, null bool) {
	return strings.Repeat(fmt.Sprint(ticket, ";"), [...]int{1, 0, 2, 1, 700, 1, 3}[ticket%7]), ticket%11 == 5
}

func (w words) Header() table.Header {
	return table.Header{Type: arrow.BinaryTypes.String, Rows: w.rows, Bytes: 4 * int64(w.rows)}
}
func (w words) NewReader() table.Reader { return w }
func (words) Close() error              { return nil }

func (w words) Read(dst *table.Cells, row, count, most int) (done int, err error) {
	if row < 0 || row+count > w.rows {
		return 0, fmt.Errorf("%d rows from %d are not among %d", count, row, w.rows)
	}
	for ; done == 0 || done < count && len(dst.Data) < most; done++ {
		if text, null := word(w.first + row + done); null {
			dst.AppendNull(0)
		} else {
			dst.Append([]byte(text), 0)
		}
	}
	return done, nil
}

// tickets adds a carried column, and notes it in the field.
func (g *generator) tickets(f *graph.Field, rows int) *graph.Node {
	j, column := g.job, words{rows: rows}
	for _, c := range j.graph.Carried {
		column.first += c.Rows
	}
	f.Carries, j.carried = append(f.Carries, len(j.carried)), append(j.carried, column)
	j.graph.Carried = append(j.graph.Carried, graph.Carried{Header: column.Header(), First: column.first})
	return generated(element.Ramp{Start: column.first, Step: 1}, matrix.Float64, rows, 1)
}

func (g *generator) field(rows int) (f graph.Field) {
	f.DType = matrix.Float64
	switch cols := pick(g, 1, 1, pick(g, g.dims...)); g.IntN(7) {
	case 0:
		f.Node = g.tickets(&f, rows)
	case 1:
		count := pick(g, 5, 300, 3000)
		f.Node, f.Shuffled = take(g.tickets(&f, count), g.places(rows, min(cols, 7), count)), true
	case 2:
		f.Node = g.tickets(&f, (rows+1)/2)
		if rows > 1 {
			f.Node = apply(graph.Stack, rows, 1, f.Node, g.tickets(&f, rows/2))
		}
	case 3:
		f.Node = g.node(1, 1, 1)
	case 4:
		f.Node, f.DType = g.data(matrix.Float32, rows, cols, g.order()), pick(g, matrix.Int8, matrix.Float16, matrix.Int64)
	default:
		f.Node = g.node(rows, cols, g.IntN(4))
	}
	f.Width = f.Node.Cols
	return f
}

// table adds an output with a few fields, and perhaps a where.
func (g *generator) table(rows int) {
	t := &graph.Table{Rows: rows, Writer: jsonTable{}}
	for range 1 + g.IntN(4) {
		t.Fields = append(t.Fields, g.field(rows))
	}
	if f := &t.Fields[0]; len(t.Fields) == 1 && f.Carries == nil && f.Width > 1 {
		f.Split = true
	}
	if share := g.Float64(); g.IntN(2) == 0 {
		t.Where = g.job.input(simdtest.Set(matrix.New(matrix.Bool, pick(g, rows, rows, rows, 1), 1, g.order()), func(int, int) float64 {
			return math.Floor(g.Float64() + share)
		}))
	}
	g.job.table(t)
}

func (j *testJob) table(t *graph.Table) {
	j.graph.Outputs, j.orders = append(j.graph.Outputs, graph.Output{Name: fmt.Sprint("out", len(j.orders)), Table: t}), append(j.orders, 0)
}

func (v naive) checkTables(a *attempt) (err error) {
	for i, out := range v.job.graph.Outputs {
		if out.Table == nil {
			continue
		}
		var kept [][2]int
		where, width := cmp.Or(out.Table.Where, number(1)), 1
		if out.Table.Matches() {
			width = where.Cols
		}
		for mask, at := v.eval(where), 0; at < out.Table.Rows*width; at++ {
			if mask.broadcastAt(at/width, at%width) != 0 {
				kept = append(kept, [2]int{at / width, at % width})
			}
		}
		if counted := a.env.Meter.Read().Contents[i]; int(counted.Rows) != len(kept) || int(counted.Bytes) != len(a.written(i)) {
			return fmt.Errorf("%s is counted as %+v, but should have %d rows in %d bytes", out.Name, counted, len(kept), len(a.written(i)))
		}
		for chunks := json.NewDecoder(bytes.NewReader(a.written(i))); len(kept) > 0 && err == nil; {
			var chunk jsonChunk
			if err = chunks.Decode(&chunk); err == nil {
				err, kept = v.checkChunk(out.Table, chunk.Fields, kept[:chunk.Rows]), kept[chunk.Rows:]
			}
		}
	}
	return err
}

func (v naive) checkChunk(t *graph.Table, fields []table.Cells, rows [][2]int) error {
	for i, f := range t.Fields {
		want, size, count := v.eval(f.Node), f.DType.Size(), len(rows)*f.Width
		if f.Carries != nil {
			size = 0
		} else if f.Split {
			count = len(rows)
		}
		for n := range len(rows) * f.Width {
			row, col, cells := rows[n/f.Width][0], rows[n/f.Width][1]+n%f.Width, fields[i]
			if f.Split {
				cells, n = fields[col], n/f.Width
			}
			got, x := cells.Value(n, size), want.broadcastAt(row, col)
			var right bool
			if text, null := word(int(math.Abs(x)) % (1 << 30)); f.Carries != nil {
				right = cells.IsNull(n) == null && (null || string(got) == text)
			} else {
				right = math.Abs(matrix.View{Layout: matrix.Dense(f.DType, 1, 1, 0), Data: got}.At(0, 0)-x) <= want.slack
			}
			if !right || cells.Len(size) != count {
				return fmt.Errorf("field %d at [%d, %d] is %.40q among %d cells, want that of %g among %d", i, row, col, got, cells.Len(size), x, count)
			}
		}
	}
	return nil
}

func TestLongTablesKeepTheirOrderThroughCrashesAndShares(t *testing.T) {
	for seed := range seeds(12) {
		g := newGenerator(seed)
		g.dims = []int{1, 3, 5}
		g.table(1500)
		g.table(1500)
		limits := plan.Limits{Threads: 4, Arena: 96 << 10}
		if crashes := mustResumeExactly(t, g, limits); crashes < 2 {
			t.Errorf("seed %d: only %d crashes", seed, crashes)
		}
		limits.Shares = 3
		a := g.job.onCPU(t, limits)
		g.mustAgree(t, a, a.runInShares(t.Context(), t.TempDir()))
	}
}

func TestOnlyTheRowsThatAreKeptMustFitTheirType(t *testing.T) {
	for _, least := range []float64{0, 130} {
		g := newGenerator(0)
		rows := generated(element.Ramp{Step: 1}, matrix.Float64, 400, 1)
		keep := mapped("logical_or", mapped("less", rows, number(100)), mapped("equal", rows, number(least)))
		g.job.graph.Outputs, g.job.orders = []graph.Output{{Name: "small", Table: &graph.Table{
			Rows: 400, Fields: []graph.Field{{Name: "n", Node: rows, Width: 1, DType: matrix.Int8}}, Where: keep, Writer: jsonTable{},
		}}}, []matrix.Order{0}
		err := g.job.onCPU(t, plan.Limits{Threads: 2}).run(t.Context())
		const want = `cannot write small: row 130 of the column "n": the value 130 is outside the range of int8, -128 to 127`
		if least == 0 && err != nil || least > 0 && (!errors.As(err, new(*table.CellError)) || err.Error() != want) {
			t.Errorf("keeping row %v: %v", least, err)
		}
	}
}
