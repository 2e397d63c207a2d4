package cl

import (
	"errors"
	"unsafe"
)

// Queue runs commands in order. Its methods flush each command, so that it
// starts at once and other queues can wait for it.
type Queue uintptr

// Event is the end of a command.
type Event uintptr

const (
	mapRead  = 1 << 0
	mapWrite = 1 << 1
)

// NewQueue makes an in-order queue.
func (c Context) NewQueue() (Queue, error) {
	queue, err := api.createQueue.create(c.handle, uintptr(c.device), 0)
	return Queue(queue), err
}

// Finish waits for all commands.
func (q Queue) Finish() error { return api.finish.call(uintptr(q)) }

// Release frees the queue.
func (q Queue) Release() error { return api.releaseQueue.call(uintptr(q)) }

func (q Queue) flushUnless(err error) error {
	if err != nil {
		return err
	}
	return api.flush.call(uintptr(q))
}

// Map waits until the first bytes of b are in host memory, and returns them.
func (q Queue) Map(b Buffer, bytes int) ([]byte, error) {
	const blocking = 1
	address, err := api.mapBuffer.create(uintptr(q), uintptr(b), blocking, mapRead|mapWrite, 0, uintptr(bytes), 0, 0, 0)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), bytes), nil
}

// Unmap gives back what Map returned, and waits for that.
func (q Queue) Unmap(b Buffer, mapped []byte) error {
	if err := api.unmapMemObject.call(uintptr(q), uintptr(b), uintptr(unsafe.Pointer(&mapped[0])), 0, 0, 0); err != nil {
		return err
	}
	return q.Finish()
}

// Launch queues a kernel over a line of work groups, each of size group.
func (q Queue) Launch(k Kernel, groups int, group [2]int) error {
	items := [2]int{groups * group[0], group[1]}
	return q.flushUnless(api.launch.call(uintptr(q), uintptr(k), 2, 0, uintptr(unsafe.Pointer(&items)), uintptr(unsafe.Pointer(&group)), 0, 0, 0))
}

// Mark returns the end of the commands queued so far. The caller releases it.
func (q Queue) Mark() (Event, error) {
	var e Event
	err := q.flushUnless(api.marker.call(uintptr(q), 0, 0, uintptr(unsafe.Pointer(&e))))
	if err != nil && e != 0 {
		return 0, errors.Join(err, e.Release())
	}
	return e, err
}

// After holds back later commands until e.
func (q Queue) After(e Event) error {
	return q.flushUnless(api.barrier.call(uintptr(q), 1, uintptr(unsafe.Pointer(&e)), 0))
}

// Wait blocks until e, and fails if its command did.
func (e Event) Wait() error { return api.waitForEvents.call(1, uintptr(unsafe.Pointer(&e))) }

// Retain adds a reference.
func (e Event) Retain() error { return api.retainEvent.call(uintptr(e)) }

// Release drops a reference.
func (e Event) Release() error { return api.releaseEvent.call(uintptr(e)) }
