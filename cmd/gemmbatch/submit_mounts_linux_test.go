package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
	"github.com/gemmbatch/gemmbatch/io/shell"
)

// mountFUSE starts a file system's program, whose last argument is a new mount point.
func mountFUSE(t *testing.T, program string, words ...string) (mountPoint string) {
	t.Helper()
	need.That(t, "root", beRoot())
	need.That(t, "fuse", unix.Access("/dev/fuse", unix.W_OK))
	mountPoint = t.TempDir()
	daemon := exec.Command(need.Program(t, "fuse", program), append(words, mountPoint)...)
	check(t, daemon.Start())
	ended := make(chan error, 1)
	go func() { ended <- daemon.Wait() }()
	t.Cleanup(func() {
		_ = unix.Unmount(mountPoint, unix.MNT_DETACH) // it may never have been mounted
		_ = daemon.Process.Kill()
	})
	await(t, program+" to mount", func() bool {
		if len(ended) > 0 {
			need.That(t, "fuse", fmt.Errorf("%s ended: %w", program, <-ended))
		}
		var st unix.Statfs_t
		return unix.Statfs(mountPoint, &st) == nil && st.Type == unix.FUSE_SUPER_MAGIC
	})
	return mountPoint
}

// storeCopy mounts a copy of a folder that, like an object store, has only the names,
// contents and modification times in common with it.
func storeCopy(t *testing.T, dir string) string {
	copied := t.TempDir()
	succeed(t, dir, "cp", "-Rp", ".", copied)
	return mountFUSE(t, "bindfs", "-f", "--ctime-from-mtime", copied)
}

// node is a machine that sees a shared folder, at its own path, through a mount. It
// is the words that go before a command.
type node []string

func nodeWith(t *testing.T, mountPoint, shared string) node {
	const script = `"$0" --bind "$1" "$2" && cd "$2" && shift 2 && exec "$@"`
	return node{need.Program(t, "fuse", "unshare"), "--mount", "/bin/sh", "-c", script, need.Program(t, "fuse", "mount"), mountPoint, shared}
}

// cachingNode remembers names, absent ones and attributes as NFS does, only for longer.
func cachingNode(t *testing.T, shared string) node {
	return nodeWith(t, mountFUSE(t, "bindfs", "-f", "-o", "negative_timeout=600,entry_timeout=600,attr_timeout=600", shared), shared)
}

func (n node) invoke(t *testing.T, words ...string) outcome {
	t.Helper()
	return invoke(t, "", n[0], slices.Concat(n[1:], []string{"gemmbatch"}, words)...)
}

func (n node) succeed(t *testing.T, words ...string) string {
	t.Helper()
	return succeed(t, "", n[0], slices.Concat(n[1:], []string{"gemmbatch"}, words)...)
}

func wantStatus(t *testing.T, report, status string) {
	t.Helper()
	if !strings.Contains(report, `"status":"`+status+`"`) {
		t.Fatalf("the job is not %s: %s", status, report)
	}
}

var runAndReport = []string{"run", "job.yaml", "--report", "-"}

// plainFolder is spreadFolder with a name that FUSE's options can spell.
func plainFolder(t *testing.T, job string) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(spreadFolder(t, "job", job))))
	return dir
}

func TestNodesSeeWhatOthersHaveJustDone(t *testing.T) {
	t.Parallel()
	dir := plainFolder(t, chainJob)
	nodes := []node{cachingNode(t, dir), cachingNode(t, dir)}
	for round := range 2 {
		writeRandom(t, filepath.Join(dir, "x.npy"), 20000+round, uint64(round))
		turn := round
		for _, task := range slices.Concat(prepare(t, dir)...) {
			turn++
			nodes[turn%2].succeed(t, task...)
		}
		agreesWithLocal(t, dir, "job.yaml", "out", 1e-12)
		for _, n := range nodes {
			wantStatus(t, n.succeed(t, runAndReport...), "fresh")
		}
	}
}

func TestRunSeesInputsThatAnotherMachineHasJustWritten(t *testing.T) {
	t.Parallel()
	dir := plainFolder(t, strings.Replace(productJob, "w.npy", "late/w.npy", 1))
	here := cachingNode(t, dir)
	if got := here.invoke(t, runAndReport...); got.code != exitRefused {
		t.Fatalf("without its input: %+v", got)
	}
	for rows := range 2 {
		writeRandom(t, filepath.Join(dir, "late", "w.npy"), 48+rows, 2)
		wantStatus(t, here.succeed(t, runAndReport...), "done")
		agreesWithLocal(t, dir, "job.yaml", "out", 1e-12)
	}
}

func TestWaitSeesWhatTheNodesDid(t *testing.T) {
	dir := plainFolder(t, productJob)
	login, compute := cachingNode(t, dir), cachingNode(t, dir)
	standIn(t)
	// This queue does the work when it is first asked about.
	var script strings.Builder
	for _, task := range []string{"0", "1 --shard 0", "1 --shard 1", "2"} {
		fmt.Fprintln(&script, shell.Quote(compute), `gemmbatch worker "$SHARED"/out/.gemmbatch/*/*/manifest.json --step`, task)
	}
	t.Setenv("SHARED", dir)
	t.Setenv("ON_SQUEUE", script.String())
	login.succeed(t, "submit", "job.yaml", "--shards=2", "--wait")
	agreesWithLocal(t, dir, "job.yaml", "out", 1e-12)
}

