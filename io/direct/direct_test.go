package direct

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"
)

// disk counts what is written to it, and fails with err.
type disk struct {
	*os.File
	written atomic.Int64
	strict  bool
	err     error
}

func (d *disk) WriteAt(p []byte, offset int64) (int, error) {
	if d.strict && (offset%align != 0 || len(p)%align != 0 || uintptr(unsafe.Pointer(&p[0]))%align != 0) {
		panic("unaligned write")
	}
	if d.err != nil {
		return 0, d.err
	}
	d.written.Add(int64(len(p)))
	return d.File.WriteAt(p, offset)
}

func newDisks(t *testing.T) (cached, uncached *disk) {
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	cached, uncached = &disk{File: file}, &disk{File: file, strict: true}
	if second, err := Reopen(file); err == nil {
		t.Cleanup(func() { second.Close() })
		uncached.File = second
	}
	return cached, uncached
}

// writeAll has three goroutines write units of data in turn, each in pieces, and returns what the file then holds.
func writeAll(t *testing.T, cached, uncached *disk, data []byte, unit, piece int) ([]byte, error) {
	const goroutines = 3
	w, err := NewWriter(cached, uncached, SizeFor(goroutines, int64(unit)*3))
	if err != nil {
		t.Fatal(err)
	}
	var group sync.WaitGroup
	for first := range goroutines {
		group.Go(func() {
			for start := first * unit; start < len(data); start += goroutines * unit {
				for at, end := start, min(start+unit, len(data)); at < end; at += piece {
					_, _ = w.WriteAt(data[at:min(at+piece, end)], int64(at))
				}
				if start/unit%7 == 3 {
					_ = w.Flush()
				}
			}
		})
	}
	group.Wait()
	failure := w.Close()
	got, err := os.ReadFile(cached.Name())
	if err != nil {
		t.Fatal(err)
	}
	return got, failure
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestEveryByteArrivesAndLongRunsBypassTheCache(t *testing.T) {
	data := noise(9<<20 + 123)
	for _, c := range []struct {
		unit, piece int
		bypass      bool
	}{{3_000_001, 20_003, true}, {700_000, 700_000, true}, {1 << 20, 1 << 19, true}, {9000, 9000, false}, {50_000, 7000, false}} {
		cached, uncached := newDisks(t)
		got, err := writeAll(t, cached, uncached, data, c.unit, c.piece)
		share := float64(uncached.written.Load()) / float64(len(data))
		if err != nil || !bytes.Equal(got, data) || c.bypass && share < 0.7 || cached.written.Load()+uncached.written.Load() != int64(len(data)) {
			t.Errorf("%+v: error %v, equal %v, %.2f bypassed", c, err, bytes.Equal(got, data), share)
		}
	}
}

func TestFailures(t *testing.T) {
	data, full := noise(2<<20), errors.New("full")
	cached, uncached := newDisks(t)
	uncached.err = errors.ErrUnsupported
	if got, err := writeAll(t, cached, uncached, data, 1<<20, 1<<19); err != nil || !bytes.Equal(got, data) {
		t.Errorf("where only the cache takes writes: %v", err)
	}
	cached.err = full
	if _, err := writeAll(t, cached, uncached, data, 1<<20, 1<<19); !errors.Is(err, full) {
		t.Errorf("on a full disk: %v", err)
	}
}

// TestSeams writes long runs that meet inside pages, in any order and some of them twice.
func TestSeams(t *testing.T) {
	const piece = LongExtent + 1234
	for _, c := range []struct{ pieces, mostCached int }{{60, align}, {700, 700 * align}} {
		data, rng := noise(c.pieces*piece), rand.New(rand.NewPCG(1, 2))
		cached, uncached := newDisks(t)
		w, err := NewWriter(cached, uncached, SizeFor(2, 0))
		if err != nil {
			t.Fatal(err)
		}
		order := rng.Perm(c.pieces)
		if c.mostCached > align { // more ends than there is room for
			order = append(order, order[:50]...)
		}
		for _, i := range order {
			_, _ = w.WriteAt(data[i*piece:][:piece], int64(i*piece))
		}
		failure := w.Close()
		got, err := os.ReadFile(cached.Name())
		if err = errors.Join(failure, err); err != nil || !bytes.Equal(got, data) || cached.written.Load() > int64(c.mostCached) {
			t.Errorf("%+v: error %v, equal %v, %d bytes cached", c, err, bytes.Equal(got, data), cached.written.Load())
		}
	}
}
