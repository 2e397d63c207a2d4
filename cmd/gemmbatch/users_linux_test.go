package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

// Users and groups that need not exist.
const service, colleague = 4001, 4002

func beRoot() error {
	if os.Geteuid() != 0 {
		return errors.New("this is not root")
	}
	return nil
}

// site is a folder of root's with job.yaml, its inputs and the program, which all may read.
type site struct {
	*testing.T
	dir, setpriv string
}

func newSite(t *testing.T) site {
	need.That(t, "root", beRoot())
	s := site{t, plainFolder(t, productJob), need.Program(t, "root", "setpriv")}
	self, err := exec.LookPath("gemmbatch")
	check(t, err)
	s.shell(`ln -L "$1" gemmbatch || cp "$1" gemmbatch; chmod a+rX .. . *`, self)
	return s
}

func (s site) shell(script string, words ...string) string {
	s.Helper()
	return succeed(s.T, s.dir, "sh", append([]string{"-ec", script, "sh"}, words...)...)
}

func (s site) as(user int, words ...string) outcome {
	s.Helper()
	become := []string{fmt.Sprint("--reuid=", user), fmt.Sprint("--regid=", user), "--clear-groups", "./gemmbatch"}
	return invoke(s.T, s.dir, s.setpriv, slices.Concat(become, words)...)
}

func (s site) runs(user int, status string) {
	s.Helper()
	wantStatus(s.T, s.as(user, runAndReport...).stdout, status)
}

func (s site) needACLs() {
	need.That(s.T, "acl", exec.Command(need.Program(s.T, "acl", "setfacl"), "-m", "u:1:r", s.TempDir()).Run())
}

// access is a file's owner, group and ACL.
func (s site) access(name string) string { return s.shell(`getfacl -n "$1" | tail -n +2`, name) }

func TestATrialAsRootLeavesTheServiceUserFree(t *testing.T) {
	for name, c := range map[string]struct{ before, after string }{
		"the user's folder":            {before: "chown 4001 ."},
		"a folder of the user's group": {before: "chgrp 4001 .; chmod 2775 ."},
		"everybody's folder":           {before: "chmod 777 ."},
		"an ACL for the user":          {before: "mkdir out; setfacl -m u:4001:rwx out"},
		"an ACL one folder up":         {before: "setfacl -m u:4001:rwx ."},
		"given away afterwards":        {after: "chown 4001 out"},
		"opened up afterwards":         {after: "chgrp 4001 out; chmod g+w out"},
		"root's books from before":     {before: "mkdir out; chown 4001 out", after: "chown 0:0 out/.gemmbatch; chmod 700 out/.gemmbatch"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			if strings.Contains(c.before, "setfacl") {
				s.needACLs()
			}
			s.shell(c.before)
			s.runs(0, "done")
			s.shell(c.after)
			s.runs(service, "done")
			s.runs(service, "fresh")
			if aside, _ := filepath.Glob(s.dir + "/out/.gemmbatch-*"); c.after == "" && aside != nil {
				t.Errorf("root's run did not admit the user, who set aside %q", aside)
			}
		})
	}
}

func TestAUserWhoIsShutOutIsToldWhatToDo(t *testing.T) {
	for setUp, want := range map[string]string{
		"": "the folder belongs to user 0, who can let user 4001 write",
		"chmod 777 out; chown 4002 out/.gemmbatch": "out/.gemmbatch belongs to user 4002: have it renamed or deleted",
		"chmod 1777 out": "out/.gemmbatch belongs to user 0: have it renamed or deleted",
		`chown 4001 out out/.gemmbatch; umask 77; : >"out/.gemmbatch/$(basename out/.gemmbatch/*/records/*.record .record).lock"`: "if no run of theirs is going, delete",
	} {
		s := newSite(t)
		s.runs(0, "done")
		s.shell(setUp)
		if got := s.as(service, "run", "job.yaml"); got.code == 0 || !strings.Contains(got.stderr, want) {
			t.Errorf("after %q: %+v, want %q", setUp, got, want)
		}
	}
}

func TestBooksAdmitOnlyThoseWhoMayWrite(t *testing.T) {
	s := newSite(t)
	s.needACLs()
	s.shell("mkdir -m 755 out; setfacl -m u:4001:rwx,u:4002:rx out")
	s.runs(0, "done")
	if got, want := s.access("out/.gemmbatch"), "user:4001:rwx\nuser:4002:---\ngroup::---\nmask::rwx\nother::---"; !strings.Contains(got, want) {
		t.Errorf("the books have\n%s", got)
	}
}

