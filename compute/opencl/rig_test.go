package opencl

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

// pocl finds PoCL's device.
func pocl(t *testing.T) hardware {
	found, err := discover()
	need.That(t, "pocl", err)
	at := slices.IndexFunc(found, func(h hardware) bool { return strings.Contains(h.Version, "PoCL") })
	if at < 0 {
		need.That(t, "pocl", errors.New("no OpenCL device is PoCL's"))
	}
	return found[at]
}

const childVariable = "GEMMBATCH_TEST_CHILD"

func inChild() bool { return os.Getenv(childVariable) != "" }

// runChild runs the current test again in a new process, under a wrapper if one
// is given, and returns what it printed.
func runChild(t *testing.T, env []string, wrapper ...string) string {
	t.Helper()
	args := slices.Concat(wrapper, []string{os.Args[0], "-test.run=^" + t.Name() + "$", "-test.v"})
	child := exec.CommandContext(t.Context(), args[0], args[1:]...)
	child.Env = append(append(os.Environ(), childVariable+"=1"), env...)
	output, err := child.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

// rig is a device with one stream, closed when the test ends.
type rig struct {
	testing.TB
	device *device
	stream stream
}

func newRig(tb testing.TB, d compute.Device) rig {
	tb.Cleanup(func() { expect.NoError(tb, d.Close()) })
	s, err := d.NewStream(1)
	expect.NoError(tb, err)
	return rig{tb, d.(*device), s.(stream)}
}

func (r rig) finish() { expect.NoError(r, r.stream.queue.Finish()) }

// random uploads a matrix of small whole numbers, with the least stride allowed.
func (r rig) random(dtype matrix.DType, rows, cols int, order matrix.Order) compute.Tile {
	values := matrix.New(matrix.Int8, rows, cols, order)
	random := rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	for i := range values.Data {
		values.Data[i] = byte(random.IntN(9) - 4)
	}
	host := r.host(matrix.Dense(dtype, rows, cols, order))
	matrix.Copy(host, values)
	tile := compute.Tile{Layout: host.Layout}
	tile.Stride += -tile.Stride & (compute.TileAlign/dtype.Size() - 1)
	var err error
	tile.Buffer, err = r.device.Alloc(tile.Span())
	expect.NoError(r, err)
	expect.NoError(r, r.stream.Upload(tile, host))
	return tile
}

func (r rig) host(l matrix.Layout) matrix.View {
	data, err := r.device.AllocHost(l.Span())
	expect.NoError(r, err)
	return matrix.View{Layout: l, Data: data}
}

func openRig(t *testing.T, h hardware) rig {
	d, err := open(h, 0)
	expect.NoError(t, err)
	return newRig(t, d)
}

func (r rig) product(dtype matrix.DType, m, n, k int, a, b matrix.Order) compute.Gemm {
	var g compute.Gemm
	g.A.Tile, g.B.Tile = r.random(dtype, m, k, a), r.random(dtype, k, n, b)
	g.C = r.random(compute.SumType(dtype), m, n, matrix.ColMajor)
	return g
}
