package gpu

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/cuda/cudatest"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

// traffic is what a plan predicts, or a report counts.
type traffic struct {
	Device string `json:"device"`
	Up     int64  `json:"bytes_uploaded"`
	Down   int64  `json:"bytes_downloaded"`
}

// comparedJob is a job whose outputs are in the folder out, with what the processor makes of it.
type comparedJob struct {
	text      string
	inputs    map[string]matrix.View
	files     map[string][]byte
	reference string
}

func newComparedJob(t *testing.T, inputs map[string]matrix.View, steps string, outputs ...string) *comparedJob {
	j := &comparedJob{text: "steps:\n" + steps + "\ninputs:\n", inputs: inputs}
	for name := range inputs {
		j.text += fmt.Sprintf("  %s: %[1]s.npy\n", name)
	}
	j.text += "outputs:\n"
	for _, name := range outputs {
		j.text += fmt.Sprintf("  %s: out/%[1]s.npy\n", name)
	}
	j.runOnProcessor(t)
	return j
}

func (j *comparedJob) runOnProcessor(t *testing.T) {
	j.reference = j.folder(t)
	machine{program: filepath.Join(kit(t), "gemmbatch"), device: "cpu", env: os.Environ()}.run(t, j.reference, "run", "job.yaml").want(t, 0)
}

