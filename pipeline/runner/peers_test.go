package runner

import (
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/jobs"
)

func TestAllLeavesOutWhatWouldHoldTheOthersBack(t *testing.T) {
	const processor = -100
	for _, c := range []struct {
		rates []float64
		first int
		peers uint64
	}{
		{[]float64{5, 5, 5}, 0, 0b110}, {[]float64{1, 9, 9}, 1, 0b100}, {[]float64{7, 9, 9}, 0, 0b110}, {[]float64{2, 9, 2}, 1, 0},
		{[]float64{1, processor}, 0, 0}, {[]float64{processor, processor}, 0, 0b10},
	} {
		var usable []compute.Info
		for i, rate := range c.rates {
			usable = append(usable, compute.Info{Index: i, GPU: rate != processor, Rates: map[matrix.DType]float64{matrix.Float32: max(rate, -rate)}})
		}
		if got := strongest(jobs.Device{}, usable); got.Index != c.first || got.Peers != c.peers {
			t.Errorf("of %v it takes %d and the set %b", c.rates, got.Index, got.Peers)
		}
	}
}
