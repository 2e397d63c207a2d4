package opencl

import (
	"errors"

	"github.com/gemmbatch/gemmbatch/compute"
)

func (s stream) Launch(*compute.Launch) error { return errors.ErrUnsupported }
