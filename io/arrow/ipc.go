// Package arrow reads and writes matrices as Arrow IPC, by rectangle.
//
// Arrow's own Go reader loads and decompresses a whole batch, which can be many
// gigabytes. So Open only checks the metadata and notes where batches lie, and a
// Reader fetches or decodes just the bytes of the rectangle that it is asked for.
package arrow

import (
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/arrow/internal/message"
	"github.com/gemmbatch/gemmbatch/io/table"
)

// IPC is the Arrow IPC format. It reads files (Feather version 2), streams and
// Tensor messages, and writes files.
type IPC struct{}

var (
	_ matio.TableFormat    = IPC{}
	_ matio.CarryingFormat = IPC{}
	_ matio.Encoder        = IPC{}
	_ table.Encoder        = IPC{}
)

// Recognises implements matio.Format.
func (IPC) Recognises(_ string, start []byte) bool { return message.Recognises(start) }

// Open implements matio.Format.
func (IPC) Open(f matio.Input, sel matio.Selection) (matio.Source, error) {
	source, err := open(f, sel)
	if err != nil {
		return nil, matio.InFile(f.Name(), err)
	}
	return source, nil
}

func open(f matio.Input, sel matio.Selection) (matio.Source, error) {
	o, err := startOpening(f, sel)
	if err != nil {
		return nil, err
	}
	if o.contents.Tensor != nil {
		return openTensor(f, o.contents.Tensor), nil
	}
	return o.table()
}

// Columns implements matio.TableFormat.
func (IPC) Columns(f matio.Input, sel matio.Selection, visit func(matio.Column)) error {
	o, err := startOpening(f, sel)
	for i := 0; err == nil && o.first.Rows > 0 && i < o.Len(); i++ {
		visit(o.Column(i))
	}
	return matio.InFile(f.Name(), err)
}
