package computetest

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/round"
)

// poison surrounds every matrix. All ones is NaN in each float type, so a read
// outside an operand spoils the result even if it is multiplied by zero.
const poison = 0xff

// rig is what one check works with.
type rig struct {
	*testing.T
	device compute.Device
	info   compute.Info
	dtype  matrix.DType // of the operands
	stream compute.Stream
	rand   *rand.Rand
	brief  bool
}

func newRig(t *testing.T, open func(*testing.T) compute.Device) rig {
	device := open(t)
	t.Cleanup(func() {
		if err := device.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	return rig{T: t, device: device, info: device.Info()}
}

// with makes a subtest that has a stream and random numbers of its own.
func (r rig) with(check func(rig)) func(*testing.T) {
	return func(t *testing.T) {
		own := r
		own.T, own.rand = t, rand.New(rand.NewPCG(1, uint64(r.dtype)))
		own.stream = own.newStream(3)
		check(own)
	}
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) newStream(threads int) compute.Stream {
	stream, err := r.device.NewStream(threads)
	r.must(err)
	return stream
}

func (r rig) newEvent() compute.Event {
	event, err := r.device.NewEvent()
	r.must(err)
	return event
}

// finish waits for all the work on a stream.
func (r rig) finish(stream compute.Stream) {
	r.Helper()
	event := r.newEvent()
	r.must(stream.Record(event))
	r.must(event.Sync())
}

// block is a matrix inside a larger poisoned allocation, on the host and on the
// device. On a Shared device the two are the same memory.
type block struct {
	view      matrix.View
	tile      compute.Tile
	wholeView matrix.View
	wholeTile compute.Tile
}

// newBlock allocates a block. Without a margin it starts and ends with its allocation.
func (r rig) newBlock(dtype matrix.DType, rows, cols int, order matrix.Order, margin bool) block {
	step := dtype.Size()
	if !r.info.Shared {
		step = compute.TileAlign
	}
	return r.placeBlock(matrix.Dense(dtype, rows, cols, order), step, margin)
}

// placeBlock is newBlock with an offset and a stride that are multiples of step bytes.
func (r rig) placeBlock(layout matrix.Layout, step int, margin bool) block {
	dtype := layout.DType
	stride := round.Up(layout.LineLen()*dtype.Size(), step)
	var offset int
	if margin {
		stride += 3 * step
		offset = stride + step
	}
	layout.Stride = stride / dtype.Size()
	size := offset + layout.Span() + offset

	host, err := r.device.AllocHost(size)
	r.must(err)
	copy(host, bytes.Repeat([]byte{poison}, size))
	var buffer compute.Buffer = compute.HostBuffer(host)
	if !r.info.Shared {
		buffer, err = r.device.Alloc(size)
		r.must(err)
	}
	whole := matrix.Dense(dtype, 1, size/dtype.Size(), matrix.RowMajor)
	return block{
		view:      matrix.View{Layout: layout, Data: host[offset:][:layout.Span()]},
		tile:      compute.Tile{Layout: layout, Buffer: buffer, Offset: offset},
		wholeView: matrix.View{Layout: whole, Data: host},
		wholeTile: compute.Tile{Layout: whole, Buffer: buffer},
	}
}

func (b block) transpose() block {
	b.view, b.tile = b.view.T(), b.tile.T()
	return b
}

// surroundings is a copy of the allocation with the matrix blanked out.
func (b block) surroundings() []byte {
	all := bytes.Clone(b.wholeView.Data)
	matrix.Fill(matrix.View{Layout: b.view.Layout, Data: all[b.tile.Offset:]}, 0)
	return all
}

func (r rig) upload(stream compute.Stream, b block) {
	if !r.info.Shared {
		r.must(stream.Upload(b.wholeTile, b.wholeView))
	}
}

func (r rig) download(stream compute.Stream, b block) {
	if !r.info.Shared {
		r.must(stream.Download(b.wholeView, b.wholeTile))
	}
}

// randomize fills v with values that use every bit of an operand.
func (r rig) randomize(v matrix.View) {
	values := matrix.New(matrix.Float64, v.Rows, v.Cols, v.Order)
	elements := matrix.Elements[float64](values.Data)
	for i := range elements {
		switch {
		case v.DType.IsFloat():
			elements[i] = 2*r.rand.Float64() - 1
		case v.DType == matrix.Bool:
			elements[i] = float64(r.rand.IntN(2))
		case v.DType == matrix.Uint8:
			elements[i] = float64(r.rand.IntN(256))
		default:
			elements[i] = float64(r.rand.IntN(256) - 128)
		}
	}
	matrix.Copy(v, values)
}

func set(v matrix.View, row, col int, value float64) {
	matrix.Fill(v.Sub(matrix.Rect{Row: row, Col: col, Rows: 1, Cols: 1}), value)
}
