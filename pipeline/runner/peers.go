package runner

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

// indices lists the bits of a set of peers.
func indices(set uint64) (all []int) {
	for ; set != 0; set &= set - 1 {
		all = append(all, bits.TrailingZeros64(set))
	}
	return all
}

// DeviceName is the plan's devices as the device option spells them.
func (p *Planned) DeviceName() string {
	name := DeviceName(p.Info)
	for _, index := range indices(p.Budget.Peers) {
		name += fmt.Sprint(",", index)
	}
	return name
}

// allows reports whether the device option may mean the budget's devices.
func allows(named jobs.Device, b state.Budget) bool {
	return named.Backend == autoDevice && b.Peers == 0 ||
		named.Backend == b.Backend && (named.All || named.Peers == b.Peers && (!named.Indexed || named.Index == b.Index))
}

// openDevices opens all that the option names, and describes what each of them has.
func (p planner) openDevices(named jobs.Device) (compute.Info, error) {
	t := p.task
	if named.Backend != autoDevice && named.Backend != cpuDevice {
		defer p.opened.survey.warm()()
	}
	if backend := t.runner.backend(named.Backend); named.All && backend != nil {
		usable, _ := backend.Devices() // opening one says why there are none
		named = strongest(named, usable)
	}
	info, err := t.openNamed(named)
	if err == nil && named.Peers != t.peerSet() {
		err = t.openPeers(info, indices(named.Peers))
	}
	for _, peer := range t.peers {
		info.Memory, info.MaxAlloc = min(info.Memory, peer.Info().Memory), min(info.MaxAlloc, peer.Info().MaxAlloc)
	}
	return info, err
}

// strongest names the devices of the model that is fastest, all of them together.
func strongest(named jobs.Device, usable []compute.Info) jobs.Device {
	if slices.ContainsFunc(usable, func(info compute.Info) bool { return info.GPU }) {
		usable = slices.DeleteFunc(usable, func(info compute.Info) bool { return !info.GPU })
	}
	rates, best := map[string]float64{}, ""
	for _, info := range usable {
		if rates[info.Model] += info.Rates[matrix.Float32]; rates[info.Model] > rates[best] {
			best = info.Model
		}
	}
	for _, info := range usable {
		switch {
		case info.Model != best:
		case !named.Indexed:
			named.Index, named.Indexed = info.Index, true
		default:
			named.Peers |= 1 << info.Index
		}
	}
	return named
}

// openPeers starts the devices with those indices, all at once. They must be like the first:
// which of them does a unit depends on timing, and the result must not.
func (t *Task) openPeers(first compute.Info, indices []int) error {
	t.closePeers()
	peers, failures := make([]compute.Device, len(indices)), make([]error, len(indices))
	var opening sync.WaitGroup
	for i, index := range indices {
		opening.Go(func() {
			peer, err := t.runner.backend(first.Backend).Open(index)
			if err == nil {
				if peers[i] = peer; peer.Info().Model != first.Model {
					err = fmt.Errorf("its model is %s and that of %s is %s, but devices that share a job must be alike", peer.Info().Model, DeviceName(first), first.Model)
				}
			}
			if err != nil {
				failures[i] = &deviceError{DeviceName(compute.Info{Backend: first.Backend, Index: index}), err}
			}
		})
	}
	opening.Wait()
	t.peers = slices.DeleteFunc(peers, func(peer compute.Device) bool { return peer == nil })
	if err := cmp.Or(failures...); err != nil {
		t.closePeers()
		return err
	}
	return nil
}

// peerSet has a bit for the index of each peer that is open.
func (t *Task) peerSet() (set uint64) {
	for _, peer := range t.peers {
		set |= 1 << peer.Info().Index
	}
	return set
}

// closePeers comes before closing the first device, whose pinned memory they use.
func (t *Task) closePeers() {
	for _, peer := range t.peers {
		peer.Close()
	}
	t.peers = nil
}
