package method

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/pipeline/carry"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/cost"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// Spooling is the carried columns that a pass copies first, and what that takes.
type Spooling struct {
	Spools []program.Spool
	// Spilt is the size of those that are in files, and Heap what a worker takes to fill any.
	Spilt int64
	Heap  int
	Work  cost.Work
}

// PlaceSpools finds room on the shelf for the carried columns whose tickets come in no order.
func (s Setting) PlaceSpools(tables []*program.Table, shelf *program.Shelf) (all Spooling) {
	room, shares := int(s.Budget.Arenas[program.Host]-*shelf)/4, s.Machine.Shares
	for _, t := range tables {
		for _, f := range t.Fields {
			for _, number := range f.Carries {
				if !f.Shuffled || slices.ContainsFunc(all.Spools, func(p program.Spool) bool { return p.Column == number }) {
					continue
				}
				column := t.Graph.Carried[number]
				spool := program.Spool{Column: number, Slot: carry.Slot(column.Rows, column.ValueBytes(), column.Type)}
				if bytes := spool.Slot * column.Rows; bytes <= room {
					spool.Memory, room = shelf.Take(bytes), room-bytes
				} else {
					all.Spilt += int64(bytes)
					all.Work.Add(float64(shares), &cost.Work{cost.Write: float64(bytes), cost.ReadRequest: float64(t.Rows * f.Width / shares)})
				}
				all.Work[cost.Decode] += float64(shares) * float64(column.Bytes)
				all.Spools, all.Heap = append(all.Spools, spool), max(all.Heap, carry.FillBytes+int(column.ReaderBytes))
			}
		}
	}
	return all
}
