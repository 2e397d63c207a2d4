package arrow

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/table"
)

const (
	// batchBytes is the most elements that a batch holds, unless its fewest rows take
	// more. Many readers load a batch whole, and some count its items in 32 bits.
	batchBytes = 256 << 20
	// fewestColumnRows keeps a wide table's metadata small beside its data.
	fewestColumnRows = 4096
	// maxColumns keeps Arrow's writer, at 1 KiB a column, within the smallest budget.
	maxColumns = 1 << 15
	// valuesName is the name of an output's only column.
	valuesName = "values"
)

// Extensions implements matio.Encoder.
func (IPC) Extensions() []string { return []string{".arrow", ".feather"} }

// Layout implements matio.Encoder.
func (IPC) Layout(t matio.Target) (matio.Footprint, error) { return layout(t, batchBytes) }

func layout(t matio.Target, batchBytes int) (matio.Footprint, error) {
	o, err := newOutput(t, batchBytes)
	if err != nil {
		return matio.Footprint{}, err
	}
	// Two full batches show what each further one adds.
	further := max(0, o.rows/o.batchRows-2)
	o.rows -= further * o.batchRows
	size, bodies, err := o.writeFrame(nil)
	if err != nil {
		return matio.Footprint{}, err
	}
	if further > 0 {
		size += int64(further) * (bodies[1] - bodies[0] + message.BlockBytes)
	}
	if o.vector {
		return matio.Footprint{Bytes: size, Order: matrix.RowMajor}, nil
	}
	return matio.Footprint{Bytes: size, Order: o.order}, nil
}

// Create implements matio.Encoder.
func (IPC) Create(f matio.File, t matio.Target) (matio.Sink, error) { return create(f, t, batchBytes) }

func create(f matio.File, t matio.Target, batchBytes int) (matio.Sink, error) {
	o, err := newOutput(t, batchBytes)
	if err != nil {
		return nil, err
	}
	size, bodies, err := o.writeFrame(f)
	if err != nil {
		return nil, err
	}
	if err := f.Truncate(size); err != nil {
		return nil, err
	}
	return &sink{file: f, batching: o.batching, bodies: bodies, settler: dense.NewSettler(f, 0, size)}, nil
}

// output is a table to be written.
type output struct {
	batching
	schema *arrow.Schema
	item   arrow.DataType
}

func newOutput(t matio.Target, batchBytes int) (*output, error) {
	item, err := arrowType(t.DType)
	if err != nil {
		return nil, err
	}
	o := &output{item: item, batching: batching{dtype: t.DType, rows: t.Rows, cols: t.Cols}}
	fields := []arrow.Field{{Name: valuesName, Type: item, Nullable: true}}
	var metadata arrow.Metadata
	switch {
	case t.Rank < 2:
		o.vector, o.order, o.rows, o.cols = true, matrix.ColMajor, t.Cols, 1
		metadata = arrow.NewMetadata([]string{rankKey}, []string{strconv.Itoa(t.Rank)})
	case t.Cols == 0: // a fixed size must be positive, and rows need a column
		fields[0].Type = arrow.ListOf(item)
	case t.Layout == matio.LayoutColumns:
		o.order = matrix.ColMajor
		if fields, err = columnFields(t, item); err != nil {
			return nil, err
		}
	case t.Cols > math.MaxInt32:
		return nil, fmt.Errorf("an Arrow list holds at most %d values, and a row has %d; write NPY", math.MaxInt32, t.Cols)
	default:
		fields[0].Type = arrow.FixedSizeListOf(int32(t.Cols), item)
		if t.Layout == matio.LayoutTensor {
			fields[0].Metadata = arrow.NewMetadata(
				[]string{message.ExtensionNameKey, message.ExtensionMetadataKey},
				[]string{message.TensorExtension, fmt.Sprintf(`{"shape":[%d]}`, t.Cols)})
		}
	}
	o.schema = arrow.NewSchema(fields, &metadata)
	o.batchRows = max(1, batchBytes/(max(o.cols, 1)*t.DType.Size()))
	if o.order == matrix.ColMajor {
		o.batchRows = max(1, o.batchRows/fewestColumnRows) * fewestColumnRows
	}
	return o, nil
}

func arrowType(t matrix.DType) (arrow.DataType, error) {
	if t == matrix.BFloat16 {
		return nil, errors.New("the Arrow format has no bfloat16: use dtype float16 or float32, or write NPY")
	}
	if t == matrix.Bool {
		return nil, fmt.Errorf("an Arrow output cannot be %s: give it a dtype such as int32 or float32", t)
	}
	return table.TypeOf(t), nil
}

