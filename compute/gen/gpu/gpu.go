package gpu

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/kernels"
	"github.com/gemmbatch/gemmbatch/compute/kernels/source"
	"github.com/gemmbatch/gemmbatch/compute/op"
)

// Write brings the folder of package source up to date. It needs NVIDIA's compiler only if a
// kernel has changed.
func Write(folder string) error {
	isLink := func(m *op.Map) bool { return kernels.HasLink(m, 0) || kernels.HasLink(m, 1) || kernels.HasLink(m, 2) }
	for name, text := range map[string]string{
		"apply_float32.cl": single.apply(kernels.HasMap), "apply_float64.cl": double.apply(kernels.HasMap), "links.cl": single.apply(isLink),
	} {
		if err := os.WriteFile(filepath.Join(folder, "cl", name), []byte(text), 0o666); err != nil {
			return err
		}
	}
	for _, kernel := range source.Kernels {
		text, err := source.Assemble(os.DirFS(folder), kernel)
		if err != nil {
			return err
		}
		path := filepath.Join(folder, "ptx", kernel+".ptx")
		if old, err := os.ReadFile(path); err == nil && strings.HasPrefix(string(old), source.Stamp(text)) {
			continue
		}
		ptx, err := compile(text)
		if err != nil {
			return fmt.Errorf("compiling the kernel %s: %w", kernel, err)
		}
		if err := os.WriteFile(path, []byte(source.Stamp(text)+compact(ptx)), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// compact drops the comments, the padding, and some constants that NVRTC defines and nothing uses.
func compact(ptx string) string {
	var text strings.Builder
	for line := range strings.Lines(ptx) {
		line, _, _ = strings.Cut(line, "//")
		if words := strings.Fields(line); len(words) > 0 && !strings.Contains(line, "2nv6target") {
			text.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return text.String()
}
