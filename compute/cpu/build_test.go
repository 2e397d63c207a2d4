package cpu_test

import (
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

// TestNEON runs the tests that reach every arm64 kernel in an emulator.
func TestNEON(t *testing.T) {
	output := need.NEON(t, "", "-run", "(Conformance|EveryTile|Narrow|SmallProducts|Peak)/neon")
	if !strings.Contains(output, "--- PASS: TestEveryTile/neon/float64") {
		t.Errorf("the NEON kernels did not run:\n%s", output)
	}
}

func TestPureGoBuildsWithoutAssembly(t *testing.T) {
	need.Go(t, "", nil, "build", "-tags", "purego", "./kernel")
	if files := need.Go(t, "", nil, "list", "-tags", "purego", "-f", "{{.SFiles}}", "./kernel"); files != "[]\n" {
		t.Errorf("the build has %s", files)
	}
}
