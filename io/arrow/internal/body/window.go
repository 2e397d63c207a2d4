package body

import (
	"slices"

	"github.com/gemmbatch/gemmbatch/io/dense"
)

// WindowBytes is the most that a Window holds.
const WindowBytes = 32 << 10

// Window is a Cursor for many short reads. It holds the bytes from the start of its last
// read on, so reads whose starts ascend decode nothing twice. The zero value is ready.
type Window struct {
	cursor Cursor
	word   int
	start  int64
	held   []byte
}

// On points the window at b, whose bytes it reverses word at a time unless that is 0. Reads
// must then be of whole words. It keeps what it holds if it was there already.
func (w *Window) On(space *Workspace, b Buffer, word int) *Window {
	if w.cursor.buffer != b {
		w.held = w.held[:0]
	}
	w.cursor.On(space, b)
	w.word = word
	return w
}

// Peek gives at most WindowBytes from within the buffer's Size. They last until the next read.
func (w *Window) Peek(offset int64, length int) ([]byte, error) {
	kept := w.from(offset)
	if len(kept) >= length {
		return kept[:length], nil
	}
	if w.held == nil {
		w.held = make([]byte, WindowBytes)
	}
	w.start, w.held = offset, w.held[:min(WindowBytes, w.cursor.buffer.Size-offset)]
	n := copy(w.held, kept)
	if err := w.fetch(w.held[n:], offset+int64(n)); err != nil {
		w.held = w.held[:0]
		return nil, err
	}
	return w.held[:length], nil
}

// Read fills p, of any length, from within the buffer's Size.
func (w *Window) Read(p []byte, offset int64) error {
	if len(p) <= WindowBytes/2 {
		held, err := w.Peek(offset, len(p))
		copy(p, held)
		return err
	}
	n := copy(p, w.from(offset))
	return w.fetch(p[n:], offset+int64(n))
}

func (w *Window) from(offset int64) []byte {
	if offset < w.start || offset-w.start > int64(len(w.held)) {
		return nil
	}
	return w.held[offset-w.start:]
}

func (w *Window) fetch(p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	err := dense.ReadFull(&w.cursor, p, offset)
	if w.word > 1 {
		for word := range slices.Chunk(p, w.word) {
			slices.Reverse(word)
		}
	}
	return err
}
