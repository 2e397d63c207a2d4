package plan

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// longestUnsaved bounds the seconds that a kill can cost, since there is no
// checkpoint while a value is on the device.
const longestUnsaved = 5.0

// relay leaves a tiled product on the device if only the next one uses it, and there is room.
func (p *planner) relay(passes []*Pass) {
	peak, most := &p.budget.Peak.Arenas[program.Device], p.budget.Arenas[program.Device]
	floor, unsaved := *peak, 0.0
	var previous program.Room // which this pass is reading
	for i := 0; i+1 < len(passes) && p.machine.Shares == 1; i++ {
		pass, next, occupied := passes[i], passes[i+1], previous
		if previous = (program.Room{}); occupied.Empty() {
			unsaved = 0
		}
		unsaved += pass.Seconds
		maker, _ := pass.Method.(*tiles.Tiled)
		user, _ := next.Method.(*tiles.Tiled)
		if maker == nil || user == nil || len(pass.Makes) != 1 || !slices.Contains(next.Frees, pass.Makes[0]) || unsaved+next.Seconds > longestUnsaved {
			continue
		}
		v, shelf := pass.Makes[0], floor
		layout := program.Aligned(v.DType, v.Rows, v.Cols, v.Order, compute.TileAlign)
		if !occupied.Empty() && int(floor)+layout.Span() > occupied.Offset {
			shelf = program.Shelf(occupied.Offset)
			shelf.Take(occupied.Span())
		}
		if room := shelf.Room(layout); shelf <= most && maker.Relay(v, room, user) {
			previous, *peak = room, max(*peak, shelf)
		}
	}
}
