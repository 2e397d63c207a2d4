// Package frame writes what surrounds the buffers of an Arrow IPC file: the head, each
// batch's metadata and the tail. Arrow's own writer wants a batch's bytes in memory and
// cannot go on with a file that another process began, so it only encodes the schema.
//
// The rest is FlatBuffers of a fixed shape, written here as structs. A table starts with the
// distance back to its vtable. That has its own size, the table's, and where each field lies in
// the table. An offset counts from its own place, and a vector starts with its length.
package frame

import (
	"encoding/binary"

	"github.com/gemmbatch/gemmbatch/compute/round"
)

// Alignment is what the length of everything in a file is padded to.
const Alignment = 8

const (
	continuation = -1
	version5     = 4
	recordBatch  = 3
)

// batchStart is a record batch's message up to its nodes.
type batchStart struct {
	Continuation, Length int32

	Root           uint32
	MessageVtable  [6]uint16
	Message        int32
	Header         uint32
	BodyLength     int64
	Version        int16
	HeaderType, _  uint8
	BatchVtable    [6]uint16
	Batch          int32
	Nodes          uint32
	Rows           int64
	Buffers, Count uint32
}

const (
	prefixBytes     = 8 // before a message's FlatBuffer
	batchStartBytes = prefixBytes + 72
	// pairBytes is the size of a node's or a buffer's entry.
	pairBytes = 16
)

// Batch gathers the metadata of an uncompressed record batch. The zero value is ready.
type Batch struct {
	nodes, buffers []byte
	// BodyBytes is the length of the buffers so far, with their padding.
	BodyBytes int64
}

// Reset empties the batch, and keeps its memory.
func (b *Batch) Reset() { *b = Batch{nodes: b.nodes[:0], buffers: b.buffers[:0]} }

// Node starts an array: a column, or the items of the lists before it.
func (b *Batch) Node(length, nulls int) { b.nodes = appendPair(b.nodes, int64(length), int64(nulls)) }

// Buffer adds a buffer to the last array, and returns the length of its padding.
func (b *Batch) Buffer(length int) (padding int) {
	padded := round.Up(length, Alignment)
	b.buffers = appendPair(b.buffers, b.BodyBytes, int64(length))
	b.BodyBytes += int64(padded)
	return padded - length
}

func appendPair(dst []byte, first, second int64) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, uint64(first)), uint64(second))
}

// MessageBytes is the length of the message of a batch with that many nodes and buffers.
func MessageBytes(entries int) int { return batchStartBytes + 8 + entries*pairBytes }

// AppendMessage adds the message that goes before the body.
func (b *Batch) AppendMessage(dst []byte, rows int) []byte {
	dst, _ = binary.Append(dst, binary.LittleEndian, batchStart{ // it has a fixed size
		Continuation: continuation, Length: int32(MessageBytes((len(b.nodes)+len(b.buffers))/pairBytes) - prefixBytes),
		Root: 16, MessageVtable: [6]uint16{12, 20, 16, 18, 4, 8}, Message: 12,
		Header: 28, BodyLength: b.BodyBytes, Version: version5, HeaderType: recordBatch,
		BatchVtable: [6]uint16{10, 20, 8, 4, 16}, Batch: 12,
		Nodes: 16, Rows: int64(rows), Buffers: uint32(12 + len(b.nodes)), Count: uint32(len(b.nodes) / pairBytes),
	})
	// Four zeros before the buffers' count leave the buffers aligned.
	dst = binary.LittleEndian.AppendUint64(append(dst, b.nodes...), uint64(len(b.buffers)/pairBytes)<<32)
	return append(dst, b.buffers...)
}
