package message

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/body"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// Form is what the buffer after a column's validity has for each value.
type Form uint8

// The forms.
const (
	Nothing Form = iota // the type is null, and there are no buffers
	Fixed               // the value
	Bits                // a bit
	Offsets             // where the value starts in the one heap
	Views               // a short value, or the place of a long one in any of several heaps
)

// ViewBytes is the size of a view.
const ViewBytes = 16

// Storage is how a batch keeps values that have no parts.
type Storage struct {
	// Type is the values' as cells. An integer or a decimal may be stored in fewer bytes.
	Type     table.Type
	Form     Form
	Size     int // of a stored value, an offset or a view
	Unsigned bool
	// Word is how many bytes are reversed at a time to make them little-endian, or 0.
	Word int
}

// Storage describes field i or, if that is dictionary-encoded, its dictionary's entries.
// An extension type counts as the type that stores it.
func (s Schema) Storage(i int) (Storage, error) {
	field, t := s.stored.Table(i), s.Fields[i].Type
	code, details := field.Int(2, 1), field.Table(3)
	var found Storage
	switch code {
	case typeNull:
		return Storage{Type: arrow.Null}, nil
	case typeBool:
		return Storage{Type: table.TypeOf(matrix.Bool), Form: Bits}, nil
	case typeInt, typeFloat:
		if found = numberStorage(code, details); t.Number.DType() == matrix.Bool {
			found.Type = table.TypeOf(matrix.Bool)
		}
	case typeDecimal:
		found = decimalStorage(details)
	case typeDate, typeTime, typeTimestamp, typeDuration, typeInterval:
		if found.Type = temporalType(code, details); found.Type != nil {
			found.Form, found.Size = Fixed, table.Size(found.Type)
		}
	case typeFixedBinary:
		if width := int(details.Int(0, 4)); t.Name == uuidName && width == table.Size(table.UUID) {
			return Storage{Type: table.UUID, Form: Fixed, Size: width}, nil
		} else if width > 0 {
			return Storage{Type: &arrow.FixedSizeBinaryType{ByteWidth: width}, Form: Fixed, Size: width}, nil
		}
	case typeString:
		found = Storage{Type: arrow.BinaryTypes.String, Form: Offsets, Size: 4}
	case typeBinary:
		found = Storage{Type: arrow.BinaryTypes.Binary, Form: Offsets, Size: 4}
	case typeLargeString:
		found = Storage{Type: arrow.BinaryTypes.LargeString, Form: Offsets, Size: 8}
	case typeLargeBinary:
		found = Storage{Type: arrow.BinaryTypes.LargeBinary, Form: Offsets, Size: 8}
	case typeStringView: // as polars itself writes them for readers that lack views
		found = Storage{Type: arrow.BinaryTypes.LargeString, Form: Views, Size: ViewBytes}
	case typeBinaryView:
		found = Storage{Type: arrow.BinaryTypes.LargeBinary, Form: Views, Size: ViewBytes}
	case typeRunEnds:
		return Storage{}, errors.New("it is run-end encoded: save it as pyarrow.compute.run_end_decode gives it")
	default:
		return Storage{}, fmt.Errorf("its type is %s: %w", t.Name, matio.ErrNotCarried)
	}
	switch {
	case found.Type == nil:
		return Storage{}, flat.ErrDamaged
	case !s.BigEndian:
	case found.Form == Views || code == typeInterval:
		return Storage{}, errors.New("it is big-endian: read the file with pyarrow and save it again")
	default:
		found.Word = found.Size
	}
	return found, nil
}

// Indices describes the stored indices of a dictionary-encoded field, as cells of int64.
func (s Schema) Indices(i int) Storage {
	found := elementStorage(s.Fields[i].Type.Index)
	if found.Type = table.TypeOf(matrix.Int64); s.BigEndian {
		found.Word = found.Size
	}
	return found
}

func elementStorage(t matrix.DType) Storage {
	return Storage{Type: table.TypeOf(t), Form: Fixed, Size: t.Size(), Unsigned: t == matrix.Uint8 || t == matrix.Uint16 || t == matrix.Uint32}
}

