package runner_test

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

// mayMount reports whether the test has a mount namespace of its own. If not, it
// runs the test again in one.
func mayMount(t *testing.T) bool {
	const inside = "GEMMBATCH_TEST_NAMESPACE"
	if os.Getenv(inside) != "" {
		return true
	}
	unshare := need.Program(t, "namespaces", "unshare")
	need.That(t, "namespaces", exec.Command(unshare, "-rm", "mount", "-t", "tmpfs", "tmpfs", t.TempDir()).Run())
	again := exec.CommandContext(t.Context(), unshare, "-rm", os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	again.Env = append(os.Environ(), inside+"=1")
	if out, err := again.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Fatalf("%v: %s", err, out)
	}
	return false
}

func TestAFullFileSystemLeavesTheOldOutputs(t *testing.T) {
	if !mayMount(t) {
		return
	}
	t.Setenv(runner.CheckpointVariable, "1ns")
	r := newRig(t, 20_000, 64)
	matrices, _, _ := strings.Cut(whitening, "  T:")
	r.write("job.yaml", matrices)
	r.must(os.Mkdir(r.path("out"), 0o755))
	r.must(syscall.Mount("tmpfs", r.path("out"), "tmpfs", 0, "size=16m"))
	t.Cleanup(func() { r.must(syscall.Unmount(r.path("out"), 0)) })
	r.want(runner.Done)
	wantFull := func(text string) {
		t.Helper()
		if err := r.fail(text); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("got %v", err)
		}
		r.wantNoLeftovers()
	}

	r.save("x-3.npy", random(30_000, 64, 4))
	wantFull("the job needs 12 MiB there")
	r.must(os.Remove(r.path("x-3.npy")))

	r.Vars["scale"] = "3"
	r.must(os.Mkdir(r.path("out/other"), 0o755))
	r.atStart(func() {
		if err := os.WriteFile(r.path("out/other/big"), make([]byte, 16<<20), 0o644); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("filling the disk gives %v", err)
		}
	})
	wantFull(r.path("out"))
	r.must(os.RemoveAll(r.path("out/other")))
	r.want(runner.Done)

	// A table's space is not reserved, and so runs out as it is written.
	r.write("job.yaml", matrices+"  T: {path: out/t.parquet, columns: {wide: 'hstack([P, P, P, P])'}}")
	t.Setenv(runner.CheckpointVariable, "0")
	old := r.outputs()
	wantFull(r.path("out/t.parquet"))
	r.wantOutputs(old)

	r.must(syscall.Mount("", r.path("out"), "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	if r.Force = true; !refused(r.fail("cannot write to " + r.path("out"))) {
		t.Fatal("a read-only folder is not a refusal")
	}
}
