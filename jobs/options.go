package jobs

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Options say how a job is run. A zero size or count, or an empty folder, asks
// for the default.
type Options struct {
	Device               Device
	Memory, DeviceMemory int64 // bytes
	Threads              int
	Scratch              string // absolute
	HighPrecision        bool
	Reorder              bool
}

// Device names where a job is computed.
type Device struct {
	Backend string // "auto", "cpu", "cuda" or "opencl"
	Index   int
	Indexed bool // whether the index was given
	// Peers has a bit for the index of each further device, and All asks for every one.
	Peers uint64
	All   bool
}

// Option is a setting that a job file, a variable or a flag can give.
type Option struct {
	Name string // the key in a job file
	// Usage describes it, with a placeholder for the value in back quotes.
	Usage string
	// set stores the value; a relative path starts at dir.
	set func(o *Options, text, dir string) error
}

// Flag is the option's name on the command line, without dashes in front.
func (o Option) Flag() string { return strings.ReplaceAll(o.Name, "_", "-") }

// Variable is the option's name in the environment.
func (o Option) Variable() string { return "GEMMBATCH_" + strings.ToUpper(o.Name) }

// AllOptions lists the options.
func AllOptions() []Option {
	return []Option{
		{"device", "compute on `DEVICE`: auto, cpu, cuda or opencl; cuda:N, cuda:N,M and cuda:all pick GPUs (default: auto)", setDevice},
		{"memory", "keep the whole process within `SIZE`, such as 2GiB (default: half of what is available)",
			func(o *Options, text, _ string) error { return setSize(&o.Memory, text) }},
		{"device_memory", "use at most `SIZE` of a GPU's memory (default: most of what is free)",
			func(o *Options, text, _ string) error { return setSize(&o.DeviceMemory, text) }},
		{"threads", "compute on `N` threads (default: one per available processor)", setThreads},
		{"scratch", "keep scratch files in `FOLDER` (default: beside the first output)", setScratch},
		{"precision", "`LEVEL` is standard, or high to compute everything in float64 (default: standard)", setPrecision},
		{"reorder", "`BOOL` is false to keep chains of @ grouped as written (default: true)", setReorder},
	}
}

// options takes each option from its flag, its variable or the file's entry, in
// that order of preference.
func (l *loader) options(inFile fields) (Options, error) {
	options := Options{Device: Device{Backend: "auto"}, Reorder: true}
	for _, o := range AllOptions() {
		var at Position
		name, dir := o.Name, l.job.Dir
		value, err := "", error(nil)
		flag, isFlag := l.overrides.Flags[o.Name]
		switch variable := os.Getenv(o.Variable()); {
		case isFlag:
			name, value = "--"+o.Flag(), flag
			dir, err = l.template.working()
		case variable != "":
			name, value = o.Variable(), variable
			dir, err = l.template.working()
		case inFile[o.Name] != nil:
			at = l.doc.at(inFile[o.Name])
			value, err = l.word(inFile[o.Name], o.Name)
		default:
			continue
		}
		if err != nil {
			return options, err
		}
		if value = strings.TrimSpace(value); value == "" {
			return options, at.Errorf("%s is empty", name)
		}
		if err := o.set(&options, value, dir); err != nil {
			return options, at.Errorf("%s %w, but is %q", name, err, value)
		}
	}
	return options, nil
}

func setDevice(o *Options, text, _ string) error {
	backend, numbers, indexed := strings.Cut(strings.ToLower(text), ":")
	wrong := errors.New("must be auto, cpu, cuda, cuda:N, cuda:N,M or cuda:all, or the same with opencl")
	if gpu := backend == "cuda" || backend == "opencl"; !gpu && (indexed || backend != "auto" && backend != "cpu") {
		return wrong
	}
	if o.Device = (Device{Backend: backend, All: numbers == "all"}); !indexed || o.Device.All {
		return nil
	}
	for number := range strings.SplitSeq(numbers, ",") {
		index, err := strconv.ParseUint(strings.TrimSpace(number), 10, 16)
		switch d := &o.Device; {
		case err != nil:
			return wrong
		case !d.Indexed:
			d.Index, d.Indexed = int(index), true
		case index >= 64 || int(index) == d.Index || d.Peers&(1<<index) != 0:
			return errors.New("must list each device once, by a number below 64")
		default:
			d.Peers |= 1 << index
		}
	}
	return nil
}

func setSize(size *int64, text string) error {
	// A comma may be a decimal point or a thousands separator.
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt64 || strings.Contains(text, ",") {
		return errors.New("must be a size such as 512MiB, 2GB or 1.5 GiB")
	}
	*size = int64(bytes)
	return nil
}

func setThreads(o *Options, text, _ string) error {
	threads, err := strconv.Atoi(text)
	if err != nil || threads < 1 || threads > 4096 {
		return errors.New("must be a whole number from 1 to 4096")
	}
	o.Threads = threads
	return nil
}

func setScratch(o *Options, text, dir string) error {
	path, err := expandHome(text)
	if err != nil {
		return fmt.Errorf("cannot start with ~ (%w)", err)
	}
	o.Scratch = resolve(dir, path)
	return nil
}

func setPrecision(o *Options, text, _ string) error {
	o.HighPrecision = strings.EqualFold(text, "high")
	if !o.HighPrecision && !strings.EqualFold(text, "standard") {
		return errors.New("must be standard or high")
	}
	return nil
}

func setReorder(o *Options, text, _ string) error {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		o.Reorder = true
	case "false", "no", "off", "0":
		o.Reorder = false
	default:
		return errors.New("must be true or false")
	}
	return nil
}
