// Package safetensors reads one tensor of a safetensors file: the length of a JSON header in
// 8 bytes, that header, and then each tensor's elements, little-endian and in C order.
package safetensors

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/spell"
)

// Format is the matio.Format of safetensors files.
type Format struct{}

// codes has the name of each type in a header.
var codes = [...]string{
	matrix.Bool: "BOOL", matrix.Int8: "I8", matrix.Uint8: "U8", matrix.Int16: "I16", matrix.Uint16: "U16",
	matrix.Int32: "I32", matrix.Uint32: "U32", matrix.Int64: "I64", matrix.Uint64: "U64",
	matrix.Float16: "F16", matrix.BFloat16: "BF16", matrix.Float32: "F32", matrix.Float64: "F64",
}

// Recognises reports whether a length of under 4 GiB is followed by the start of a JSON object.
func (Format) Recognises(_ string, start []byte) bool {
	return len(start) > lengthBytes && binary.LittleEndian.Uint32(start[4:]) == 0 && start[lengthBytes] == '{'
}

// Open finds the tensor that sel.Key names, or the only one.
func (Format) Open(f matio.Input, sel matio.Selection) (matio.Source, error) {
	listed, err := readHeader(f, sel)
	if err != nil {
		return nil, matio.InFile(f.Name(), err)
	}
	t, err := choose(listed.tensors, sel.Key)
	if err != nil {
		return nil, matio.InFile(f.Name(), err)
	}
	name := fmt.Sprintf("%s, tensor %q", f.Name(), t.name)
	shape, err := t.matrix(sel.Shape)
	if err != nil {
		return nil, matio.InFile(name, err)
	}
	// A shard is opened again by whoever reads it.
	h := matio.Header{Shape: shape, Format: "safetensors", Key: t.name, SourceBytes: 2 * int64(len(name)), ReaderBytes: max(0, listed.bytes-dense.BufferBytes)}
	return dense.NewSource(f, name, dense.At(listed.dataOffset+t.Offsets[0], shape), h), nil
}

func choose(tensors []tensor, key string) (tensor, error) {
	keys := make([]string, len(tensors))
	for i, t := range tensors {
		keys[i] = t.name
	}
	switch found := slices.Index(keys, key); {
	case len(keys) == 0:
		return tensor{}, errNoTensors
	case key == "" && len(keys) == 1:
		return tensors[0], nil
	case key == "":
		example := cmp.Or(keys[max(0, slices.IndexFunc(tensors, func(t tensor) bool { return len(t.Shape) == 2 }))], "NAME")
		return tensor{}, fmt.Errorf("it has %d tensors, %s: choose one, as with `key: %q`", len(keys), matio.Names(keys), example)
	case found < 0:
		if nearest := spell.Nearest(key, keys); nearest != "" {
			return tensor{}, fmt.Errorf("it has no tensor %q: %s", key, spell.List([]string{strconv.Quote(nearest)}))
		}
		return tensor{}, fmt.Errorf("it has no tensor %q, only %s", key, matio.Names(keys))
	case slices.Contains(keys[found+1:], key):
		return tensor{}, fmt.Errorf("%w: it lists the tensor %q twice", errDamaged, key)
	default:
		return tensors[found], nil
	}
}

func (t tensor) matrix(wanted matio.Dimensions) (matio.Shape, error) {
	found := slices.Index(codes[:], t.DType)
	if found <= 0 {
		return matio.Shape{}, fmt.Errorf("it holds %.40q elements, and only bool, integers and real floats of 16 bits or more can be read: save it as bfloat16 or float32", t.DType)
	}
	shape, err := dense.ArrayShape(matrix.DType(found), t.Shape, matrix.RowMajor, wanted)
	if err != nil {
		return shape, err
	}
	if want, have := int64(dense.At(0, shape).Span()), t.Offsets[1]-t.Offsets[0]; want != have {
		return shape, fmt.Errorf("%w: shape %.200s of %s takes %d bytes, and it gives the tensor %d", errDamaged, t.Shape, shape.DType, want, have)
	}
	return shape, nil
}
