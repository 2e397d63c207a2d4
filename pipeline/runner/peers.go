package runner

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"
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
	names := []string{DeviceName(p.Info)}
	for _, index := range indices(p.Budget.Peers) {
		names = append(names, strconv.Itoa(index))
	}
	return strings.Join(names, ",")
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
		err = t.openPeers(named.Backend, indices(named.Peers))
	}
	for _, peer := range t.peers {
		info = weakest(info, peer.Info())
	}
	return info, err
}

// weakest is the first device, with only what the other has too. They do equal parts of a pass.
func weakest(first, other compute.Info) compute.Info {
	first.Memory, first.MaxAlloc = min(first.Memory, other.Memory), min(first.MaxAlloc, other.MaxAlloc)
	first.LinkRate, first.KernelRate = min(first.LinkRate, other.LinkRate), min(first.KernelRate, other.KernelRate)
	first.Rates = maps.Clone(first.Rates)
	for t, rate := range first.Rates {
		first.Rates[t] = min(rate, other.Rates[t])
	}
	return first
}

// strongest names the devices that are quickest together: all but those that would hold the others back.
func strongest(named jobs.Device, usable []compute.Info) jobs.Device {
	if slices.ContainsFunc(usable, func(info compute.Info) bool { return info.GPU }) {
		usable = slices.DeleteFunc(usable, func(info compute.Info) bool { return !info.GPU })
	}
	var best []compute.Info
	most := 0.0
	for _, slowest := range usable {
		rate := slowest.Rates[matrix.Float32]
		team := slices.DeleteFunc(slices.Clone(usable), func(info compute.Info) bool { return info.Rates[matrix.Float32] < rate })
		if together := rate * float64(len(team)); together > most {
			best, most = team, together
		}
	}
	for _, info := range best {
		if named.Indexed {
			named.Peers |= 1 << info.Index
		} else {
			named.Index, named.Indexed = info.Index, true
		}
	}
	return named
}

// openPeers starts the back end's devices with those indices, all at once.
func (t *Task) openPeers(backend string, indices []int) error {
	t.closePeers()
	peers, failures := make([]compute.Device, len(indices)), make([]error, len(indices))
	var opening sync.WaitGroup
	for i, index := range indices {
		opening.Go(func() { peers[i], failures[i] = t.runner.openDevice(backend, index) })
	}
	opening.Wait()
	t.peers = slices.DeleteFunc(peers, func(peer compute.Device) bool { return peer == nil })
	err := cmp.Or(failures...)
	if err != nil {
		t.closePeers()
	}
	return err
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
		t.runner.putAway(peer)
	}
	t.peers = nil
}
