package cpu

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gemmbatch/gemmbatch/compute/cpu/kernel"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// Peak measures the most operations per second that the chosen kernel's
// multiply-add instruction gives on that many threads, with its operands in
// registers, and inPairs with the adders' help if the kernel takes it. It takes a
// twentieth of a second.
func Peak(dtype matrix.DType, threads int, inPairs bool) (float64, error) {
	const (
		trials    = 5
		trialTime = 10 * time.Millisecond
		rounds    = 10_000
	)
	kernels, err := chooseKernels()
	if err != nil {
		return 0, err
	}
	family := kernels.Families[dtype]
	if family == nil {
		return 0, fmt.Errorf("the %s kernel does not multiply %s", kernels.Name, dtype)
	}
	spin := family.Spin
	if inPairs && family.Pairing != nil {
		spin = family.Pairing.Spin
	}
	perSpin := float64(rounds * kernel.SpinVectors * family.Lanes * family.Summands * 2)
	var best float64
	for range trials {
		var spins atomic.Int64
		var group sync.WaitGroup
		start := time.Now()
		for range max(threads, 1) {
			group.Go(func() {
				for more := true; more; more = time.Since(start) < trialTime {
					spin(rounds)
					spins.Add(1)
				}
			})
		}
		group.Wait()
		best = max(best, float64(spins.Load())*perSpin/time.Since(start).Seconds())
	}
	return best, nil
}
