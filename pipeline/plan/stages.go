package plan

import (
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// A pass is worth cutting if it is this share of the job, or takes this many seconds.
const (
	leastStageShare   = 0.05
	leastStageSeconds = 30
)

// Stage is a pass that several processes share.
type Stage struct {
	Name   string
	Shards int
	// Cost is that of one shard.
	Cost
	Pass int
	// Units has each shard's units.
	Units []program.Span
}

func (p *Plan) cutStages(shards int) {
	for i, pass := range p.Passes {
		if shards < 2 || pass.Seconds < min(leastStageShare*p.Seconds, leastStageSeconds) {
			continue
		}
		units := pass.share(shards)
		if n := len(units); n > 1 {
			each := Cost{pass.Flops / int64(n), pass.ElementOps / int64(n), pass.BytesRead / int64(n), pass.BytesWritten / int64(n), pass.Seconds / float64(n)}
			p.Stages = append(p.Stages, Stage{Name: pass.Name, Shards: n, Cost: each, Pass: i, Units: units})
		}
	}
}

// share cuts the pass into at most that many ranges of about equal work.
func (p *Pass) share(shards int) (units []program.Span) {
	var ends []int // the units before which the pass can be cut
	var work []float64
	for end, done := range p.Method.Boundaries() {
		ends, work = append(ends, end), append(work, done)
	}
	shards = min(shards, len(ends))
	start, cell := 0, 0
	for shard := 1; shard <= shards; shard, cell = shard+1, cell+1 {
		target := work[len(work)-1] * float64(shard) / float64(shards)
		for cell+1 < len(ends)-(shards-shard) && (work[cell]+work[cell+1])/2 <= target {
			cell++
		}
		units, start = append(units, program.Span{Start: start, Len: ends[cell] - start}), ends[cell]
	}
	return units
}
