package matio

import (
	"errors"
	"io"
)

// Input is an open input file.
type Input interface {
	io.ReaderAt
	// Name is the path, for messages.
	Name() string
	Size() int64
}

// Format is one kind of matrix file.
type Format interface {
	// Recognises reports whether the file at that path, which starts with these bytes (64,
	// or all of a shorter file), is of this format. One with no signature goes by extension.
	Recognises(name string, start []byte) bool
	// Open reads the file's metadata. The caller closes f after the source.
	Open(f Input, sel Selection) (Source, error)
}

// PairedFormat is a Format whose files cannot be read without another.
type PairedFormat interface {
	Format
	// Companion is the path of that other file, or is empty if no file of that name needs one.
	Companion(name string) string
}

// Encoder writes one kind of matrix file.
type Encoder interface {
	// Extensions lists the file name endings that ask for it, such as ".npy".
	Extensions() []string
	// Layout checks that the format can hold t, and returns the size of the file
	// and the order in which its elements are neighbours. It may return ErrAppendOnly.
	Layout(t Target) (Footprint, error)
	// Create writes everything but the elements to f, the same bytes every time.
	// Elements that f already holds stay, so an interrupted run can go on.
	Create(f File, t Target) (Sink, error)
}

// ErrAppendOnly says that a format holds the matrix, but only if its table.Encoder writes it row by row.
var ErrAppendOnly = errors.New("the format can only take this matrix row by row")
