package cpu

import (
	"errors"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu/gemm"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// stream finishes each call before it returns, so its events have nothing to wait for.
type stream struct{ engine *gemm.Engine }

func (s stream) Gemm(g compute.Gemm) error { return s.engine.Multiply(g) }

func (stream) Upload(dst compute.Tile, src matrix.View) error {
	matrix.Copy(dst.View(), src)
	return nil
}

func (stream) Download(dst matrix.View, src compute.Tile) error {
	matrix.Copy(dst, src.View())
	return nil
}

func (stream) Launch(compute.Launch) error { return errors.ErrUnsupported }

func (stream) Record(compute.Event) error { return nil }
func (stream) Wait(compute.Event) error   { return nil }

type event struct{}

func (event) Sync() error { return nil }
