package parquet

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/formattest"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// checkCarrying copies the columns of each NAME.in to NAME.out, and has Python compare the two.
func checkCarrying(t *testing.T, python, dir string) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.in"))
	expect.NoError(t, err)
	rng := rand.New(rand.NewPCG(3, 4))
	for _, path := range paths {
		f := formattest.Load(t, path)
		o, err := startOpening(f, matio.Selection{})
		expect.NoError(t, err)
		var s table.Schema
		var all []table.Cells
		for _, field := range o.footer.Fields {
			if _, err := (Parquet{}).OpenColumn(f, field.Name, matio.Selection{}); errors.Is(err, matio.ErrNotCarried) {
				continue
			}
			cellType, cells := carry(t, rng, f, field.Name)
			s.Fields, all = append(s.Fields, table.Field{Name: field.Name, Type: cellType, Nullable: true}), append(all, cells)
		}
		rows := o.footer.Rows
		expect.NoError(t, os.WriteFile(strings.TrimSuffix(path, ".in")+".out", write(t, Parquet{}, s, all, rows, 1+rows*2/3), 0o600))
	}
	if checked := runPython(t, python, "check_carried.py", dir); checked != strconv.Itoa(len(paths)) || len(paths) == 0 {
		t.Errorf("%s files were checked, of %d", checked, len(paths))
	}
}

func TestCarryingFromEveryWriter(t *testing.T) {
	python, dir := need.Python(t, "duckdb", "numpy", "pandas", "polars", "pyarrow"), t.TempDir()
	runPython(t, python, "make_carried.py", dir)
	checkCarrying(t, python, dir)
}

func TestOnlyAPlainColumnThatIsThereIsCarried(t *testing.T) {
	s := table.Schema{Fields: []table.Field{{Name: "vector", Type: arrow.PrimitiveTypes.Float32, List: true, Width: 2}}}
	f := inputOf(write(t, Parquet{}, s, nil, 0, 1))
	_, err := Parquet{}.OpenColumn(f, "vector", matio.Selection{})
	if expect.Error(t, err, f.Path, `"vector"`, "list of float32"); !errors.Is(err, matio.ErrNotCarried) {
		t.Errorf("%v is not ErrNotCarried", err)
	}
	_, err = Parquet{}.OpenColumn(f, "vectors", matio.Selection{})
	expect.Error(t, err, f.Path, `no column "vectors"`)
}
