package examples

import (
	"flag"
	"fmt"
	"os/exec"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

var searches = flag.Int("searches", 8, "how many random searches to compare with NumPy")

func TestRandomSearchesEqualNumPys(t *testing.T) {
	t.Parallel()
	python := need.Python(t, "numpy", "pyarrow", "scipy")
	out, err := exec.CommandContext(t.Context(), python, "-B", "testdata/searches.py", program, t.TempDir(), fmt.Sprint("--first=", *firstSeed), fmt.Sprint("--count=", *searches)).CombinedOutput()
	t.Logf("%s", out)
	expect.NoError(t, err)
}
