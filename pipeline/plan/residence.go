package plan

import (
	"cmp"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/compile"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// Which values are worth keeping on a GPU shows only in a whole plan. So a job is planned with
// none there, and then again with those that this plan sends there most often.

// longestUnsaved bounds the seconds that a kill can cost, since there is no checkpoint
// while a value is only on the device.
const longestUnsaved = 5.0

// withResidence is a better plan than p that keeps values on the GPU, and those values, or else p.
func (j job) withResidence(p *Plan, limits Limits) (*Plan, compile.Residence) {
	// Each share is a process of its own, and would have to upload all of them.
	if limits.Device.KernelRate == 0 || limits.Shares > 1 || !p.LeavesRoomToPlan(j.graph, limits) {
		return p, compile.Residence{}
	}
	uses := p.uses()
	// The tiles have what is left, and may need more than the least.
	for _, eighths := range [...]int{7, 4} {
		j.residence = j.choose(p, uses, limits, int(limits.DeviceRoom())/8*eighths)
		if len(j.residence.Inputs)+len(j.residence.Terms) == 0 {
			break
		}
		if other, err := j.plan(limits); err == nil && other.spares(p) && other.sound() {
			return other, j.residence
		}
	}
	return p, compile.Residence{}
}

// spares reports whether p is quicker than another plan, or about as quick with much less to copy.
// The estimates take copies to hide behind arithmetic better than they do.
func (p *Plan) spares(other *Plan) bool {
	return p.Seconds < other.Seconds || p.Seconds < 1.1*other.Seconds && p.BytesUploaded+p.BytesDownloaded < (other.BytesUploaded+other.BytesDownloaded)/4*3
}

// use is what a plan does with a value.
type use struct {
	*program.Value
	// as is the type that it is loaded in.
	as matrix.DType
	// loaded is how many times it is loaded, and sent how many of those lead to the GPU.
	loaded, sent float64
	// stored is set if a program writes it, and needsHost if something reads it that a GPU cannot run.
	stored, needsHost bool
	// first and last are the passes that touch it.
	first, last int
}

// uses lists the values in the order that the passes first touch them.
func (p *Plan) uses() (all []*use) {
	byValue := map[*program.Value]*use{}
	for number, pass := range p.Passes {
		for code, times := range pass.Method.Programs() {
			sent := make([]bool, len(code.Registers))
			for _, in := range slices.Backward(code.Instructions) {
				for _, g := range in.Sources {
					sent[g.ID] = sent[g.ID] || in.Space == program.Device || in.Dst != nil && sent[in.Dst.ID]
				}
				v := in.Access.Value
				if v == nil || v.Place == program.InOutput {
					continue
				}
				if byValue[v] == nil {
					byValue[v] = &use{Value: v, as: v.DType, first: number}
					all = append(all, byValue[v])
				}
				u, times := byValue[v], times
				if u.last = number; pass.Loop.leaves(v) {
					u.last, times = pass.Loop.First+pass.Loop.Count-1, times*float64(pass.Rounds)
				}
				u.note(&in, code, times, sent)
			}
		}
	}
	for _, l := range p.Loops {
		for _, c := range l.Carries {
			for _, v := range [...]*program.Value{c.State, c.Next.Value} {
				if u := byValue[v]; u != nil {
					u.needsHost, u.last = true, max(u.last, l.First+l.Count-1)
				}
			}
		}
	}
	return all
}

func (u *use) note(in *program.Instruction, code *program.Program, times float64, sent []bool) {
	switch {
	case in.Opcode == program.Store:
		u.stored = in.A().Block == 0
	case in.Opcode != program.Load || in.Dst.Block > 0:
		u.needsHost = true
	default:
		u.needsHost = u.needsHost || !code.Uses(program.Device)
		u.as = in.Dst.DType
		if times *= in.Dst.Elements() / float64(u.Rows) / float64(u.Cols); in.Dst.AllCols {
			times *= code.Bands
		}
		if u.loaded += times; sent[in.Dst.ID] {
			u.sent += times
		}
	}
}

// choose picks the values that p would gain most from having in that much room on the GPU.
func (j job) choose(p *Plan, uses []*use, limits Limits, room int) compile.Residence {
	r := compile.Residence{Inputs: map[int]matrix.DType{}, Terms: map[int]bool{}, Room: room}
	taken, unsaved := make([]int, len(p.Passes)), make([]bool, len(p.Passes))
	for _, u := range slices.SortedStableFunc(slices.Values(uses), func(a, b *use) int { return cmp.Compare(b.loaded, a.loaded) }) {
		life, bytes := taken[u.first:u.last+1], u.Rows*u.Cols*u.as.Size()
		if u.Place == program.InInput {
			life = taken
		}
		if u.sent == 0 || slices.Max(life)+bytes > room || u.Place == program.InInput && j.inputs[u.ID].Compressed {
			continue
		}
		alone := u.stored && !u.needsHost && limits.Peers == 0 && p.canLeaveUnsaved(unsaved, u)
		switch {
		case !alone && u.loaded < 1.5:
			continue
		case u.Place == program.InInput:
			r.Inputs[u.ID] = u.as
		default:
			r.Terms[u.ID] = alone
		}
		for i := range life {
			life[i] += bytes + program.Align
		}
	}
	return r
}

// canLeaveUnsaved reports whether checkpoints stay frequent if u is only on the device. If so,
// it marks the passes after which that rules one out.
func (p *Plan) canLeaveUnsaved(unsaved []bool, u *use) bool {
	first, last := u.first, u.last
	for first > 0 && unsaved[first-1] {
		first--
	}
	for unsaved[last] {
		last++
	}
	seconds := 0.0
	for _, pass := range p.Passes[first : last+1] {
		if seconds += pass.Seconds; pass.Loop != nil && first < pass.Loop.First {
			seconds += float64(pass.Rounds-1) * pass.Seconds
		}
	}
	if seconds > longestUnsaved {
		return false
	}
	for i := u.first; i < u.last; i++ {
		unsaved[i] = true
	}
	return true
}

// sound reports whether the values that are only on the device can do without the host. They
// were chosen by another plan's passes.
func (p *Plan) sound() bool {
	unsaved := make([]bool, len(p.Passes))
	return !slices.ContainsFunc(p.uses(), func(u *use) bool {
		return u.Place == program.OnDevice && (u.needsHost || !u.stored || !p.canLeaveUnsaved(unsaved, u))
	})
}