func numberStorage(code int64, details flat.Table) Storage {
	if code == typeInt && details.Int(0, 4) == 128 {
		// Only polars has these. They take 39 digits, one more than a decimal of their size.
		return Storage{Type: &arrow.Decimal256Type{Precision: 39}, Form: Fixed, Size: 16, Unsigned: details.Int(1, 1) == 0}
	}
	return elementStorage(elementType(code, details))
}

func decimalStorage(details flat.Table) Storage {
	precision, scale := int32(details.Int(0, 4)), int32(details.Int(1, 4))
	found := Storage{Form: Fixed, Size: int(cmp.Or(details.Int(2, 4), usualDecimalBits) / 8)}
	switch found.Size {
	case 4, 8, 16:
		if precision > 0 && precision <= 38 {
			found.Type = &arrow.Decimal128Type{Precision: precision, Scale: scale}
		}
	case 32:
		if precision > 0 && precision <= 76 {
			found.Type = &arrow.Decimal256Type{Precision: precision, Scale: scale}
		}
	}
	return found
}

// temporalType is nil for a unit that Arrow lacks.
func temporalType(code int64, details flat.Table) table.Type {
	var usual int64 = 1 // milliseconds
	if code == typeTimestamp || code == typeInterval {
		usual = 0
	}
	unit, known := details.IntOr(0, 2, usual), arrow.FixedWidthTypes
	var byUnit []table.Type
	switch code {
	case typeDate:
		byUnit = []table.Type{known.Date32, known.Date64}
	case typeTime:
		byUnit = []table.Type{known.Time32s, known.Time32ms, known.Time64us, known.Time64ns}
	case typeDuration:
		byUnit = []table.Type{known.Duration_s, known.Duration_ms, known.Duration_us, known.Duration_ns}
	case typeInterval:
		byUnit = []table.Type{known.MonthInterval, known.DayTimeInterval, known.MonthDayNanoInterval}
	default:
		const longestZone = 256
		if zone := details.Vector(1, 1); zone.Len <= longestZone {
			for _, u := range arrow.TimeUnitValues {
				byUnit = append(byUnit, &arrow.TimestampType{Unit: u, TimeZone: zone.Text()})
			}
		}
	}
	if unit < 0 || unit >= int64(len(byUnit)) {
		return nil
	}
	return byUnit[unit]
}

// Values is where a batch keeps values of some Storage.
type Values struct {
	Array
	// Heaps is the number of buffers that offsets or views point into.
	Heaps     int
	firstHeap int
}

// Values finds a field in a record batch, or the entries in a dictionary batch.
func (b *Batch) Values(f *Field, s Storage) (Values, error) {
	if s.Form == Nothing {
		return Values{Array: Array{Len: b.Rows, Nulls: b.Rows}}, nil
	}
	node, first, heaps := 0, 0, b.buffers.Len-2
	switch views := f.place.views; {
	case b.Rows > MaxElements/max(s.Size, 1), b.IsDictionary && (b.nodes.Len != 1 || heaps < 0):
		return Values{}, b.pages.Fail(flat.ErrDamaged)
	case b.IsDictionary:
	case s.Form == Views:
		node, first, heaps = int(f.place.nodes), b.firstBuffer(f.place), b.viewBuffers[views+1]-b.viewBuffers[views]
	default:
		node, first, heaps = int(f.place.nodes), b.firstBuffer(f.place), 0
	}
	size := int64(b.Rows * s.Size)
	switch s.Form {
	case Bits:
		size = int64(b.Rows+7) / 8
	case Offsets:
		if size, heaps = size+int64(s.Size), 1; b.buffers.Len < first+3 {
			return Values{}, b.pages.Fail(flat.ErrDamaged)
		}
	default:
	}
	v := Values{Array: b.array(node, first, b.Rows), Heaps: heaps, firstHeap: first + 2}
	v.Data = b.buffer(first+1, size)
	return v, b.pages.Err()
}

// Heap finds heap i of some values, and its size.
func (b *Batch) Heap(v *Values, i int, space *body.Workspace) (heap body.Buffer, err error) {
	if i < 0 || i >= v.Heaps {
		return heap, flat.ErrDamaged
	}
	if heap = b.buffer(v.firstHeap+i, 0); b.pages.Err() != nil {
		return heap, b.pages.Err()
	}
	heap.Size, err = space.DecodedSize(heap)
	return heap, err
}
