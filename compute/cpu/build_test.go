package cpu_test

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

func runGo(t *testing.T, env []string, args ...string) string {
	t.Helper()
	need.Sources(t)
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Env = append(append(os.Environ(), "CGO_ENABLED=0"), env...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v go %s: %v\n%s", env, strings.Join(args, " "), err, output)
	}
	return string(output)
}

// TestNEON runs the tests that reach every arm64 kernel in an emulator.
func TestNEON(t *testing.T) {
	if runtime.GOARCH == "arm64" {
		t.Skip("the other tests run NEON here")
	}
	output := runGo(t, []string{"GOOS=linux", "GOARCH=arm64"}, "test", "-v", "-vet=off",
		"-exec", need.Program(t, "qemu", "qemu-aarch64"),
		"-run", "(Conformance|EveryTile|Narrow|SmallProducts|Peak)/neon")
	if !strings.Contains(output, "--- PASS: TestEveryTile/neon/float64") {
		t.Errorf("the NEON kernels did not run:\n%s", output)
	}
}

func TestPureGoBuildsWithoutAssembly(t *testing.T) {
	runGo(t, nil, "build", "-tags", "purego", "./kernel")
	if files := runGo(t, nil, "list", "-tags", "purego", "-f", "{{.SFiles}}", "./kernel"); files != "[]\n" {
		t.Errorf("the build has %s", files)
	}
}