func TestAReplacedOutputKeepsItsAccess(t *testing.T) {
	for _, change := range []string{
		"chmod 600 out/y.npy; setfacl -m u:4002:rw out/y.npy",
		"chown 4001:4002 out/y.npy; setfacl -m g:4001:---,m::r out/y.npy",
		"rm -r out/.gemmbatch; setfacl -d -m u:4002:rw out; chmod 640 out/y.npy",
	} {
		s := newSite(t)
		s.needACLs()
		s.runs(0, "done")
		s.shell(change)
		want := s.access("out/y.npy")
		s.runs(0, "done")
		if got := s.access("out/y.npy"); got != want {
			t.Errorf("after %q the output had\n%sand now has\n%s", change, want, got)
		}
	}
}

func TestOnlyAttributesThatDecideAccessAreKept(t *testing.T) {
	s := newSite(t)
	s.runs(0, "done")
	path, kept := filepath.Join(s.dir, "out", "y.npy"), map[string]bool{"security.NTACL": true, "user.checksum": false}
	for name := range kept {
		need.That(t, "acl", unix.Setxattr(path, name, []byte("value"), 0))
	}
	s.runs(0, "done")
	for name, want := range kept {
		if _, err := unix.Getxattr(path, name, nil); (err == nil) != want {
			t.Errorf("%s: %v, want it kept: %v", name, err, want)
		}
	}
}

func TestAnotherGroupDoesNotInheritTheOldGroupsRights(t *testing.T) {
	for change, want := range map[string]string{
		"chmod 664 out/y.npy":                      "group::r--\nother::r--",
		"setfacl -m u:7:rw,g::rw,o::--- out/y.npy": "user:7:rw-\ngroup::---\nmask::rw-\nother::---",
	} {
		s := newSite(t)
		s.needACLs()
		s.shell("mkdir -m 777 out")
		s.runs(colleague, "done")
		s.shell(change)
		s.runs(service, "done")
		if got := s.access("out/y.npy"); !strings.Contains(got, want) {
			t.Errorf("after %q the output has\n%s", change, got)
		}
	}
}

func TestANewOutputIsLikeAnyNewFileInItsFolder(t *testing.T) {
	s := newSite(t)
	s.needACLs()
	s.shell("mkdir out; setfacl -d -m u:4002:rw out")
	for _, change := range []string{"", "setfacl -k out", "setfacl -d -m g:4001:r,o::--- out", "chgrp 4002 out; chmod g+s out"} {
		s.shell(change + "\nrm -f out/*; : >out/plain")
		s.runs(0, "done")
		if got, want := s.access("out/y.npy"), s.access("out/plain"); got != want {
			t.Errorf("after %q the output has\n%sand another new file\n%s", change, got, want)
		}
		if names := strings.Fields(s.shell("ls -A out")); len(names) != 3 {
			t.Errorf("the folder holds %q", names)
		}
	}
}

func TestWritesThroughAnotherUsersMapAreNoticed(t *testing.T) {
	s := newSite(t)
	s.shell("mkdir -m 777 out")
	mapped := mapStart(t, filepath.Join(s.dir, "w.npy"))
	for range 3 {
		mapped[len(mapped)-4]++
		s.runs(service, "done")
	}
	s.runs(service, "fresh")
}

func TestASubmissionThatSlurmHidesStillHoldsItsOutputs(t *testing.T) {
	s := newSite(t)
	s.shell("mkdir -m 777 out")
	path := os.Getenv("PATH")
	standIn(t)
	t.Setenv("PATH", os.Getenv("PATH")+":"+path)
	s.shell(`chmod 777 "${CALLS%/*}" "$CALLS".*`)
	if got := s.as(colleague, "submit", "job.yaml", "--shards=2"); got.code != 0 {
		t.Fatalf("%+v", got)
	}
	s.shell(`chmod 666 "$CALLS".*`)
	t.Setenv("CONFIG", "PrivateData             = accounts,jobs,usage")
	if got := s.as(service, "run", "job.yaml"); got.code != exitBusy || !strings.Contains(got.stderr, "hides the jobs of user 4002") {
		t.Fatalf("beside a hidden submission: %+v", got)
	}
	s.shell(`chmod 666 "$CALLS".*`)
	t.Setenv("CONFIG", "PrivateData             = none")
	s.runs(service, "done")
}
