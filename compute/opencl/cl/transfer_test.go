package cl

import (
	"maps"
	"testing"
)

// moves notes which byte of the host each byte of the buffer is paired with,
// counting from the end of the host's memory.
func moves(t *testing.T, pairs map[int]int, part Transfer) {
	for line := range part.Lines {
		for i := range part.LineBytes {
			at := part.Offset + line*part.BufferPitch + i
			if _, twice := pairs[at]; twice {
				t.Fatalf("%+v copies byte %d again", part, at)
			}
			pairs[at] = cap(part.Host) - line*part.HostPitch - i
		}
	}
}

func withinStrictBounds(t Transfer) bool {
	return t.isFlat() || t.Offset%t.BufferPitch+t.LineBytes <= t.BufferPitch &&
		t.Offset+t.Lines*t.BufferPitch <= t.BufferBytes && t.Lines*t.HostPitch <= cap(t.Host)
}

func TestPartsAreWithinStrictBoundsAndMakeTheWhole(t *testing.T) {
	for i := range 4 * 3 * 3 * 3 * 12 * 8 * 8 {
		digit := func(base int) (d int) {
			d, i = i%base, i/base
			return d
		}
		whole := Transfer{Lines: 1 + digit(4), LineBytes: 1 + digit(3)}
		whole.BufferPitch, whole.HostPitch, whole.Offset = whole.LineBytes+digit(3), whole.LineBytes+digit(3), digit(12)
		whole.BufferBytes = whole.Offset + (whole.Lines-1)*whole.BufferPitch + whole.LineBytes + digit(8)
		span := (whole.Lines-1)*whole.HostPitch + whole.LineBytes
		whole.Host = make([]byte, span, span+digit(8))

		got, want, count := map[int]int{}, map[int]int{}, 0
		moves(t, want, whole)
		for part := range whole.parts {
			if count++; part.Lines == 0 || part.LineBytes == 0 || !withinStrictBounds(part) {
				t.Fatalf("%+v has the part %+v", whole, part)
			}
			moves(t, got, part)
		}
		if !maps.Equal(got, want) || withinStrictBounds(whole) && count > 1 {
			t.Fatalf("the %d parts of %+v copy %v, want %v", count, whole, got, want)
		}
	}
}
