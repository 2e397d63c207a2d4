package meta

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/gemmbatch/gemmbatch/io/dense"
)

const (
	// Magic starts and ends a file, and EncryptedMagic one whose footer is encrypted.
	Magic, EncryptedMagic = "PAR1", "PARE"
	// MaxElements bounds the rows of a file, and the values of a column.
	MaxElements = 1 << 50
	// ArrowKey, in a file's metadata, has the Arrow schema of its columns, in Base64.
	ArrowKey = "ARROW:schema"

	footerBuffer = 32 << 10
)

// The ids of the fields of a FileMetaData and of a RowGroup that are too large to be records.
const (
	schemaField, groupsField, keysField = 2, 4, 5
	groupColumnsField, groupRowsField   = 1, 3
)

var (
	errNoFooter  = errors.New("the Parquet file has no footer: it was cut short or is still being written")
	errJoined    = errors.New("it is several Parquet files joined end to end: give them as shards instead")
	errEncrypted = errors.New("the Parquet data is encrypted: read it with its keys in pyarrow and save it again")
)

// Footer is what is kept of a file's metadata. Row groups are read again when they are wanted.
type Footer struct {
	Fields []Field
	// Rows is of all the row groups, of which Groups have any, and Tallest has the most.
	Rows, Groups, Tallest int
	// Values has the place of the value of each key that was asked for, if the file has it.
	Values map[string]Span

	decoder *Decoder
	leaves  int
	// The row groups lie between the leading Magic and the footer, from start to end.
	start, end int64
	groupsAt   int64
}

// Permit is asked, as a schema is loaded, whether that many fields may take that many bytes, and the
// rest of the Footer that many more.
type Permit func(fields int, bytes, more int64) error

// ReadFooter reads and checks the metadata of a file of that size.
func ReadFooter(file io.ReaderAt, size int64, keys []string, permit Permit) (*Footer, error) {
	var trailer [8]byte
	f := &Footer{end: size - int64(len(trailer)), Values: map[string]Span{}}
	if f.end < int64(len(Magic)) {
		return nil, errNoFooter
	}
	switch err := dense.ReadFull(file, trailer[:], f.end); {
	case err != nil:
		return nil, err
	case string(trailer[4:]) == EncryptedMagic:
		return nil, errEncrypted
	case string(trailer[4:]) != Magic:
		return nil, errNoFooter
	}
	if f.start = f.end - int64(binary.LittleEndian.Uint32(trailer[:])); f.start < int64(len(Magic)) {
		return nil, ErrDamaged
	}
	f.decoder = NewDecoder(file, int(min(footerBuffer, f.end-f.start)))
	f.decoder.seek(f.start, f.end)
	var reach int64
	err := f.decoder.fields(func(id int16, t thrift.Type) (err error) {
		switch {
		case id == schemaField && f.Fields == nil:
			err = f.readSchema(t, permit)
		case id == groupsField && f.Fields != nil && f.groupsAt == 0:
			reach, err = f.countRows(t)
		case id == keysField:
			err = f.findValues(t, keys)
		default:
			err = f.decoder.skip(t)
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case f.groupsAt == 0:
		return nil, ErrDamaged
	}
	return f, f.checkNotJoined(file, reach)
}

// countRows also finds where the last thing that the row groups point to ends.
func (f *Footer) countRows(t thrift.Type) (reach int64, err error) {
	f.groupsAt, reach = f.decoder.stream.at, int64(len(Magic))
	err = f.readGroups(t, func(rows int, chunks []Chunk) error {
		if f.Rows, f.Groups, f.Tallest = f.Rows+rows, f.Groups+1, max(f.Tallest, rows); f.Rows > MaxElements {
			return ErrDamaged
		}
		for i := range chunks {
			reach = max(reach, chunks[i].reach)
		}
		return nil
	})
	return reach, err
}

// checkNotJoined looks for a seam where the file would start if the footer, which
// counts from there, came straight after its data.
func (f *Footer) checkNotJoined(file io.ReaderAt, reach int64) error {
	const slack = 16 << 10 // some writers put a copy of a chunk's metadata after it
	gap := f.start - reach
	if gap < 3*int64(len(Magic)) {
		return nil
	}
	near := make([]byte, min(gap, slack)+int64(len(Magic)))
	if err := dense.ReadFull(file, near, max(0, gap-slack)); err != nil {
		return err
	}
	if bytes.Contains(near, []byte(Magic+Magic)) {
		return errJoined
	}
	return nil
}

func (f *Footer) findValues(t thrift.Type, keys []string) error {
	const keyField, valueField = 1, 2
	d := f.decoder
	n, err := d.structs(t)
	for ; n > 0 && err == nil; n-- {
		var key string
		err = d.fields(func(id int16, t thrift.Type) (err error) {
			switch {
			case id == keyField && t == thrift.BINARY:
				key, err = d.guard.ReadString()
				return d.blame(err)
			case id == valueField && t == thrift.BINARY && slices.Contains(keys, key):
				f.Values[key], err = d.text()
				return err
			}
			return d.skip(t)
		})
	}
	return err
}
