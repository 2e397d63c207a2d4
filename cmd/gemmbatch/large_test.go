package main

import (
	"debug/elf"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/io/npy"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/budget"
)

var operandMB = flag.Int("operand-mb", 70, "size of each operand in TestPeakMemory")

// saveRepeated writes a float32 matrix whose rows are those of block, over and over.
func saveRepeated(t *testing.T, path string, rows int, block matrix.View) {
	t.Helper()
	file, err := os.Create(path)
	check(t, err)
	defer file.Close()
	sink, err := npy.NPY{}.Create(plainFile{file}, matrixTarget(matrix.Float32, rows, block.Cols))
	check(t, err)
	for row := 0; row < rows; row += block.Rows {
		check(t, sink.Write(block.Sub(matrix.Rect{Rows: min(block.Rows, rows-row), Cols: block.Cols}), row, 0))
	}
}

// chainElement is element (i, j) of A @ B.T @ C, for tall operands of that many
// rows that repeat these blocks.
func chainElement(a, b, c matrix.View, rows, i, j int) (sum float64) {
	for r := range b.Rows {
		repeats := (rows - r + b.Rows - 1) / b.Rows
		for k := range a.Cols {
			sum += a.At(i%a.Rows, k) * b.At(r, k) * c.At(r, j) * float64(repeats)
		}
	}
	return sum
}

func TestTheBudgetAllowsForTheWholeProgram(t *testing.T) {
	const library = 2 << 20 // glibc and its loader
	program, err := elf.Open(released(t, "gemmbatch"))
	if errors.As(err, new(*elf.FormatError)) {
		t.Skip("the program is not an ELF file")
	}
	expect.NoError(t, err)
	defer program.Close()
	mapped := uint64(library)
	for _, segment := range program.Progs {
		if segment.Type == elf.PT_LOAD {
			mapped += segment.Filesz
		}
	}
	if mapped > budget.ProgramBytes {
		t.Errorf("the system may map in %d bytes, but the budget allows for %d", mapped, budget.ProgramBytes)
	}
}

func TestPeakMemory(t *testing.T) {
	elements := *operandMB * 1e6 / 4
	side := int(math.Sqrt(float64(elements)))
	t.Run("tall", func(t *testing.T) { checkPeakMemory(t, elements/250, 250) })
	t.Run("square", func(t *testing.T) { checkPeakMemory(t, side, side) })
}

func checkPeakMemory(t *testing.T, rows, cols int) {
	const period, limit = 101, 64 << 20
	dir := t.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	blocks := map[string]matrix.View{}
	for _, name := range []string{"a", "b", "c"} {
		blocks[name] = matrix.New(matrix.Float32, period, cols, matrix.RowMajor)
		values := matrix.Elements[float32](blocks[name].Data)
		for i := range values {
			values[i] = random.Float32()
		}
		saveRepeated(t, filepath.Join(dir, name+".npy"), rows, blocks[name])
	}
	writeFile(t, filepath.Join(dir, "job.yaml"), "inputs: {A: a.npy, B: b.npy, C: c.npy}\nsteps: {D: A @ B.T @ C}\noutputs: {D: d.npy}\n")
	program := released(t, "gemmbatch")

	var planned struct {
		Memory int64 `json:"memory_bytes"`
	}
	check(t, json.Unmarshal([]byte(succeed(t, dir, program, "plan", "job.yaml", "--memory", "64MiB", "--json")), &planned))
	peak, err := strconv.ParseInt(strings.TrimSpace(succeed(t, dir, released(t, "peak"), program, "run", "job.yaml", "--memory", "64MiB")), 10, 64)
	check(t, err)
	t.Logf("peak %s, planned %s", sizeText(peak), sizeText(planned.Memory))
	if peak > planned.Memory || planned.Memory > limit {
		t.Errorf("want the peak %d within the plan's %d, and that within the limit %d", peak, planned.Memory, limit)
	}

	succeed(t, dir, program, "eval", "D[-1:]", "D=d.npy", "-o", "last.npy")
	last := load(t, filepath.Join(dir, "last.npy"))
	for _, j := range []int{0, cols / 2, cols - 1} {
		want := chainElement(blocks["a"], blocks["b"], blocks["c"], rows, rows-1, j)
		if got := last.At(0, j); !(math.Abs(got/want-1) < 1e-5) {
			t.Errorf("column %d of the last row is %g, want %g", j, got, want)
		}
	}
}

// Adding the terms one by one in float32 would be several per cent off.
func TestLongDotProduct(t *testing.T) {
	const terms = 1 << 27
	dir := t.TempDir()
	block := matrix.New(matrix.Float32, 1<<18, 1, matrix.RowMajor)
	matrix.Fill(block, 0.1)
	saveRepeated(t, filepath.Join(dir, "x.npy"), terms, block)
	text := succeed(t, dir, released(t, "gemmbatch"), "eval", "X.T @ X", "X=x.npy")
	got, err := strconv.ParseFloat(strings.Trim(text, "[]\n"), 64)
	check(t, err)
	if want := terms * block.At(0, 0) * block.At(0, 0); !(math.Abs(got/want-1) < 2e-5) {
		t.Errorf("got %g, want %g", got, want)
	}
}

func TestALongJobStaysWithinTheLimitOrIsRefused(t *testing.T) {
	const limit = 64 << 20
	for _, c := range []struct {
		step  string
		steps int
		fits  bool
	}{{"sqrt(s%d @ A + 1)", 3000, true}, {"s%d - mean(s%[1]d @ A, axis=0)", 2000, true}, {"sqrt(s%d @ A + 1)", 12000, false}} {
		dir, text := t.TempDir(), new(strings.Builder)
		check(t, save(filepath.Join(dir, "a.npy"), matrixTarget(matrix.Float32, 16, 16), matrix.New(matrix.Float32, 16, 16, matrix.RowMajor)))
		fmt.Fprintf(text, "inputs: {A: a.npy}\noutputs: {s%d: out.npy}\nsteps:\n  s0: A\n", c.steps)
		for i := range c.steps {
			fmt.Fprintf(text, "  s%d: %s\n", i+1, fmt.Sprintf(c.step, i))
		}
		writeFile(t, filepath.Join(dir, "job.yaml"), text.String())
		got := invoke(t, dir, released(t, "gemmbatch"), "run", "job.yaml", "--memory", "64MiB", "--report", "-")
		var report struct {
			Peak int64 `json:"peak_memory_bytes"`
		}
		check(t, json.Unmarshal([]byte(got.stdout), &report))
		if report.Peak > limit || (got.code == 0) != c.fits || !c.fits && !strings.Contains(got.stderr, "needs --memory") {
			t.Errorf("%d steps of %s: exit %d with a peak of %s\n%s", c.steps, c.step, got.code, sizeText(report.Peak), got.stderr)
		}
	}
}
