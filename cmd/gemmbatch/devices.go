package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/gemmbatch/gemmbatch/cmd/gemmbatch/internal/cmdline"
	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

func devicesCommand() *cli.Command {
	return &cli.Command{
		Name: "devices", Usage: "list what can compute, and why the rest cannot", ArgsUsage: "[--json]",
		Flags: []cli.Flag{jsonFlag()},
		Description: `Examples:
  gemmbatch devices
  gemmbatch run job.yaml --device cuda:1    # a name from the list`,
		Action: listDevices,
	}
}

// inventory is what devices --json shows.
type inventory struct {
	Devices     []device  `json:"devices"`
	Unavailable []absence `json:"unavailable"`
}

type device struct {
	Name       string   `json:"name"` // as --device spells it
	Backend    string   `json:"backend"`
	Model      string   `json:"model"`
	GPU        bool     `json:"gpu"`
	FreeMemory int64    `json:"free_memory_bytes,omitempty"`
	Types      []string `json:"types"`
}

type absence struct {
	Backend string `json:"backend"`
	Reason  string `json:"reason"`
}

func listDevices(c *cli.Context) error {
	if c.NArg() > 0 {
		return cmdline.Errorf(c, "devices takes no arguments, but was given %q", c.Args().First())
	}
	found := inventory{Devices: []device{}, Unavailable: []absence{}}
	for _, backend := range backends {
		infos, err := backend.Devices()
		if err != nil {
			found.Unavailable = append(found.Unavailable, absence{backend.Name(), err.Error()})
		}
		for _, info := range infos {
			found.Devices = append(found.Devices, newDevice(info))
		}
	}
	if c.Bool("json") {
		return printJSON(c.App.Writer, found)
	}
	found.print(c.App.Writer)
	return nil
}

func newDevice(info compute.Info) device {
	d := device{Name: runner.DeviceName(info), Backend: info.Backend, Model: info.Model, GPU: info.GPU, FreeMemory: info.Memory}
	for _, dtype := range slices.Sorted(maps.Keys(info.Rates)) {
		d.Types = append(d.Types, dtype.String())
	}
	return d
}

func (v inventory) print(w io.Writer) {
	fmt.Fprintln(w, "Available")
	for _, d := range v.Devices {
		text := d.Model + "\nmultiplies " + strings.Join(d.Types, ", ")
		if d.FreeMemory > 0 {
			text += "; " + sizeText(d.FreeMemory) + " free"
		}
		if !d.GPU && d.Backend != "cpu" {
			text += "\nnot a GPU, so --device auto never takes it"
		}
		printField(w, d.Name, text)
	}
	if len(v.Unavailable) > 0 {
		fmt.Fprintln(w, "Not available")
	}
	for _, a := range v.Unavailable {
		printField(w, a.Backend, a.Reason)
	}
}
