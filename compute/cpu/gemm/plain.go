package gemm

import "github.com/gemmbatch/gemmbatch/compute/round"

// multiply does all of p with the plain kernels.
func (j *blocked) multiply(p *product, threads int) {
	j.begin(p, threads, newBlocking(p, threads, len(j.space.large)), plain{j})
	for j.summand = 0; j.summand < p.summands(); j.summand += j.depth {
		for j.col = 0; j.col < p.c.cols; j.col += j.cols {
			j.beginB()
			if j.bFrom == fromWorkspace || p.ofBytes() {
				j.run(preparingB)
			}
			j.run(multiplying)
		}
	}
}

// plain is the packing of the plain kernels, which take any data.
type plain struct{ *blocked }

func (j plain) steps(summands int) int { return round.DivUp(summands, j.p.Summands) }

func (j plain) prepacked(f *factor, row int) panels {
	p := f.packed
	p.data = p.at(row, j.summand)
	return p
}

func (j plain) packA(seat int, dst panels, src grid) {
	if j.team.workers[seat].pack(j.p.Family, dst, src); j.p.ofBytes() {
		flipSigns(j.room[seat*j.aBytes:][:dst.bytes(src.rows)])
	}
}

func (j plain) packB(seat int, dst panels, src grid) { j.team.workers[seat].pack(j.p.Family, dst, src) }

func (plain) accepts(int) bool { return true }
