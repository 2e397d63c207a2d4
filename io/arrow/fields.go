package arrow

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/io/arrow/internal/frame"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/table"
	"github.com/gemmbatch/gemmbatch/io/tabular"
)

// MaxColumns keeps Arrow's writer, at 1 KiB a column, within the smallest budget.
const MaxColumns = 1 << 15

var errBFloat16 = errors.New("the Arrow format has no bfloat16: use dtype float16 or float32, or write NPY")

func checkColumns(count int) error {
	if count > MaxColumns {
		return fmt.Errorf("an Arrow output takes at most %d columns, and there are %d: use layout list", MaxColumns, count)
	}
	return nil
}

// newFrame encodes an output's schema. tensor marks its lists as tensors.
func newFrame(s table.Schema, tensor bool) (frame.File, error) {
	if err := checkColumns(len(s.Fields)); err != nil {
		return frame.File{}, err
	}
	fields := make([]arrow.Field, len(s.Fields))
	for i, name := range distinctNames(s.Fields) {
		from, f := s.Fields[i], &fields[i]
		switch *f = (arrow.Field{Name: name, Type: from.Type, Nullable: true}); {
		case from.Type == nil:
			return frame.File{}, errBFloat16
		case table.Size(from.Type) == 0 && offsetBytes(from.Type) == 0:
			return frame.File{}, fmt.Errorf("the column %q is %s, which cannot be written", name, from.Type)
		case !from.List:
			f.Metadata = extension(from.Type)
		case from.Width == 0: // a fixed size must be positive
			f.Type = arrow.ListOf(from.Type)
		case from.Width > math.MaxInt32:
			return frame.File{}, fmt.Errorf("an Arrow list holds at most %d values, and a row has %d; write NPY", math.MaxInt32, from.Width)
		default:
			item := arrow.Field{Name: "item", Type: from.Type, Nullable: true, Metadata: extension(from.Type)}
			if f.Type = arrow.FixedSizeListOfField(int32(from.Width), item); tensor {
				f.Metadata = arrow.NewMetadata(
					[]string{message.ExtensionNameKey, message.ExtensionMetadataKey},
					[]string{message.TensorExtension, fmt.Sprintf(`{"shape":[%d]}`, from.Width)})
			}
		}
	}
	var metadata arrow.Metadata
	if s.Matrix && s.Rank < 2 {
		metadata = arrow.NewMetadata([]string{tabular.RankKey}, []string{strconv.Itoa(s.Rank)})
	}
	return frame.New(arrow.NewSchema(fields, &metadata))
}

// extension is the metadata of a field of that type.
func extension(t table.Type) arrow.Metadata {
	if t != table.UUID {
		return arrow.Metadata{}
	}
	return arrow.NewMetadata([]string{message.ExtensionNameKey, message.ExtensionMetadataKey}, []string{message.UUIDExtension, ""})
}

// distinctNames gives a repeated name a suffix, as pandas does, because polars refuses it.
func distinctNames(fields []table.Field) []string {
	names, uses := make([]string, len(fields)), map[string]int{}
	for _, f := range fields {
		uses[f.Name] = 0
	}
	for i, f := range fields {
		base := strings.ToValidUTF8(f.Name, "\uFFFD")
		name := base
		for taken := uses[base] > 0; taken; _, taken = uses[name] {
			name = base + "." + strconv.Itoa(uses[base])
			uses[base]++
		}
		uses[name], names[i] = 1, name
	}
	return names
}

// offsetBytes is the size of an offset of text or bytes, and 0 for other types.
func offsetBytes(t table.Type) int {
	switch t.ID() {
	case arrow.STRING, arrow.BINARY:
		return 4
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return 8
	default:
		return 0
	}
}

// valuesIn is the number of a field's values in that many rows.
func valuesIn(f table.Field, rows int) int {
	if f.List {
		return rows * f.Width
	}
	return rows
}

// addLists adds the array of a field's lists, if it has them, and returns how many zeros its buffers take.
func addLists(b *frame.Batch, f table.Field, rows int) (zeros int) {
	if !f.List {
		return 0
	}
	b.Node(rows, 0)
	if b.Buffer(0); f.Width == 0 {
		offsets := 4 * (rows + 1)
		return offsets + b.Buffer(offsets)
	}
	return 0
}
