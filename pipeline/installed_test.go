package pipeline_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cuda"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/opencl"
)

var installed = flag.Bool("installed", false, "run the random jobs on this machine's own devices")

// single is a back end that has just one of another's devices.
type single struct {
	compute.Backend
	info compute.Info
}

func (s single) Devices() ([]compute.Info, error) { return []compute.Info{s.info}, nil }
func (s single) Open(int) (compute.Device, error) { return s.Backend.Open(s.info.Index) }

func TestRandomJobsOnInstalledDevices(t *testing.T) {
	if !*installed {
		t.Skip("the GPU check runs this")
	}
	for _, backend := range []compute.Backend{cuda.Backend{}, opencl.Backend{}} {
		t.Run(backend.Name(), func(t *testing.T) {
			infos, _ := backend.Devices() // the check has said why there are none
			for _, info := range infos {
				verdict := "passes the random jobs"
				if info.Rates[matrix.Float32] == 0 || info.Rates[matrix.Float64] == 0 {
					verdict = "lacks a type that the random jobs need"
				} else if !t.Run(fmt.Sprint(info.Index), func(t *testing.T) { mustRunRandomJobs(t, 40, single{backend, info}, 0) }) {
					verdict = "FAILS the random jobs"
				}
				fmt.Printf("%s:%d %s: %s\n", info.Backend, info.Index, info.Model, verdict)
			}
		})
	}
}