func TestRunSeesASubmissionFromAnotherMachine(t *testing.T) {
	dir := plainFolder(t, productJob)
	here := cachingNode(t, dir)
	standIn(t)
	here.succeed(t, "run", "job.yaml")
	succeed(t, dir, "gemmbatch", "submit", "job.yaml", "--shards=2", "--force")
	t.Setenv("LIVE", "yes")
	if got := here.invoke(t, "run", "job.yaml", "--force"); got.code != exitBusy {
		t.Fatalf("beside a queued submission: %+v", got)
	}
}

func TestEachMountOfAStoreHasItsOwnInodeNumbers(t *testing.T) {
	t.Parallel()
	data, dir := plainFolder(t, ""), t.TempDir()
	writeFile(t, filepath.Join(dir, "job.yaml"), strings.NewReplacer("x.npy", data+"/x.npy", "w.npy", data+"/w.npy").Replace(productJob))
	nodes := []node{nodeWith(t, storeCopy(t, data), data), nodeWith(t, storeCopy(t, data), data)}
	job := filepath.Join(dir, "job.yaml")
	for _, task := range slices.Concat(parseSteps(nodes[0].succeed(t, "submit", job, "--prepare", "--shards=2"))...) {
		nodes[1].succeed(t, task...)
	}
	wantStatus(t, nodes[0].succeed(t, "run", job, "--report", "-"), "fresh")
}

func TestALinkOnFUSEThatLeadsToATwinIsAChange(t *testing.T) {
	t.Parallel()
	store, when := t.TempDir(), time.Unix(1e9, 1)
	for i, name := range []string{"a", "b"} {
		path := filepath.Join(store, name, "x.npy")
		writeRandom(t, path, 8, uint64(i))
		check(t, os.Chtimes(path, when, when))
	}
	mounted := mountFUSE(t, "bindfs", "-f", "--ctime-from-mtime", store)
	for link, target := range map[string]string{"now": "", "now/x.npy": "x.npy"} {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "job.yaml"), "inputs: {X: now/x.npy}\nsteps: {Y: X * 2}\noutputs: {Y: y.npy}\n")
		link = filepath.Join(dir, link)
		for _, name := range []string{"a", "b"} {
			check(t, os.MkdirAll(filepath.Dir(link), 0o777))
			check(t, os.RemoveAll(link))
			check(t, os.Symlink(filepath.Join(mounted, name, target), link))
			wantStatus(t, succeed(t, dir, "gemmbatch", runAndReport...), "done")
		}
	}
}

func TestOutputOnRcloneStaysFresh(t *testing.T) {
	t.Parallel()
	store := mountFUSE(t, "rclone", "mount", "--config=", "--cache-dir", t.TempDir(), "--vfs-cache-mode=writes", "--attr-timeout=0", t.TempDir())
	dir, out := plainFolder(t, covarianceJob), "out="+store
	for range 4 {
		succeed(t, dir, "gemmbatch", "run", "job.yaml", "--force", "--set", out)
		wantStatus(t, succeed(t, dir, "gemmbatch", append(runAndReport, "--set", out)...), "fresh")
	}
}

// mapStart maps the first page of a file for writing.
func mapStart(t *testing.T, path string) []byte {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	check(t, err)
	defer f.Close()
	mapped, err := unix.Mmap(int(f.Fd()), 0, 4096, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	check(t, err)
	t.Cleanup(func() { check(t, unix.Munmap(mapped)) })
	return mapped
}

func TestUnflushedMapOnFUSEIsReadAndItsNextWriteNoticed(t *testing.T) {
	t.Parallel()
	dir := mountFUSE(t, "bindfs", "-f", plainFolder(t, productJob))
	mapped := mapStart(t, filepath.Join(dir, "w.npy"))
	mapped[len(mapped)-4]++
	wantStatus(t, succeed(t, dir, "gemmbatch", runAndReport...), "done")
	mapped[len(mapped)-4]++
	check(t, unix.Msync(mapped, unix.MS_SYNC))
	wantStatus(t, succeed(t, dir, "gemmbatch", runAndReport...), "done")
}

// NFS says so of a lock file that its last holder, on another machine, has just removed.
func TestAStaleLockFileIsOpenedAgain(t *testing.T) {
	t.Parallel()
	strace := []string{"-f", "-o", filepath.Join(t.TempDir(), "trace"), "-e", "trace=flock", "-e", "inject=flock:error=ESTALE:when=1"}
	need.That(t, "strace", exec.Command(need.Program(t, "strace", "strace"), append(strace, "true")...).Run())
	dir := spreadFolder(t, "job", productJob)
	for _, task := range slices.Concat(prepare(t, dir, "--shards=2")...) {
		succeed(t, dir, "strace", slices.Concat(strace, []string{"gemmbatch"}, task)...)
	}
	agreesWithLocal(t, dir, "job.yaml", "out", 1e-12)
}
