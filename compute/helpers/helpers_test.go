package helpers_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/helpers"
)

type job func(seat int)

func (j job) Work(seat int) { j(seat) }

func TestEverySeatIsWoken(t *testing.T) {
	pool := helpers.Start(128)
	defer pool.Close()
	for _, threads := range []int{2, 128, 5, 6, 64, 16} {
		var waiting sync.WaitGroup
		waiting.Add(threads)
		came := make([]bool, 128)
		pool.Run(job(func(seat int) {
			if !came[seat] {
				came[seat] = true
				waiting.Done()
			}
			waiting.Wait()
		}), threads)
		if slices.Contains(came[:threads], false) || slices.Contains(came[threads:], true) {
			t.Errorf("of %d threads, these came: %v", threads, came)
		}
	}
}

func TestRunReturnsOnlyWhenAllWorkIsDone(t *testing.T) {
	pool := helpers.Start(16)
	defer pool.Close()
	sums := make([]int, 500)
	for round := range 1000 {
		var next atomic.Int64
		pool.Run(job(func(int) {
			for i := int(next.Add(1)) - 1; i < len(sums); i = int(next.Add(1)) - 1 {
				sums[i]++
			}
		}), 1+round%16)
		if low, high := slices.Min(sums), slices.Max(sums); low != round+1 || high != low {
			t.Fatalf("after %d rounds the sums are from %d to %d", round+1, low, high)
		}
	}
}

func TestFollowersKeepTheirOrder(t *testing.T) {
	const threads, steps = 16, 50
	progress, orders := make([]helpers.Progress, threads), make([][]int, steps)
	var all sync.WaitGroup
	for seat := threads - 1; seat >= 0; seat-- {
		all.Go(func() {
			for step := range steps {
				if seat > 0 && progress[seat-1].Await(t.Context(), step+1) != nil {
					return
				}
				orders[step] = append(orders[step], seat)
				progress[seat].Advance()
			}
		})
	}
	all.Wait()
	for step, order := range orders {
		if len(order) != threads || !slices.IsSorted(order) {
			t.Errorf("step %d was made in the order %v", step, order)
		}
	}
	ended, end := context.WithCancel(t.Context())
	end()
	if err := progress[0].Await(ended, steps+1); !errors.Is(err, context.Canceled) {
		t.Errorf("waiting for a step that never comes gave %v", err)
	}
}
