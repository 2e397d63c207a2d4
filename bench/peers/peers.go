// Package peers runs the Python side of the benchmarks: the scripts that
// gemmbatch is timed against, and those that make inputs and compare results.
package peers

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gemmbatch/gemmbatch/bench/suite"
)

//go:embed scripts/*.py
var scripts embed.FS

// Python is an interpreter and the folder that holds the scripts.
type Python struct{ program, dir string }

// Install puts the scripts in dir, in place of whatever was there.
func Install(program, dir string) (Python, error) {
	if err := os.RemoveAll(dir); err != nil {
		return Python{}, err
	}
	tree, err := fs.Sub(scripts, "scripts")
	if err != nil {
		return Python{}, err
	}
	return Python{program, dir}, os.CopyFS(dir, tree)
}

// Command returns the arguments and the environment of one run of a peer, on
// the job's inputs in the folder data.
func (p Python) Command(peer suite.Peer, job suite.Job, data, output string) (args, env []string) {
	args = []string{p.program, filepath.Join(p.dir, "peer.py"), peer.Name, strconv.Itoa(job.Cores()), peer.Script, output}
	for key, value := range map[string]string{"dtype": job.Output.DType, "order": job.Output.Order, "layout": job.Output.Layout} {
		if value != "" {
			args = append(args, key+":"+value)
		}
	}
	// An inherited setting could hold OpenBLAS to an old kernel.
	env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OPENBLAS_") })
	if job.AVX2 {
		env = append(env, "OPENBLAS_CORETYPE=Haswell", "NPY_DISABLE_CPU_FEATURES=X86_V4 AVX512_ICL AVX512_SPR",
			"FAISS_OPT_LEVEL=avx2", "ATEN_CPU_CAPABILITY=avx2", "ONEDNN_MAX_CPU_ISA=AVX2")
	}
	return append(args, job.Bindings(data)...), env
}

// Make writes those of the inputs that the folder data lacks.
func (p Python) Make(ctx context.Context, data string, inputs []suite.Input) error {
	var missing []string
	for _, in := range inputs {
		path := filepath.Join(data, in.File())
		if _, err := os.Stat(path); err != nil && !slices.Contains(missing, path) {
			missing = append(missing, path)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	_, err := p.run(ctx, "make.py", missing...)
	return err
}

// Compare returns the largest difference between our result and theirs, as a
// share of the largest element. More than rounding explains is an error.
func (p Python) Compare(ctx context.Context, ours string, theirs []string, w suite.Workload) (float64, error) {
	sign := "signed"
	if w.UpToSign {
		sign = "unsigned"
	}
	text, err := p.run(ctx, "compare.py", append([]string{sign, fmt.Sprint(w.Tolerance), ours}, theirs...)...)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(text, 64)
}

// Versions names the libraries that the workloads' peers use, and fails if one is missing.
func (p Python) Versions(ctx context.Context, workloads []suite.Workload) (string, error) {
	modules := []string{"numpy"}
	for _, w := range workloads {
		for _, peer := range w.Peers {
			library := slices.Contains([]string{suite.Dask, suite.Torch, suite.PyArrow, suite.Polars, suite.FAISS, suite.Scikit}, peer.Name)
			if library && !slices.Contains(modules, peer.Name) {
				modules = append(modules, peer.Name)
			}
		}
	}
	return p.run(ctx, "versions.py", modules...)
}

func (p Python) run(ctx context.Context, script string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, p.program, append([]string{filepath.Join(p.dir, script)}, args...)...)
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", script, err, bytes.TrimSpace(complaint.Bytes()))
	}
	return strings.TrimSpace(string(text)), nil
}
