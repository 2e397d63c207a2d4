package source_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/kernels/source"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

// The simulator runs the source, so only this test would notice PTX that is not made from it.
func TestPTXIsCurrent(t *testing.T) {
	for _, kernel := range source.Kernels {
		text, textErr := source.Text(kernel)
		ptx, err := source.PTX(kernel)
		expect.NoError(t, textErr, err)
		if !bytes.HasPrefix(ptx, []byte(source.Stamp(text))) {
			t.Errorf("%s has changed: run go generate ./compute/...", kernel)
		}
	}
}

func TestMapsHaveTheTablesNumbers(t *testing.T) {
	text, err := source.Text("map_float32")
	expect.NoError(t, err)
	for i, m := range op.Maps {
		if kernels.HasMap(m) && !strings.Contains(text, fmt.Sprintf("case %d: { // %s\n", i, m.Name)) {
			t.Errorf("%s is missing or has moved: run go generate ./compute/...", m.Name)
		}
	}
}

// Results must not depend on timing or on the GPU, which rules out floating-point atomics,
// arithmetic that flushes subnormal numbers or is approximate, and any that the driver may fuse.
func TestPTXKeepsArithmeticExact(t *testing.T) {
	for _, kernel := range source.Kernels {
		ptx, err := source.PTX(kernel)
		expect.NoError(t, err)
		for line := range strings.Lines(string(ptx)) {
			instruction, _, _ := strings.Cut(line, " ")
			parts := strings.Split(instruction, ".")
			if last := parts[len(parts)-1]; last != "f32" && last != "f64" {
				continue
			}
			unrounded := len(parts) == 2 && slices.Contains([]string{"add", "sub", "mul", "mad"}, parts[0])
			if unrounded || parts[0] == "atom" || parts[0] == "red" || strings.Contains(instruction, ".ftz") || strings.Contains(instruction, ".approx") || strings.Contains(instruction, ".full") {
				t.Errorf("%s has %s", kernel, line)
			}
		}
	}
}

func TestPTXAssembles(t *testing.T) {
	ptxas := need.Program(t, "nvcc", filepath.Join(os.Getenv("GEMMBATCH_NVCC"), "bin", "ptxas"))
	for _, kernel := range source.Kernels {
		for _, chip := range []string{"sm_50", "sm_90"} { // the oldest, and the newest that this assembler knows
			cmd := exec.CommandContext(t.Context(), ptxas, "--warning-as-error", "--gpu-name", chip,
				"--output-file", filepath.Join(t.TempDir(), "kernel.cubin"), filepath.Join("ptx", kernel+".ptx"))
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%s for %s: %v\n%s", kernel, chip, err, output)
			}
		}
	}
}
