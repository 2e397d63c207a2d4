package plan

import (
	"math"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// multiplySeconds allows for each step packing its factors and going over its tile.
func (s *tiler) multiplySeconds(allSteps float64) float64 {
	rows, cols, depth := float64(s.C.Rows), float64(s.C.Cols), float64(s.Depth)
	edge, thin := 20*float64(s.threads), 24.0
	if s.Device.Shared {
		depth = min(depth, compute.MaxBlock/2) // the kernels go no deeper at a time
	} else {
		edge, thin = 200, 200
	}
	return s.flops()/s.deviceRate*(1+edge/rows+edge/cols+thin/depth) + allSteps*2*wakeSeconds
}

// seconds estimates the product as it is cut.
func (s *tiler) seconds(n need) float64 {
	down, across, steps := s.grid()
	allSteps, crew := float64(s.tiles())*float64(steps), float64(min(s.Crew, s.threads))

	leftLoads, rightLoads := s.loads()
	if s.Shards > 1 {
		// What stays in the slots is still loaded by every shard that needs it.
		leftLoads, rightLoads = max(leftLoads, float64(min(s.Shards, across))), max(rightLoads, min(float64(down), float64(s.Shards)/float64(across)))
	}
	leftBytes, rightBytes := leftLoads*s.Left.Program.External.bytes(), rightLoads*s.Right.Program.External.bytes()
	load := leftLoads*s.left.seconds(down, steps, crew) + rightLoads*s.right.seconds(across, steps, crew)
	load += (leftBytes + rightBytes) / memoryRate / crew / 2
	tileBytes := s.Epilogue.External.bytes()
	store := s.out.seconds(down, across, crew) + tileBytes/memoryRate/crew/2
	if s.Sums.DType != 0 {
		store += 2 * float64(s.runs()) * tileBytes / memoryRate / crew
	}

	var multiply float64
	var tooLong bool
	if s.Screening != nil {
		multiply, store = s.screeningSeconds(leftLoads), 0
		tooLong = multiply/allSteps > longestSearch
	} else {
		multiply = s.multiplySeconds(allSteps)
		tooLong = multiply/allSteps > longestStep && s.Depth > 64
	}
	if tooLong {
		return math.Inf(1)
	}

	seconds := multiply + load + store
	if !s.Device.Shared {
		load += (leftBytes + rightBytes) / s.Device.LinkRate
		store += float64(s.runs()) * s.Epilogue.External.elements() * float64(s.C.DType.Size()) / s.Device.LinkRate
		seconds = max(multiply, load, store) + (multiply+load+store)/16 + load/allSteps + store/float64(s.tiles())
	}
	// What the last band writes reaches the disk after all else is done.
	late := s.out.stored / writeRate / 2
	if !s.lateWrites {
		late /= float64(across)
	} else if across == 1 {
		late /= float64(down)
	}
	if s.C.Slots == 1 && s.Sums.DType == 0 {
		late = s.out.stored / writeRate
	}
	cells := s.tiles()
	if len(s.totals) > 0 {
		cells = across
	}
	seconds *= float64(round.DivUp(cells, s.Shards)*s.Shards) / float64(cells)
	return seconds + late + 4*wakeSeconds + s.touch(n.arena)
}
