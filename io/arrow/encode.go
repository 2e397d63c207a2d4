package arrow

import (
	"errors"
	"io"
	"strconv"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/frame"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/table"
)

const (
	// batchBytes is the most elements that a batch holds, unless its fewest rows take
	// more. Many readers load a batch whole, and some count its items in 32 bits.
	batchBytes = 256 << 20
	// fewestColumnRows keeps a wide table's metadata small beside its data.
	fewestColumnRows = 4096
	// valuesName is the name of an output's only column.
	valuesName = "values"
)

// Extensions implements matio.Encoder and table.Encoder.
func (IPC) Extensions() []string { return []string{".arrow", ".feather"} }

// Layout implements matio.Encoder.
func (IPC) Layout(t matio.Target) (matio.Footprint, error) { return layout(t, batchBytes) }

func layout(t matio.Target, batchBytes int) (matio.Footprint, error) {
	o, err := newOutput(t, batchBytes)
	if err != nil {
		return matio.Footprint{}, err
	}
	if o.vector {
		return matio.Footprint{Bytes: o.size(), Order: matrix.RowMajor}, nil
	}
	return matio.Footprint{Bytes: o.size(), Order: o.order}, nil
}

// Create implements matio.Encoder.
func (IPC) Create(f matio.File, t matio.Target) (matio.Sink, error) { return create(f, t, batchBytes) }

func create(f matio.File, t matio.Target, batchBytes int) (matio.Sink, error) {
	o, err := newOutput(t, batchBytes)
	if err != nil {
		return nil, err
	}
	if err := f.Truncate(o.size()); err != nil {
		return nil, err
	}
	if err := o.writeFrame(f); err != nil {
		return nil, err
	}
	return &sink{file: f, batching: o.batching, settler: dense.NewSettler(f, 0, o.size())}, nil
}

// output is a matrix to be written as a table.
type output struct {
	batching
	frame frame.File
	// full is the message of a full batch. rest is that of a shorter one after those, or is empty.
	full, rest []byte
	end        int64 // of the last batch
}

func newOutput(t matio.Target, batchBytes int) (*output, error) {
	o := &output{batching: batching{dtype: t.DType, rows: t.Rows, cols: t.Cols}}
	fields := []table.Field{{Name: valuesName, Type: table.TypeOf(t.DType)}}
	switch {
	case t.Rank < 2:
		o.vector, o.order, o.rows, o.cols = true, matrix.ColMajor, t.Cols, 1
	case t.Layout == matio.LayoutColumns && t.Cols > 0: // rows need a column
		if err := checkColumns(t.Cols); err != nil {
			return nil, err
		}
		o.order, fields = matrix.ColMajor, columnFields(t)
	default:
		fields[0].List, fields[0].Width = true, t.Cols
	}
	tensor := t.Layout == matio.LayoutTensor && !o.vector
	if t.DType == matrix.Bool && tensor {
		return nil, errors.New("an Arrow tensor cannot hold bools: use layout list, or dtype uint8")
	} else if t.DType == matrix.Bool {
		return nil, matio.ErrAppendOnly // neighbouring rectangles would share bytes, even between machines
	}
	var err error
	if o.frame, err = newFrame(table.Schema{Fields: fields, Matrix: true, Rank: t.Rank}, tensor); err != nil {
		return nil, err
	}
	o.batchRows = max(1, batchBytes/(max(o.cols, 1)*t.DType.Size()))
	if o.order == matrix.ColMajor {
		o.batchRows = max(1, o.batchRows/fewestColumnRows) * fewestColumnRows
	}
	o.place(fields)
	return o, nil
}

// columnFields numbers the columns if they have no names.
func columnFields(t matio.Target) []table.Field {
	fields := make([]table.Field, t.Cols)
	for i := range fields {
		if fields[i] = (table.Field{Name: strconv.Itoa(i), Type: table.TypeOf(t.DType)}); len(t.ColumnNames) == t.Cols {
			fields[i].Name = t.ColumnNames[i]
		}
	}
	return fields
}

// place finds where the batches lie.
func (o *output) place(fields []table.Field) {
	batch := func(rows int) (message []byte, bytes int64) {
		var b frame.Batch
		for _, f := range fields {
			addLists(&b, f, rows)
			b.Node(valuesIn(f, rows), 0)
			b.Buffer(0)
			b.Buffer(valuesIn(f, rows) * o.dtype.Size())
		}
		message = b.AppendMessage(nil, rows)
		return message, int64(len(message)) + b.BodyBytes
	}
	o.full, o.pitch = batch(o.batchRows)
	o.firstBody, o.end = int64(len(o.frame.Head)+len(o.full)), int64(len(o.frame.Head))+int64(o.rows/o.batchRows)*o.pitch
	if rows := o.rows % o.batchRows; rows > 0 {
		var bytes int64
		o.rest, bytes = batch(rows)
		o.end += bytes
	}
}

func (o *output) size() int64 {
	return o.end + o.frame.TailBytes(int64((o.rows+o.batchRows-1)/o.batchRows))
}

// blocks is a frame.Blocks.
func (o *output) blocks(visit func(frame.Block)) error {
	for at := int64(len(o.frame.Head)); at < o.end; at += o.pitch {
		visit(frame.Block{Offset: at, MessageBytes: int32(len(o.full)), BodyBytes: min(o.pitch, o.end-at) - int64(len(o.full))})
	}
	return nil
}

// writeFrame writes all but the batches' bodies. What the elements leave of those is zeros.
func (o *output) writeFrame(f io.WriterAt) error {
	_, err := f.WriteAt(o.frame.Head, 0)
	for batch := 0; err == nil && batch*o.batchRows < o.rows; batch++ {
		message := o.full
		if o.rows-batch*o.batchRows < o.batchRows {
			message = o.rest
		}
		_, err = f.WriteAt(message, int64(len(o.frame.Head))+int64(batch)*o.pitch)
	}
	if err != nil {
		return err
	}
	return o.frame.Tail(io.NewOffsetWriter(f, o.end), o.blocks)
}
