package examples

import (
	"os/exec"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

// runScript gives a script in testdata the program and an empty folder.
func runScript(t *testing.T, script string, modules ...string) {
	t.Helper()
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), need.Python(t, modules...), "-B", "testdata/"+script, program, t.TempDir()).CombinedOutput()
	t.Logf("%s", out)
	expect.NoError(t, err)
}

func TestLongMatricesAreSolvedWhateverTheirRank(t *testing.T) {
	runScript(t, "hard_solvers.py", "numpy", "pyarrow")
}

func TestRecurringExamplesOnLargeData(t *testing.T) {
	runScript(t, "large_examples.py", "numpy", "pyarrow", "sklearn")
}

func TestANewShardCostsOnlyItself(t *testing.T) {
	runScript(t, "growing.py", "numpy", "pyarrow")
}
