package state

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"os"
)

// A note is a file that vouches for itself: a line of JSON, a payload that may
// be empty, the line's length, and a CRC-32 of all that.
const noteTrailer = 8

// maxNoteLine keeps a damaged length from exhausting memory.
const maxNoteLine = 16 << 20

var errDamaged = errors.New("damaged")

// heading is what a note's line may be.
type heading interface{ record | checkpoint | Partials }

// writeNote replaces one of the ledger's files with a note, synced if durable.
func writeNote[T heading](s *ledger, kind string, fault Fault, durable bool, head T, payload ...[]byte) error {
	var parts []io.Reader
	for _, part := range payload {
		parts = append(parts, bytes.NewReader(part))
	}
	return streamNote(s, kind, fault, durable, head, parts...)
}

// streamNote is writeNote for a payload that need not be in memory.
func streamNote[T heading](s *ledger, kind string, fault Fault, durable bool, head T, payload ...io.Reader) error {
	line, err := json.Marshal(head)
	if err != nil {
		return err
	}
	line = append(line, '\n')
	f, err := s.create(kind, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := fault.at(OpWrite, f.Name()); err != nil {
		return err
	}
	sum := crc32.NewIEEE()
	for _, part := range append([]io.Reader{bytes.NewReader(line)}, payload...) {
		if _, err := io.Copy(io.MultiWriter(f, sum), part); err != nil {
			return err
		}
	}
	trailer := binary.LittleEndian.AppendUint32(nil, uint32(len(line)))
	sum.Write(trailer)
	if _, err := f.Write(binary.LittleEndian.AppendUint32(trailer, sum.Sum32())); err != nil {
		return err
	}
	if durable {
		return fault.sync(f)
	}
	return nil
}

// payload is the rest of an open note.
type payload struct {
	*io.SectionReader
	io.Closer
}

// openNote checks a whole note and decodes its first line.
func openNote[T heading](s *ledger, kind string) (head T, rest payload, err error) {
	f, info, err := openRegular(s.path(kind), os.O_RDONLY)
	if err != nil {
		return head, rest, err
	}
	line, err := checkNote(f, info.Size())
	if err == nil {
		err = json.Unmarshal(line, &head)
	}
	if err != nil {
		f.Close()
		return head, rest, err
	}
	start := int64(len(line))
	return head, payload{io.NewSectionReader(f, start, info.Size()-noteTrailer-start), f}, nil
}

func readNote[T heading](s *ledger, kind string) (T, error) {
	head, rest, err := openNote[T](s, kind)
	if err == nil {
		rest.Close()
	}
	return head, err
}

func checkNote(f *os.File, size int64) (line []byte, err error) {
	var trailer [noteTrailer]byte
	if _, err := f.ReadAt(trailer[:], size-noteTrailer); err != nil {
		return nil, errDamaged
	}
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	if length > min(maxNoteLine, size-noteTrailer) {
		return nil, errDamaged
	}
	sum := crc32.NewIEEE()
	if _, err := io.CopyN(sum, f, size-4); err != nil {
		return nil, err
	}
	if sum.Sum32() != binary.LittleEndian.Uint32(trailer[4:]) {
		return nil, errDamaged
	}
	line = make([]byte, length)
	_, err = f.ReadAt(line, 0)
	return line, err
}
