package gemm

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
)

func TestReservesNoMoreThanItDeclares(t *testing.T) {
	for threads, limit := range map[int]int{1: ThreadBytes, 2: TeamBytes + 2*ThreadBytes, 9: TeamBytes + 9*ThreadBytes} {
		reserved := 0
		engine, err := New(kernel.Available()[0], threads, func(bytes int, _ bool) ([]byte, error) {
			reserved += bytes
			return make([]byte, bytes), nil
		})
		if err != nil {
			t.Fatal(err)
		}
		engine.Close()
		if reserved > limit {
			t.Errorf("%d threads reserve %d bytes, more than %d", threads, reserved, limit)
		}
	}
}

func TestReportsLackOfMemory(t *testing.T) {
	lack := errors.New("no memory")
	if _, err := New(kernel.Available()[0], 2, func(int, bool) ([]byte, error) { return nil, lack }); !errors.Is(err, lack) {
		t.Errorf("got %v, want %v", err, lack)
	}
}

func TestLeanEnginesHaveRoomForEveryBlocking(t *testing.T) {
	for _, set := range kernel.Available() {
		for dtype, k := range inSmallBlocks(set).Families {
			random := rand.New(rand.NewPCG(1, 9))
			side := func() int { return 1 + random.IntN(8<<random.IntN(13)) }
			for range 20000 {
				p, summands := product{Family: k, c: grid{rows: side(), cols: side()}}, side()
				if random.IntN(3) == 0 {
					p.triangle, p.c.cols = compute.Lower, p.c.rows
				}
				for f, rows := range map[*factor]int{&p.a: p.c.rows, &p.b: p.c.cols} {
					if f.grid = (grid{nil, rows, summands, p.size(), rows * p.size()}); rows%2 == summands%2 {
						f.rowStep, f.colStep = summands*p.size(), p.size()
					}
				}
				blockings := []blocking{newBlocking(&p, 1, leanBytes)}
				if p.suitsPairs() {
					blockings = append(blockings, newPairedBlocking(&p, 1, leanBytes))
				}
				for _, b := range blockings {
					if b.aBytes+b.bBytes+b.biasBytes > leanBytes || b.aFrom == fromB && b.cols < p.c.cols {
						t.Fatalf("%s, %s: %d×%d×%d does not fit in blocks of %d×%d×%d", set.Name, dtype, p.c.rows, p.c.cols, summands, b.rows, b.cols, b.depth)
					}
				}
			}
		}
	}
}
