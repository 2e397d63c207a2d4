package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

// In one stretch the texts are a thousand times their usual length, and together they exceed the memory.
func TestIdsAreCarriedWithinTheLimitAndByWorkers(t *testing.T) {
	const rows = 150_000
	text := func(row int) string {
		if row/1200 == 40 {
			return strings.Repeat(fmt.Sprint("long", row), 4700)
		}
		return fmt.Sprint("the text of row ", row)
	}
	var input, want strings.Builder
	input.WriteString("text,other,score\n")
	want.WriteString("own,other,twice\n")
	for row := range rows {
		other := row * 7919 % rows
		if fmt.Fprintf(&input, "%s,%d,%d.5\n", text(row), other, row%10); row%10 != 3 {
			fmt.Fprintf(&want, "%s,%s,%d.0\n", text(row), text(other), row%10*2+1)
		}
	}
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "x.csv"), input.String())
	writeFile(t, filepath.Join(dir, "want.csv"), want.String())
	writeFile(t, filepath.Join(dir, "job.yaml"), `
inputs: {X: x.csv}
outputs:
  t:
    path: t.csv
    where: X["score"] != 3.5
    columns:
      own: X["text"]
      other: X["text"][X["other"]]
      twice: X["score"] * 2
`)
	if got := runWithin(t, dir, 48); got.code != 0 {
		t.Fatal(got.stderr)
	}
	expect.SameFile(t, filepath.Join(dir, "t.csv"), filepath.Join(dir, "want.csv"))

	steps := prepare(t, dir, "--force", "--verify", "--memory", "48MiB")
	if drive(t, steps); len(steps) < 3 {
		t.Errorf("the job was not spread: %q", steps)
	}
	expect.SameFile(t, filepath.Join(dir, "t.csv"), filepath.Join(dir, "want.csv"))
}

func TestAValueTooLongForTheLimitIsRefusedWithinIt(t *testing.T) {
	for _, c := range []struct{ format, index string }{{"parquet", ""}, {"arrow", ""}, {"parquet", "[::-1]"}} {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "x.csv"), "t,n\n"+strings.Repeat("short,1\n", 50_000)+strings.Repeat("x", 15<<20)+",2\n")
		succeed(t, dir, "gemmbatch", "eval", `X["t"]`, "X={path: x.csv, header: true}", "-o", "x."+c.format, "--memory", "2GiB")
		writeFile(t, filepath.Join(dir, "job.yaml"), fmt.Sprintf(`{inputs: {X: x.%s}, outputs: {t: {path: t.csv, columns: {t: 'X["values"]%s'}}}}`, c.format, c.index))
		advice := regexp.MustCompile(`raise --memory by (\d+)MiB`).FindStringSubmatch(runWithin(t, dir, 64).stderr)
		if advice == nil {
			t.Fatalf("%v is not refused with advice", c)
		}
		more, err := strconv.ParseInt(advice[1], 10, 64)
		if check(t, err); runWithin(t, dir, 64+more).code != 0 {
			t.Errorf("%v still fails with %d MiB more", c, more)
		}
	}
}
