package pipeline

import (
	"slices"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

func TestChangesCoverOnlyWhatIsSettled(t *testing.T) {
	rows := func(start, length int) matrix.Rect { return matrix.Rect{Row: start, Rows: length, Cols: 8} }
	corner := matrix.Rect{Row: 50, Rows: 10, Cols: 3}
	var h inMemory
	for _, r := range []matrix.Rect{rows(0, 10), rows(40, 10), rows(20, 10), rows(10, 10), corner} {
		h.Settle(r)
	}
	if got, want := h.takeChanges(), []matrix.Rect{rows(40, 10), rows(0, 30), corner}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if again := h.takeChanges(); len(again) > 0 {
		t.Errorf("%v is reported twice", again)
	}
}