// columnFields numbers the columns if they have no names. A repeated name gets a
// suffix, as in pandas, because polars refuses it.
func columnFields(t matio.Target, item arrow.DataType) ([]arrow.Field, error) {
	if t.Cols > maxColumns {
		return nil, fmt.Errorf("layout columns takes at most %d columns, and there are %d: use layout list", maxColumns, t.Cols)
	}
	fields := make([]arrow.Field, t.Cols)
	uses := map[string]int{}
	for _, name := range t.ColumnNames {
		uses[name] = 0
	}
	for i := range fields {
		fields[i] = arrow.Field{Name: strconv.Itoa(i), Type: item, Nullable: true}
		if len(t.ColumnNames) != t.Cols {
			continue
		}
		base := strings.ToValidUTF8(t.ColumnNames[i], "\uFFFD")
		name := base
		for taken := uses[base] > 0; taken; _, taken = uses[name] {
			name = base + "." + strconv.Itoa(uses[base])
			uses[base]++
		}
		uses[name], fields[i].Name = 1, name
	}
	return fields, nil
}

// writeFrame has Arrow's writer write the table to f, or to nowhere if f is nil,
// and leaves gaps for the elements. It returns the file's size and the offset of
// each batch's elements.
func (o *output) writeFrame(f io.WriterAt) (size int64, bodies []int64, err error) {
	// The writer wants the elements in memory, so it is given address space that stays untouched.
	longest := max(o.lineItems(min(o.batchRows, o.rows))*o.dtype.Size(), 4*(min(o.batchRows, o.rows)+1))
	blank, err := unix.Mmap(-1, 0, longest, unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return 0, nil, fmt.Errorf("reserving address space for an Arrow batch: %w", err)
	}
	defer func() { err = errors.Join(err, unix.Munmap(blank)) }()

	out := &gapWriter{file: f, gap: unsafe.SliceData(blank)}
	w, err := ipc.NewFileWriter(out, ipc.WithSchema(o.schema))
	if err != nil {
		return 0, nil, err
	}
	var record arrow.Record
	for row := 0; row < o.rows; row += o.batchRows {
		if rows := min(o.batchRows, o.rows-row); record == nil || rows < o.batchRows {
			record = o.record(blank, rows)
		}
		out.firstGap = 0
		if err := w.Write(record); err != nil {
			return 0, nil, err
		}
		bodies = append(bodies, out.firstGap)
	}
	err = w.Close()
	return out.offset, bodies, err
}

// lineItems is the number of elements in each buffer of a batch.
func (o *output) lineItems(rows int) int {
	if o.order == matrix.ColMajor {
		return rows
	}
	return rows * o.cols
}

// record is a batch whose buffers all start at blank.
func (o *output) record(blank []byte, rows int) arrow.Record {
	items := o.lineItems(rows)
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(blank[:items*o.dtype.Size()])}
	data := array.NewData(o.item, items, buffers, nil, 0, 0)
	if o.order == matrix.RowMajor {
		buffers = []*memory.Buffer{nil}
		if o.cols == 0 { // the offsets are zeros, as a gap is
			buffers = append(buffers, memory.NewBufferBytes(blank[:4*(rows+1)]))
		}
		data = array.NewData(o.schema.Field(0).Type, rows, buffers, []arrow.ArrayData{data}, 0, 0)
	}
	columns := make([]arrow.Array, o.schema.NumFields())
	column := array.MakeFromData(data)
	for i := range columns {
		columns[i] = column
	}
	return array.NewRecord(o.schema, columns, int64(rows))
}

// gapWriter writes in sequence, but skips over each buffer that starts at gap.
type gapWriter struct {
	file             io.WriterAt
	gap              *byte
	offset, firstGap int64
}

func (w *gapWriter) Write(p []byte) (int, error) {
	switch {
	case unsafe.SliceData(p) == w.gap:
		if w.firstGap == 0 {
			w.firstGap = w.offset
		}
	case w.file != nil:
		if n, err := w.file.WriteAt(p, w.offset); err != nil {
			return n, err
		}
	}
	w.offset += int64(len(p))
	return len(p), nil
}

// Seek only tells the position, which is all that Arrow's writer asks.
func (w *gapWriter) Seek(int64, int) (int64, error) { return w.offset, nil }
