// Package npy reads NumPy's NPY and NPZ files and writes NPY.
package npy

import (
	"bytes"
	"io"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
)

// NPY is the format of numpy.save.
type NPY struct{}

// Recognises reports whether a file starts as NPY files do.
func (NPY) Recognises(_ string, start []byte) bool { return bytes.HasPrefix(start, []byte(magic)) }

// Open reads the header and checks the file's size against it.
func (NPY) Open(f matio.Input, sel matio.Selection) (matio.Source, error) {
	a, err := readHeader(io.NewSectionReader(f, 0, f.Size()), f.Size(), sel)
	if err != nil {
		return nil, matio.InFile(f.Name(), err)
	}
	return a.inCOrder(dense.NewSource(f, f.Name(), a.stored, a.header())), nil
}
