package frame

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/dense"
)

// lead is a file's first bytes: its magic, padded.
const lead = message.FileMagic + "\x00\x00"

// File is the frame of the files that have one schema.
type File struct {
	// Head goes before the first batch.
	Head []byte
	// schema is the FlatBuffer in Head. The footer repeats it, and points at the table that lies so far in.
	schema   []byte
	schemaAt int64
}

// New encodes a schema.
func New(schema *arrow.Schema) (File, error) {
	stream := bytes.NewBufferString(lead)
	if err := ipc.NewWriter(stream, ipc.WithSchema(schema)).Close(); err != nil {
		return File{}, err
	}
	f := File{Head: stream.Bytes()[:stream.Len()-prefixBytes]} // without the stream's end
	f.schema = f.Head[len(lead)+prefixBytes:]
	size := int64(len(f.schema))
	f.schemaAt = flat.Root(flat.NewPages(bytes.NewReader(f.schema), size), 0, size).Table(2).Offset()
	return f, nil
}

// SchemaMessage is the message with which the schema starts a stream. It is empty for the zero File.
func (f File) SchemaMessage() []byte { return bytes.TrimPrefix(f.Head, []byte(lead)) }

// tailStart is the end of the stream, and the footer up to the places of the batches.
type tailStart struct {
	Continuation, _ int32

	Root                           uint32
	Vtable                         [6]uint16
	Footer                         int32
	Schema, Dictionaries, Batches  uint32
	Version, _                     int16
	DictionaryCount, _, BatchCount uint32
}

const footerStartBytes = 48

// Block is the place of a batch.
type Block struct {
	Offset          int64
	MessageBytes, _ int32
	BodyBytes       int64
}

func (f File) footerBytes(batches int64) int64 {
	return footerStartBytes + batches*message.BlockBytes + int64(len(f.schema))
}

// TailBytes is the length of the tail after that many batches.
func (f File) TailBytes(batches int64) int64 {
	return prefixBytes + f.footerBytes(batches) + 4 + int64(len(message.FileMagic))
}

// Blocks visits the place of each batch of a file, and may be called again.
type Blocks func(visit func(Block)) error

// Tail writes what follows the batches.
func (f File) Tail(dst io.Writer, blocks Blocks) error {
	var count int64
	if err := blocks(func(Block) { count++ }); err != nil {
		return err
	}
	length := f.footerBytes(count)
	if length > message.MaxBytes {
		return fmt.Errorf("%d batches are too many for one Arrow file: allow more memory, so that they are longer", count)
	}
	out := bufio.NewWriter(dst)
	put := func(data any) { _ = binary.Write(out, binary.LittleEndian, data) } // out keeps the error
	put(tailStart{
		Continuation: continuation, Root: 16, Vtable: [6]uint16{12, 20, 16, 4, 8, 12}, Footer: 12,
		Schema: uint32(length - int64(len(f.schema)) + f.schemaAt - 20), Dictionaries: 12, Batches: 16,
		Version: version5, BatchCount: uint32(count),
	})
	if err := blocks(func(b Block) { put(b) }); err != nil {
		return err
	}
	put(f.schema)
	put(int32(length))
	put([]byte(message.FileMagic))
	return out.Flush()
}

// Walk visits the batches that lie in file from the head's end up to end.
func (f File) Walk(file io.ReaderAt, end int64, visit func(Block)) error {
	var stored [batchStartBytes]byte
	for at := int64(len(f.Head)); at != end; {
		var b batchStart
		if err := dense.ReadFull(file, stored[:], at); err != nil {
			return err
		}
		_, _ = binary.Decode(stored[:], binary.LittleEndian, &b) // it has that size
		body := at + prefixBytes + int64(b.Length)
		if b.Continuation != continuation || b.Length <= 0 || b.BodyLength < 0 || b.BodyLength > end-body {
			return errors.New("the batches that were written before are damaged")
		}
		visit(Block{Offset: at, MessageBytes: prefixBytes + b.Length, BodyBytes: b.BodyLength})
		at = body + b.BodyLength
	}
	return nil
}
