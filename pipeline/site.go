package pipeline

import (
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/pipeline/program"
)

// site is one of a run's devices, with what lasts there from pass to pass.
type site struct {
	compute.Device
	// buffer is the memory that it works in: its own arena, or else the host's.
	buffer compute.Buffer
	team   compute.Stream
	lean   bool
	events []compute.Event
	// clerk looks after the totals of a sweep.
	clerk *worker
}

// openSites takes the plan's memory on each device.
func (r *run) openSites() (err error) {
	for _, device := range append([]compute.Device{r.env.Device}, r.env.Peers...) {
		s := &site{Device: device, buffer: compute.HostBuffer(r.arena), lean: r.plan.Lean}
		if r.sites = append(r.sites, s); r.plan.DeviceBytes > 0 {
			if s.buffer, err = device.Alloc(r.plan.DeviceBytes); err != nil {
				return err
			}
		}
	}
	return nil
}

// newStream makes one of the kind that the plan has room for.
func (s *site) newStream(threads int) (compute.Stream, error) {
	if s.lean {
		return compute.NewLeanStream(s.Device, threads)
	}
	return s.NewStream(threads)
}

// tile is a room, that much further on.
func (s *site) tile(room program.Room, offset int) compute.Tile {
	return compute.Tile{Layout: room.Layout, Buffer: s.buffer, Offset: room.Offset + offset}
}

// hireClerk readies the clerk for a pass.
func (s *site) hireClerk(p *pass) (*worker, error) {
	if s.clerk == nil {
		s.clerk = &worker{site: s}
	}
	s.clerk.pass = p
	return s.clerk, crew{s.clerk}.equip()
}

// takeEvents returns that many events for the use of one pass.
func (s *site) takeEvents(count int) ([]compute.Event, error) {
	for len(s.events) < count {
		event, err := s.NewEvent()
		if err != nil {
			return nil, err
		}
		s.events = append(s.events, event)
	}
	return s.events[:count], nil
}
