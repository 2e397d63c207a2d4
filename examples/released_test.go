package examples

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

// The archive has the examples of that commit, with the outputs and the state that its program left when root ran them.
func TestReleasedJobsRunOverWhatTheyLeft(t *testing.T) {
	need.Sources(t)
	archive, err := zip.OpenReader("testdata/0f8f92e.zip")
	expect.NoError(t, err)
	defer archive.Close()
	before, dir := t.TempDir(), t.TempDir()
	expect.NoError(t, os.CopyFS(before, archive), os.CopyFS(dir, archive))
	jobs, _ := fs.Glob(archive, "*/job.yaml")
	outputs, _ := fs.Glob(archive, "*/out/[^.]*")
	if len(jobs) != 7 || len(outputs) != 11 {
		t.Fatalf("the archive has the jobs %v and the outputs %v", jobs, outputs)
	}
	for _, job := range jobs {
		if state, uid := filepath.Join(dir, filepath.Dir(job), "out/.gemmbatch/v1-"), os.Geteuid(); uid != 0 {
			expect.NoError(t, os.Rename(state+"0", fmt.Sprint(state, uid)))
		}
	}
	for _, want := range []string{"whose results have since been corrected", `"status":"fresh"`} {
		run := exec.CommandContext(t.Context(), program, append([]string{"run", "--report", "-"}, jobs...)...)
		run.Dir = dir
		if out, err := run.CombinedOutput(); err != nil || strings.Count(string(out), want) != len(jobs) {
			t.Fatalf("%v; want %s for each job in\n%s", err, want, out)
		}
	}
	for _, output := range outputs {
		compare(t, filepath.Join(dir, output), filepath.Join(before, output))
	}
}
