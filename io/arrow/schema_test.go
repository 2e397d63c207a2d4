package arrow

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
)

// columnsOfOneRow makes columns from "name:kind" pairs.
func columnsOfOneRow(spec string) []named {
	one, two := []float64{1}, numbers(matrix.Float32, []float64{1, 2})
	text := array.NewStringBuilder(memory.DefaultAllocator)
	text.Append("a")
	kinds := map[string]arrow.ArrayData{
		"float": numbers(matrix.Float64, one), "int": numbers(matrix.Int64, one),
		"text": text.NewArray().Data(), "list": fixedLists(two, 2),
	}
	var columns []named
	for pair := range strings.SplitSeq(spec, ",") {
		name, kind, _ := strings.Cut(pair, ":")
		columns = append(columns, named{name, kinds[kind]})
	}
	return columns
}

func TestThePandasIndexIsLeftOut(t *testing.T) {
	open := func(metadata string, columns ...string) (matio.Source, error) {
		f := format{metadata: arrow.NewMetadata([]string{"pandas"}, []string{metadata})}.save(t, columnsOfOneRow("a:float,id:int"))
		return IPC{}.Open(f, matio.Selection{Columns: columns})
	}
	for _, before := range []string{"", strings.Repeat("long ", 100_000)} {
		for _, columns := range [][]string{nil, {"*"}} {
			source, err := open(`{"columns":[1],"x":{"y":"`+before+`"},"index_columns":[{"kind":"range"},"id"]}`, columns...)
			expect.NoError(t, err)
			if used := source.Header().ColumnsUsed; !slices.Equal(used, []string{"a"}) {
				t.Errorf("used %q", used)
			}
		}
	}
	_, err := open(`{"index_`)
	expect.Error(t, err, "test.arrow", "pandas metadata")
	_, err = open(`{"index_`, "a")
	expect.NoError(t, err)
}

func TestReasonsForLeavingOut(t *testing.T) {
	f := format{}.save(t, columnsOfOneRow("v:list,s:text,id:int,x:float,__index_level_0__:int"))
	got := mustOpen(t, f, matio.Selection{Exclude: []string{"x"}}).Header().LeftOut
	want := []matio.Omission{
		{Column: "s", Reason: "its type is string"}, {Column: "id", Reason: `the list column "v" is the matrix`},
		{Column: "x", Reason: "excluded"}, {Column: "__index_level_0__", Reason: "the pandas index"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