func (j *comparedJob) folder(t *testing.T) string {
	dir := newJob(t, j.text)
	for name, values := range j.inputs {
		save(t, filepath.Join(dir, name+".npy"), values)
	}
	for name, data := range j.files {
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return dir
}

// runOn checks the outputs, and that the traffic is as planned and, in a simulator, as the driver saw it.
func (j *comparedJob) runOn(t *testing.T, m machine, flags ...string) traffic {
	t.Helper()
	dir := j.folder(t)
	var planned, counted traffic
	for into, args := range map[*traffic][]string{&planned: {"plan", "--json"}, &counted: {"run", "--report", "-"}} {
		got := m.run(t, dir, append(append(args, "job.yaml", "--threads", "4"), flags...)...)
		got.want(t, 0)
		expect.NoError(t, json.Unmarshal([]byte(got.stdout), into))
	}
	if counted != planned {
		t.Errorf("counted %+v, predicted %+v", counted, planned)
	}
	if m.sim != nil {
		if seen := m.sim.Report(); seen.Total(cudatest.Upload) != counted.Up || seen.Total(cudatest.Download) != counted.Down {
			t.Errorf("counted %+v, but the driver saw %d bytes go up and %d come down", counted, seen.Total(cudatest.Upload), seen.Total(cudatest.Download))
		}
	}
	wantOutputs(t, dir, filepath.Join(j.reference, "out"))
	return counted
}

// skipWithoutKernels skips an installed device that only multiplies.
func (m machine) skipWithoutKernels(t *testing.T) machine {
	if m.sim == nil && m.info.KernelRate == 0 {
		t.Skipf("%s has no float64", m.device)
	}
	return m
}

func floats(rows, cols int) matrix.View {
	return smallIntegers(matrix.Float32, rows, cols, matrix.RowMajor)
}

func TestJobsSendInputsAndFetchResults(t *testing.T) {
	for name, c := range map[string]struct {
		inputs map[string]matrix.View
		steps  string
		// mostDown is in bytes.
		mostDown int64
	}{
		"neighbours": {map[string]matrix.View{"Q": floats(100, 16), "X": floats(20000, 16)}, "  Y: argtopk(Q @ X.T, 10)", 100 * 20000 * 4 / 100},
		"relationships": {
			map[string]matrix.View{"G": smallIntegers(matrix.Int8, 200, 4000, matrix.ColMajor)},
			"  Z: (G - mean(G, axis=0)) / std(G, axis=0)\n  Y: Z @ Z.T", 200 * 200 * 8,
		},
		"ten rounds of k-means": {
			map[string]matrix.View{"X": floats(10000, 24)},
			"  Y: {start: 'X[:8]', next: 'round(H.T @ X / sum(H, axis=0).T)', repeat: 10}\n  H: onehot(argmin(cdist(X, Y), axis=1), 8)", 10 * 8 * 28 * 8,
		},
		"two layers": {map[string]matrix.View{"X": floats(5000, 32), "W": floats(32, 128), "V": floats(128, 8)}, "  Y: maximum(X @ W, 0) @ V", 5000 * 8 * 4},
	} {
		t.Run(name, func(t *testing.T) {
			j, stored := newComparedJob(t, c.inputs, c.steps, "Y"), int64(0)
			for _, values := range c.inputs {
				stored += int64(values.Span())
			}
			onEachMachine(t, func(t *testing.T, start func(*testing.T) machine) {
				if got := j.runOn(t, start(t).skipWithoutKernels(t)); got.Up < stored || got.Up > stored+stored/10 || got.Down > c.mostDown {
					t.Errorf("%+v, for inputs of %d bytes; want at most %d down", got, stored, c.mostDown)
				}
			})
		})
	}
}

// Each function takes a product, beside which it runs. The operands are several times the cramped device.
func TestJobsWithEveryFunction(t *testing.T) {
	const rows, cols = 1500, 60
	steps, names := "  S: X @ W / 64\n  A: abs(S) + 1\n  P: S > 0\n  N: S < 1\n", []string(nil)
	step := func(name, expression string) {
		steps, names = steps+fmt.Sprintf("  of_%s: %s\n", name, expression), append(names, "of_"+name)
	}
	for _, m := range op.Maps {
		operands := []string{"A", "(2 * floor(S) + 1) / 16", "S"}[:len(m.Operands)]
		if m.Type == op.Logical || m.Type == op.Choosing {
			operands = []string{"P", "N", "S"}[:len(m.Operands)]
		}
		call := fmt.Sprintf("%s(%s)", m.Name, strings.Join(operands, ", "))
		switch {
		case m.Hidden:
			continue
		case m.Symbol != "" && len(operands) == 1:
			call = m.Symbol + operands[0]
		case m.Symbol != "":
			call = fmt.Sprintf("%s %s (%s)", operands[0], m.Symbol, operands[1])
		}
		step(m.Name, fmt.Sprintf("norm(%s, axis=0)", call))
	}
	for _, r := range op.Reductions {
		if r.Ranks {
			step(r.Name, r.Name+"(S.T, 3)")
		} else {
			step(r.Name, r.Name+"(S, axis=0)")
			step(r.Name+"_across", fmt.Sprintf("norm(%s(S, axis=1), axis=0)", r.Name))
		}
	}
	step("groups", "onehot(argmax(S, axis=1), cols(S)).T @ S")
	step("distances", "min(cdist(S, W), axis=0)")
	step("generated", "norm(triu(S) * rand(rows(S), cols(S)) + hstack([S[:, :7], randn(rows(S), cols(S) - 7)]), axis=0)")
	j := newComparedJob(t, map[string]matrix.View{"X": floats(rows, 150), "W": floats(150, cols)}, steps, names...)
	onEachMachine(t, func(t *testing.T, start func(*testing.T) machine) {
		t.Run("cramped", func(t *testing.T) { j.runOn(t, start(t), "--device-memory", fmt.Sprint(deviceMemory)) })
		t.Run("roomy", func(t *testing.T) { j.runOn(t, start(t)) })
	})
}

// The calls are integers with gaps, which their reader gives only as floats.
func TestJobsKeepGenotypesOnTheDevice(t *testing.T) {
	const samples, variants = 40, 3000
	j := &comparedJob{
		text:  "inputs: {G: g.bed}\nsteps:\n  Z: nan_to_num(G - 1)\n  Y: Z.T @ abs(Z @ (Z.T @ Z[:, :2]))\noutputs: {Y: out/Y.npy}\n",
		files: map[string][]byte{"g.fam": []byte(strings.Repeat("family sample 0 0 0 -9\n", samples))},
	}
	j.files["g.bed"] = append([]byte{0x6c, 0x1b, 1}, smallIntegers(matrix.Int8, samples/4, variants, matrix.ColMajor).Data...)
	j.runOnProcessor(t)
	onEachMachine(t, func(t *testing.T, start func(*testing.T) machine) {
		if got := j.runOn(t, start(t).skipWithoutKernels(t)); got.Up > samples*variants*4*3/2 {
			t.Errorf("%d bytes went up", got.Up)
		}
	})
}
