package examples

import (
	"os/exec"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

func TestRecipesGiveWhatTheirPythonDoes(t *testing.T) {
	python := need.Python(t, "numpy", "pandas", "pyarrow", "sklearn")
	out, err := exec.CommandContext(t.Context(), python, "-B", "testdata/recipes.py", program, t.TempDir(), "../docs/recipes.md").CombinedOutput()
	t.Logf("%s", out)
	expect.NoError(t, err)
}
