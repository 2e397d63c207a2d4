package state

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

func (r *rig) wantBusy(text string) {
	r.Helper()
	_, err := Lock(r.Context(), r.Request)
	if r.wantError(err, text); !errors.Is(err, ErrBusy) {
		r.Fatalf("%v is not ErrBusy", err)
	}
}

func TestJobsThatShareAnOutputExcludeEachOther(t *testing.T) {
	r := newRig(t, "x", "sub/y")
	first := r.lock()
	r.neighbour("a", "sub/y").wantBusy(r.path("sub/y") + " is in use")
	r.neighbour("a", "sub/z").lock().Release()
	first.Release()
	r.neighbour("a", "sub/y").lock()
}

func TestLockDiesWithItsHolder(t *testing.T) {
	r := newRig(t, "x")
	die(r.begin())
	r.publish("new text")
	r.wantBooks(kindRecord)
}

func TestReleaseRemovesOnlyTheFoldersThatLockMade(t *testing.T) {
	r := newRig(t, "mine/made/deep/x")
	r.must(os.Mkdir(r.path("mine"), 0o755))
	r.lock().Release()
	if left, err := os.ReadDir(r.path("mine")); err != nil || len(left) > 0 {
		t.Fatalf("left %v, %v", left, err)
	}
}

func TestWaitQueuesUntilReleaseOrCancellation(t *testing.T) {
	r := newRig(t, "x")
	first := r.lock()
	stop := errors.New("stop")
	ctx, cancel := context.WithCancelCause(t.Context())
	r.Wait, r.Waiting = true, func(error) { cancel(stop) }
	if _, err := Lock(ctx, r.Request); !errors.Is(err, stop) {
		t.Fatalf("got %v", err)
	}
	told := 0
	r.Waiting = func(error) { told++; first.Release() }
	if r.lock(); told != 1 {
		t.Fatalf("told %d times", told)
	}
}

func TestRacingClaimsNeverOverlap(t *testing.T) {
	r := newRig(t)
	var inside atomic.Int32
	var racers errgroup.Group
	for i := range 6 {
		names := []string{r.path("new/a"), r.path("new/b")}
		req := Request{Outputs: []string{names[i%2], names[1-i%2]}, Wait: true}
		racers.Go(func() error {
			for range 30 {
				c, err := Lock(t.Context(), req)
				if err != nil {
					return err
				}
				alone := inside.Add(1) == 1 && c.stillLocked() == nil
				inside.Add(-1)
				if c.Release(); !alone {
					return errors.New("two claims at once")
				}
			}
			return nil
		})
	}
	r.must(racers.Wait())
	r.wantBooks()
}

func TestSubmissionHoldsTheOutputsWhileAlive(t *testing.T) {
	r := newRig(t, "x", "sub/y")
	c := r.lock()
	r.must(c.Submit("41,42"))
	workspace, err := c.Workspace()
	r.must(err)
	r.must(os.WriteFile(workspace+"/shard.log", nil, 0o600))
	c.Release()

	other := r.neighbour("sub/y")
	other.Alive = func(_ context.Context, ticket string) (bool, error) { return ticket == "41,42", nil }
	other.wantBusy("submission 41,42")
	other.Alive = func(context.Context, string) (bool, error) { return false, errors.New("no answer") }
	_, err = Lock(t.Context(), other.Request)
	r.wantError(err, "no answer")

	r.Ticket, r.Alive = "41,42", other.Alive
	end(r.begin())
	r.wantBooks(kindSubmitted, kindSubmitted, "log")
	r.publish("new text")
	r.wantBooks(kindRecord)
}

func TestDeadSubmissionHoldsNothing(t *testing.T) {
	r := newRig(t, "x")
	c := r.lock()
	r.must(c.Submit("41"))
	c.Release()
	r.Alive = func(context.Context, string) (bool, error) { return false, nil }
	r.lock().Release()
	r.wantBooks()
}

func TestResolveFollowsLinksAsTheKernelWould(t *testing.T) {
	r := newRig(t)
	r.must(os.MkdirAll(r.path("real/deep"), 0o755))
	for link, target := range map[string]string{"down": "real/deep", "dangling": "down/new", "whole": r.path("real"), "loop": "loop"} {
		r.must(os.Symlink(target, r.path(link)))
	}
	t.Chdir(r.dir)
	for path, want := range map[string]string{
		"down/../x": "real/x", "dangling": "real/deep/new", "whole/absent/x": "real/absent/x", r.path("plain"): "plain",
	} {
		if got, err := Resolve(path); err != nil || got != r.path(want) {
			t.Errorf("%s resolves to %s, %v; want %s", path, got, err, want)
		}
	}
	_, err := Resolve("loop")
	r.wantError(err, "loop: too many levels")
}
