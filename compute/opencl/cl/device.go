package cl

import (
	"encoding/binary"
	"errors"
)

// Device is a device of any platform.
type Device uintptr

// Properties is what a device says about itself.
type Properties struct {
	Name, Version, Driver string
	Vendor                uint32 // PCI vendor ID
	GPU                   bool

	Available, Compiler, LittleEndian bool
	// Float32 and Float64 say that the type has subnormals, Inf and NaN, and
	// rounds to nearest.
	Float32, Float64 bool
	// ExactDivision says that programs may be built with ExactDivisionOption.
	ExactDivision bool

	ComputeUnits, Megahertz uint32
	VectorWidth             uint32    // float32 lanes
	MaxGroupSize            uint64    // work items in a group
	MaxGroupEdges           [2]uint64 // and along each of its first two dimensions

	Memory, MaxAlloc, LocalMemory uint64
}

const (
	deviceTypeGPU = 1 << 2
	deviceTypeAll = 0xffffffff

	deviceType                   = 0x1000
	deviceVendorID               = 0x1001
	deviceMaxComputeUnits        = 0x1002
	deviceMaxWorkGroupSize       = 0x1004
	deviceMaxWorkItemSizes       = 0x1005
	deviceMaxClockFrequency      = 0x100c
	deviceMaxMemAllocSize        = 0x1010
	deviceSingleFPConfig         = 0x101b
	deviceGlobalMemSize          = 0x101f
	deviceLocalMemSize           = 0x1023
	deviceEndianLittle           = 0x1026
	deviceAvailable              = 0x1027
	deviceCompilerAvailable      = 0x1028
	deviceName                   = 0x102b
	driverVersion                = 0x102d
	deviceVersion                = 0x102f
	deviceDoubleFPConfig         = 0x1032
	deviceNativeVectorWidthFloat = 0x103a

	fpDenorm         = 1 << 0
	fpInfNaN         = 1 << 1
	fpRoundToNearest = 1 << 2
	fpExactDivision  = 1 << 7
)

// ExactDivisionOption has float32 quotients and square roots rounded correctly. Without it
// they may be off by 2.5 and 3 ulp, and on a GPU they are.
const ExactDivisionOption = "-cl-fp32-correctly-rounded-divide-sqrt"

// Devices loads the library and lists the devices of all platforms. A platform
// that fails is an error only if no other has a device.
func Devices() ([]Device, error) {
	var devices []Device
	err := keepSignals(func() error {
		loaded.Do(func() { loaded.err = load(library()) })
		if loaded.err != nil {
			return loaded.err
		}
		platforms, err := list[uintptr](&api.getPlatformIDs)
		if errors.Is(err, platformNotFound) || err == nil && len(platforms) == 0 {
			return errors.New("no OpenCL driver is installed")
		}
		for _, platform := range platforms {
			found, failure := list[Device](&api.getDeviceIDs, platform, deviceTypeAll)
			devices = append(devices, found...)
			if !errors.Is(failure, deviceNotFound) {
				err = errors.Join(err, failure)
			}
		}
		return err
	})
	switch {
	case len(devices) > 0:
		return devices, nil
	case err != nil:
		return nil, err
	}
	return nil, errors.New("the OpenCL drivers found no device")
}

// Properties asks the device about itself.
func (d Device) Properties() (Properties, error) {
	var err error
	text := func(name uintptr) string {
		value, failure := queryText(&api.getDeviceInfo, uintptr(d), name)
		err = errors.Join(err, failure)
		return value
	}
	number := func(name uintptr) uint64 {
		value, failure := queryNumber(&api.getDeviceInfo, uintptr(d), name)
		err = errors.Join(err, failure)
		return value
	}
	// Some drivers refuse this question instead of answering that they lack float64.
	double, _ := queryNumber(&api.getDeviceInfo, uintptr(d), deviceDoubleFPConfig)
	single := number(deviceSingleFPConfig)
	const ieee = fpDenorm | fpInfNaN | fpRoundToNearest
	properties := Properties{
		Name:          text(deviceName),
		Version:       text(deviceVersion),
		Driver:        text(driverVersion),
		Vendor:        uint32(number(deviceVendorID)),
		GPU:           number(deviceType)&deviceTypeGPU != 0,
		Available:     number(deviceAvailable) != 0,
		Compiler:      number(deviceCompilerAvailable) != 0,
		LittleEndian:  number(deviceEndianLittle) != 0,
		Float32:       single&ieee == ieee,
		Float64:       double&ieee == ieee,
		ExactDivision: single&fpExactDivision != 0,
		ComputeUnits:  uint32(number(deviceMaxComputeUnits)),
		Megahertz:     uint32(number(deviceMaxClockFrequency)),
		VectorWidth:   uint32(number(deviceNativeVectorWidthFloat)),
		MaxGroupSize:  number(deviceMaxWorkGroupSize),
		Memory:        number(deviceGlobalMemSize),
		MaxAlloc:      number(deviceMaxMemAllocSize),
		LocalMemory:   number(deviceLocalMemSize),
	}
	edges, failure := list[byte](&api.getDeviceInfo, uintptr(d), deviceMaxWorkItemSizes)
	if failure == nil {
		_, failure = binary.Decode(edges, binary.LittleEndian, &properties.MaxGroupEdges)
	}
	return properties, errors.Join(err, failure)
}
