package runner

import "testing"

func TestDefaultMemoryIsHalfRoundedDownToAPowerOfTwo(t *testing.T) {
	for available, want := range map[int64]int64{0: 64 << 20, 200 << 20: 64 << 20, 4 << 30: 2 << 30, 4<<30 - 1: 1 << 30, 7 << 30: 2 << 30} {
		if got := defaultMemory(available); got != want {
			t.Errorf("of %d bytes it takes %d, want %d", available, got, want)
		}
	}
}

func TestTheMachineReportsItsMemory(t *testing.T) {
	if available, peak := availableMemory(), peakMemory(); available < 64<<20 || peak < 1<<20 || peak > 1<<32 {
		t.Fatalf("%d bytes are available and the peak is %d", available, peak)
	}
}
