package plan

import (
	"fmt"

	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// A pass is worth cutting if it is this part of the job, or takes this many seconds.
const (
	leastStagePart    = 0.05
	leastStageSeconds = 30
	// mostStages is where rounds stop being cut, since each stage is two jobs in a cluster's queue.
	mostStages = 250
)

// Stage is a visit that several processes share.
type Stage struct {
	Name   string
	Shares int
	// Cost is that of one share.
	Cost
	Visit int
	// Units has each share's units.
	Units []program.Span
}

func (p *Plan) cutStages(shares int) {
	for i := 0; i < p.Visits() && shares > 1; i++ {
		pass := p.Visit(i)
		if pass.Seconds < min(leastStagePart*p.Seconds, leastStageSeconds) || pass.Loop != nil && len(p.Stages) >= mostStages {
			continue
		}
		name := pass.Name
		if pass.Loop != nil {
			name += fmt.Sprintf(" (round %d)", pass.Round+1)
		}
		units := pass.divide(shares)
		if n := len(units); n > 1 {
			each := Cost{
				Flops: pass.Flops / int64(n), BytesRead: pass.BytesRead / int64(n), BytesWritten: pass.BytesWritten / int64(n),
				ElementOps: pass.ElementOps / int64(n), Seconds: pass.Seconds / float64(n),
			}
			p.Stages = append(p.Stages, Stage{Name: name, Shares: n, Cost: each, Visit: i, Units: units})
		}
	}
}

// divide cuts the pass into at most that many ranges of about equal work.
func (p *Pass) divide(shares int) (units []program.Span) {
	var ends []int // the units before which the pass can be cut
	var work []float64
	for end, done := range p.Method.Boundaries() {
		ends, work = append(ends, end), append(work, done)
	}
	shares = min(shares, len(ends))
	start, cell := 0, 0
	for share := 1; share <= shares; share, cell = share+1, cell+1 {
		target := work[len(work)-1] * float64(share) / float64(shares)
		for cell+1 < len(ends)-(shares-share) && (work[cell]+work[cell+1])/2 <= target {
			cell++
		}
		units, start = append(units, program.Span{Start: start, Len: ends[cell] - start}), ends[cell]
	}
	return units
}
