package runner

import (
	"errors"
	"fmt"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/verify"
	"github.com/gemmbatch/gemmbatch/jobs"
)

const (
	autoDevice = "auto"
	cpuDevice  = "cpu"
	// gpuStartSeconds is allowed for loading a GPU's driver and libraries.
	gpuStartSeconds = 1.0
)

// Scout is a Backend that can rule out a GPU without loading its runtime, which
// takes time and memory that a job on the processor should not pay.
type Scout interface {
	MayHaveGPU() bool
}

// DeviceName is the device as the device option spells it.
func DeviceName(info compute.Info) string {
	if info.Backend == cpuDevice {
		return cpuDevice
	}
	return fmt.Sprintf("%s:%d", info.Backend, info.Index)
}

// deviceError says why a device cannot be opened.
type deviceError struct {
	name string
	err  error
}

func (e *deviceError) Error() string {
	return fmt.Sprintf("cannot use the device %s: %v", e.name, e.err)
}
func (e *deviceError) Unwrap() error { return e.err }

func (r *Runner) backend(name string) compute.Backend {
	for _, backend := range r.Backends {
		if backend.Name() == name {
			return backend
		}
	}
	return nil
}

// open makes a device the task's own. Starting a GPU is slow, so the one that is
// planned for stays open for the run.
func (t *Task) open(kind string, index int) (compute.Info, error) {
	if t.device != nil {
		if info := t.device.Info(); info.Backend == kind && info.Index == index {
			return info, nil
		}
		t.closeDevice()
	}
	device, err := t.runner.openDevice(kind, index)
	if err != nil {
		return compute.Info{}, err
	}
	t.device = device
	return device.Info(), nil
}

func (r *Runner) openDevice(kind string, index int) (compute.Device, error) {
	if kept := r.takeKept(kind, index); kept != nil {
		return kept, nil
	}
	name, backend := DeviceName(compute.Info{Backend: kind, Index: index}), r.backend(kind)
	if backend == nil {
		return nil, &deviceError{name, errors.New("this program has no such back end")}
	}
	device, err := backend.Open(index)
	if err != nil {
		return nil, &deviceError{name, err}
	}
	return device, nil
}

// openHost opens the processor beside the task's device. That takes no time and no memory.
func (t *Task) openHost() (compute.Device, error) {
	host, err := t.runner.openDevice(cpuDevice, 0)
	if err == nil && t.runner.Verify {
		host = verify.Wrap(host)
	}
	return host, err
}

// closeDevice has no error to give: every result has been waited for.
func (t *Task) closeDevice() {
	if t.closePeers(); t.device != nil {
		t.runner.putAway(t.device)
		t.device = nil
	}
}

// openNamed opens the first device that the option names. That is the processor for auto,
// and without an index the back end's first device that accepts work.
func (t *Task) openNamed(named jobs.Device) (compute.Info, error) {
	if named.Backend == autoDevice {
		return t.open(cpuDevice, 0)
	}
	info, err := t.open(named.Backend, named.Index)
	if err == nil || named.Indexed {
		return info, err
	}
	if backend := t.runner.backend(named.Backend); backend != nil {
		if usable, _ := backend.Devices(); len(usable) > 0 && usable[0].Index > 0 {
			return t.open(named.Backend, usable[0].Index)
		}
	}
	return info, &deviceError{named.Backend, errors.Unwrap(err)}
}

// fasterGPU looks for a GPU that would finish before the processor, start-up
// included. Back ends are ways to the same GPUs, so the first that has one wins.
func (p planner) fasterGPU(cpu *Planned) (*Planned, bool) {
	// A GPU saves only the time spent computing.
	if cpu.Plan.ComputeSeconds <= gpuStartSeconds {
		return nil, false
	}
	defer p.opened.survey.warm()()
	for _, backend := range p.task.runner.Backends {
		if scout, ok := backend.(Scout); ok && !scout.MayHaveGPU() {
			continue
		}
		best, ok := p.bestGPU(backend, cpu)
		if !ok {
			continue
		}
		// Its libraries take some of the memory that was free.
		info, err := p.task.open(best.Info.Backend, best.Info.Index)
		if err == nil {
			best, err = p.planOn(info, cpu.Budget)
		}
		if err == nil {
			return best, true
		}
		p.task.log.Info("passing over a GPU", "reason", err)
	}
	return nil, false
}

func (p planner) bestGPU(backend compute.Backend, cpu *Planned) (best *Planned, ok bool) {
	toBeat := cpu.Plan.Seconds - gpuStartSeconds
	infos, _ := backend.Devices() // most machines lack most back ends
	for _, info := range infos {
		if !info.GPU {
			continue
		}
		if s, err := p.planOn(info, cpu.Budget); err != nil {
			p.task.log.Info("passing over a GPU", "device", DeviceName(info), "reason", err)
		} else if s.Plan.Seconds < toBeat {
			best, toBeat, ok = s, s.Plan.Seconds, true
		}
	}
	return best, ok
}
