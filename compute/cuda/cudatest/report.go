package cudatest

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Kind is a kind of operation, or a set of kinds.
type Kind uint

// The kinds of operation.
const (
	Upload Kind = 1 << iota
	Download
	Compute
)

// Operation is a copy, a product or a kernel that was queued.
type Operation struct {
	Function    string
	Kind        Kind
	GPU, Stream int
	Amount      int64 // bytes copied, or arithmetic operations of a product
	// Beside has the kinds of earlier operations that were in flight together
	// with this one: unfinished when it was queued, and not waited for.
	Beside Kind
}

// Report is what a simulator has seen so far, in all processes.
type Report struct {
	Calls      map[string]int
	Operations []Operation // in the order they were queued
	Faults     []string
	// Unreleased counts what has not been released: "context", "device", "pinned",
	// "stream", "event", "handle" and "module".
	Unreleased map[string]int

	// PeakDeviceBytes is that of the fullest GPU.
	PeakDeviceBytes, PeakPinnedBytes int64
}

// Report reads the simulator's log.
func (s *Simulator) Report() Report {
	s.t.Helper()
	log, err := os.ReadFile(filepath.Join(s.dir, "log"))
	s.must(err)
	r := Report{Calls: map[string]int{}, Unreleased: map[string]int{}}
	var pinned int64
	onDevice := map[int]int64{}
	for line := range strings.Lines(string(log)) {
		switch verb, rest, _ := strings.Cut(strings.TrimSpace(line), " "); verb {
		case "call":
			r.Calls[rest]++
		case "fault":
			r.Faults = append(r.Faults, rest)
		case "op":
			var op Operation
			_, err = fmt.Sscan(rest, &op.Function, &op.Kind, &op.Stream, &op.Amount, &op.Beside, &op.GPU)
			r.Operations = append(r.Operations, op)
		case "hold", "drop":
			var resource string
			var size int64
			var gpu int
			_, err = fmt.Sscan(rest, &resource, &size, &gpu)
			sign := 1
			if verb == "drop" {
				sign = -1
			}
			r.Unreleased[resource] += sign
			if resource == "pinned" {
				pinned += int64(sign) * size
			} else {
				onDevice[gpu] += int64(sign) * size
			}
			r.PeakDeviceBytes, r.PeakPinnedBytes = max(r.PeakDeviceBytes, onDevice[gpu]), max(r.PeakPinnedBytes, pinned)
		}
		s.must(err)
	}
	maps.DeleteFunc(r.Unreleased, func(_ string, count int) bool { return count == 0 })
	return r
}

// Err lists the distinct faults and whatever is still held. It is nil after a
// correct program has closed its device.
func (r Report) Err() error {
	var errs []error
	for _, fault := range slices.Compact(slices.Sorted(slices.Values(r.Faults))) {
		errs = append(errs, errors.New(fault))
	}
	if len(r.Unreleased) > 0 {
		errs = append(errs, fmt.Errorf("leaked %v", r.Unreleased))
	}
	return errors.Join(errs...)
}

// Together counts the operations of one of two kinds that were queued while one
// of the other was in flight.
func (r Report) Together(a, b Kind) int {
	count := 0
	for _, op := range r.Operations {
		if op.Kind&a != 0 && op.Beside&b != 0 || op.Kind&b != 0 && op.Beside&a != 0 {
			count++
		}
	}
	return count
}

// Total adds up the Amount of the operations of a kind.
func (r Report) Total(kind Kind) int64 {
	var total int64
	for _, op := range r.Operations {
		if op.Kind&kind != 0 {
			total += op.Amount
		}
	}
	return total
}
