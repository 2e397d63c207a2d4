package batch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/io/shards"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

func write(t *testing.T, path, text string) {
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o666))
}

// copier is a job that copies its input to its output.
func copier(t *testing.T, file, input, output string) *Source {
	write(t, file, fmt.Sprintf("inputs: {X: %q}\noutputs: {X: %q}\n", input, output))
	return Read(file, jobs.Overrides{})
}

// arrange makes files, and links written as "link>target".
func arrange(t *testing.T, tree string) {
	for item := range strings.FieldsSeq(tree) {
		if link, target, isLink := strings.Cut(item, ">"); isLink {
			expect.NoError(t, os.MkdirAll(filepath.Dir(link), 0o777))
			expect.NoError(t, os.Symlink(target, link))
		} else {
			write(t, item, "")
		}
	}
}

func wantOrder(t *testing.T, want string, given ...*Source) {
	t.Helper()
	ordered, err := Order(given)
	expect.NoError(t, err)
	var files []string
	for _, e := range ordered {
		files = append(files, e.String())
	}
	if got := strings.Join(files, " "); got != want {
		t.Errorf("the order is %s, want %s", got, want)
	}
}

// reads is the truth, once the file is there: whether the input includes it.
func reads(t *testing.T, input, path string) bool {
	written, err := os.Stat(path)
	expect.NoError(t, err)
	files, _ := shards.Expand(input)
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && os.SameFile(info, written) {
			return true
		}
	}
	return false
}

func TestAProducerIsFoundBeforeAndAfterItHasRun(t *testing.T) {
	for _, c := range []struct {
		input, output, tree string
		produces            bool
	}{
		{"out/a.npy", "out/a.npy", "", true},
		{"./sub/../out/a.npy", "out//a.npy", "", true},
		{"out/a.npy", "out/b.npy", "", false},
		{"out/*.npy", "out/a.npy", "", true},
		{"out/*.npy", "out/a.npy", "out/old.npy", true},
		{"out/*.npy", "out/a.arrow", "", false},
		{"out/*.npy", "out/.hidden.npy", "", false},
		{"out/*.npy", "out/deeper/a.npy", "", false},
		{"out/*/[!b].npy", "out/day/a.npy", "", true},
		{"out/**/*.npy", "out/2027/01/a.npy", "", true},
		{"out/**", "out/2027/01/a.npy", "", true},
		{"out/a[1].npy", "out/a[1].npy", "", true},
		{"latest.npy", "out/a.npy", "latest.npy>out/a.npy", true},
		{"out/a.npy", "latest.npy", "latest.npy>out/a.npy", true},
		{"one.npy", "two.npy", "one.npy>hop.npy hop.npy>out/a.npy two.npy>out/a.npy", true},
		{"a[1].npy", "out/a.npy", "a[1].npy>out/a.npy", true},
		{"chosen/*.npy", "out/a.npy", "chosen/1.npy>../out/a.npy", true},
		{"out/*.npy", "latest.npy", "latest.npy>out/a.npy", true},
		{"today/a.npy", "out/a.npy", "today>out", true},
		{"today/*.npy", "out/a.npy", "today>out", true},
		{"today/*.npy", "out/a.npy", "today>out out/old.npy", true},
		{"today/*/*.npy", "out/day/a.npy", "today>out", true},
		{"days/*/a.npy", "out/a.npy", "days/1>../out", true},
		{"days/*/a.npy", "out/a.npy", "days/1>../out out/old.npy", true},
		{"days/*/now/*.npy", "out/a.npy", "days/1/now>../../out", true},
		{"days/**/a.npy", "out/a.npy", "days/1>../out", false},
		{"loop.npy", "out/a.npy", "loop.npy>loop.npy", false},
		{"out", "out/a.parquet", "", true},
		{"out/", "out/day=1/a.parquet", "out/old.parquet", true},
		{"out", "out/a.npy", "out/old.parquet", false},
		{"out", "out/_old/a.parquet", "out/old.parquet", false},
		{"out", "other/a.parquet", "out/old.parquet", false},
		{"out/day=*", "out/day=1/a.parquet", "", true},
		{"today", "out/day/a.parquet", "today>out", true},
		{"days", "out/a.parquet", "days/1>../out out/old.parquet", true},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			// Such a folder's name must not be taken for a glob.
			dir := filepath.Join(t.TempDir(), "jobs[1]*")
			expect.NoError(t, os.Mkdir(dir, 0o777))
			t.Chdir(dir)
			arrange(t, c.tree)
			want := map[bool]string{true: "make use", false: "use make"}[c.produces]
			wantOrder(t, want, copier(t, "use", c.input, "../used.npy"), copier(t, "make", "../x.npy", c.output))

			path, err := state.Resolve(c.output)
			expect.NoError(t, err)
			write(t, path, "")
			if reads(t, c.input, path) != c.produces {
				t.Fatal("the case is wrong")
			}
			wantOrder(t, want, copier(t, "use", c.input, "../used.npy"), copier(t, "make", "../x.npy", c.output))
		})
	}
}

func TestPathsStartAtEachJobsOwnFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	wantOrder(t, "b/make a/use", copier(t, "a/use", "../b/m.npy", "u.npy"), copier(t, "b/make", "x.npy", "m.npy"))
	wantOrder(t, "a/use b/make", copier(t, "a/use", "m.npy", "u.npy"), copier(t, "b/make", "x.npy", "m.npy"))
}

func TestAHardLinkKeepsTheOldFileAndSoNeedsNoProducer(t *testing.T) {
	t.Chdir(t.TempDir())
	arrange(t, "m.npy")
	expect.NoError(t, os.Link("m.npy", "kept.npy"))
	wantOrder(t, "use make", copier(t, "use", "kept.npy", "u.npy"), copier(t, "make", "x.npy", "m.npy"))
}

func TestProducersKeepTheOrderGiven(t *testing.T) {
	t.Chdir(t.TempDir())
	arrange(t, "parts/1.npy parts/2.npy")
	broken := Read("broken", jobs.Overrides{})
	wantOrder(t, "broken two one use other", broken, copier(t, "use", "parts/*.npy", "u.npy"), copier(t, "other", "x.npy", "o.npy"),
		copier(t, "two", "x.npy", "parts/2.npy"), copier(t, "one", "x.npy", "parts/1.npy"))
}
