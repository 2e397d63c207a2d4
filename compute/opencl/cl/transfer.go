package cl

import "unsafe"

// Transfer is a copy of equal lines between a buffer and the host, in bytes.
// Host must not be Go's memory, because the copy outlasts the call.
type Transfer struct {
	Buffer                 Buffer
	BufferBytes, Offset    int
	Host                   []byte // its capacity ends where its allocation does, or sooner
	Lines, LineBytes       int
	BufferPitch, HostPitch int
}

// Write queues a copy to the device.
func (q Queue) Write(t Transfer) error { return q.transfer(&api.writeBuffer, &api.writeBufferRect, t) }

// Read queues a copy to the host.
func (q Queue) Read(t Transfer) error { return q.transfer(&api.readBuffer, &api.readBufferRect, t) }

func (q Queue) transfer(flat, rect *function, whole Transfer) error {
	for t := range whole.parts {
		if err := q.enqueue(flat, rect, t); err != nil {
			return err
		}
	}
	return q.flushUnless(nil)
}

func (q Queue) enqueue(flat, rect *function, t Transfer) error {
	host := unsafe.Pointer(&t.Host[0])
	if t.isFlat() {
		return flat.call(uintptr(q), uintptr(t.Buffer), 0, uintptr(t.Offset), uintptr(t.Lines*t.LineBytes), uintptr(host), 0, 0, 0)
	}
	box := struct{ bufferOrigin, hostOrigin, size [3]int }{
		bufferOrigin: [3]int{t.Offset % t.BufferPitch, t.Offset / t.BufferPitch},
		size:         [3]int{t.LineBytes, t.Lines, 1},
	}
	return rect.call(uintptr(q), uintptr(t.Buffer), 0,
		uintptr(unsafe.Pointer(&box.bufferOrigin)), uintptr(unsafe.Pointer(&box.hostOrigin)), uintptr(unsafe.Pointer(&box.size)),
		uintptr(t.BufferPitch), 0, uintptr(t.HostPitch), 0, uintptr(host), 0, 0, 0)
}

// isFlat reports whether the bytes are one unbroken run at both ends.
func (t Transfer) isFlat() bool {
	return t.Lines == 1 || t.BufferPitch == t.LineBytes && t.HostPitch == t.LineBytes
}

// parts cuts a transfer into at most three that any driver accepts. OpenCL refuses
// a rectangle that is "out of bounds", and leaves drivers to say what that means.
// The strictest see the buffer as rows of one pitch, starting at its first byte:
// a line may not run from one row into the next, and the last line counts for a
// whole pitch, padding included.
func (t Transfer) parts(yield func(Transfer) bool) {
	if t.isFlat() {
		yield(t)
		return
	}
	inRow := min(t.LineBytes, t.BufferPitch-t.Offset%t.BufferPitch)
	lastPart := inRow % t.LineBytes // where in a line the rightmost rectangle starts
	if t.Offset+lastPart+t.Lines*t.BufferPitch > t.BufferBytes || lastPart+t.Lines*t.HostPitch > cap(t.Host) {
		// A single line is copied flat, and so has no padding.
		t.Lines--
		if !yield(t.sub(t.Lines, 1, 0, t.LineBytes)) {
			return
		}
	}
	if yield(t.sub(0, t.Lines, 0, inRow)) && inRow < t.LineBytes {
		yield(t.sub(0, t.Lines, inRow, t.LineBytes-inRow))
	}
}

// sub is the transfer of some of the bytes of some of the lines.
func (t Transfer) sub(firstLine, lines, firstByte, bytes int) Transfer {
	t.Offset += firstLine*t.BufferPitch + firstByte
	t.Host = t.Host[firstLine*t.HostPitch+firstByte:]
	t.Lines, t.LineBytes = lines, bytes
	return t
}
