package safetensors

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
)

const (
	lengthBytes = 8
	// maxHeaderBytes is the format's own limit.
	maxHeaderBytes = 100_000_000
	// growth bounds the memory for each byte of a header. Two bytes can be a length in a shape.
	growth      = 16
	metadataKey = "__metadata__"
)

var (
	errDamaged   = errors.New("the safetensors header is damaged")
	errNoTensors = errors.New("the safetensors file has no tensors")
)

// tensor is an entry of the header.
type tensor struct {
	name    string
	DType   string           `json:"dtype"`
	Shape   matio.Dimensions `json:"shape"`
	Offsets []int64          `json:"data_offsets"` // its start and end, from the header's end
}

type header struct {
	tensors    []tensor // in the order listed
	dataOffset int64
	bytes      int64 // bounds the memory that reading it took
}

// readHeader also checks that the tensors fill the rest of the file, with no gap or overlap.
func readHeader(f matio.Input, sel matio.Selection) (header, error) {
	var lead [lengthBytes]byte
	if err := dense.ReadFull(f, lead[:], 0); err != nil {
		return header{}, err
	}
	length := binary.LittleEndian.Uint64(lead[:])
	if length > maxHeaderBytes {
		return header{}, fmt.Errorf("the safetensors header claims %d bytes, and the limit is 100 MB", length)
	}
	h := header{dataOffset: lengthBytes + int64(length), bytes: growth * int64(length)}
	if h.dataOffset > f.Size() {
		return header{}, errors.New("the file is cut short inside its safetensors header")
	}
	if err := sel.Afford("its header", h.bytes); err != nil {
		return header{}, err
	}
	text := make([]byte, length)
	err := dense.ReadFull(f, text, lengthBytes)
	if err != nil {
		return header{}, err
	}
	if h.tensors, err = parse(text); err != nil {
		return header{}, fmt.Errorf("%w: %w", errDamaged, err)
	}
	var want int64
	for _, t := range slices.SortedFunc(slices.Values(h.tensors), func(a, b tensor) int { return slices.Compare(a.Offsets, b.Offsets) }) {
		if t.Offsets[0] != want {
			return header{}, fmt.Errorf("%w: the tensor %.200q starts at byte %d, and those before it end at %d", errDamaged, t.name, t.Offsets[0], want)
		}
		want = t.Offsets[1]
	}
	switch have := f.Size() - h.dataOffset; {
	case have < want:
		return header{}, fmt.Errorf("the file is cut short, or still being written: its tensors take %d bytes, and %d follow the header", want, have)
	case have > want:
		return header{}, fmt.Errorf("the file is longer than its header says: its tensors take %d bytes, and %d follow the header", want, have)
	}
	return h, nil
}

// parse takes one entry at a time, since a map would lose their order and any repeated name.
func parse(text []byte) (tensors []tensor, err error) {
	entries := json.NewDecoder(bytes.NewReader(text))
	if first, _ := entries.Token(); first != json.Delim('{') {
		return nil, errors.New("it is not a JSON object")
	}
	for entries.More() {
		key, err := entries.Token()
		if err != nil {
			return nil, err
		}
		var t tensor
		if t.name, _ = key.(string); t.name == metadataKey {
			err = entries.Decode(new(struct{}))
		} else if err = entries.Decode(&t); err == nil {
			if t.Shape == nil || len(t.Offsets) != 2 || t.Offsets[0] < 0 || t.Offsets[1] < t.Offsets[0] {
				return nil, fmt.Errorf("the tensor %.200q lacks a shape or a place", t.name)
			}
			tensors = append(tensors, t)
		}
		if err != nil {
			return nil, err
		}
	}
	_, err = entries.Token()
	return tensors, err
}
