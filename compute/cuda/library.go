package cuda

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// library is a shared library whose functions return a status, zero for success.
type library struct {
	path    string
	handle  uintptr
	missing error // the first symbol that was not found
	// explain gives the name and the meaning of a status.
	explain func(status int32) (name, meaning *byte)
}

func openLibrary(path string) (*library, error) {
	// dlerror must be asked on the thread on which dlopen failed.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	return &library{path: path, handle: handle}, nil
}

// find looks up a function. Check l.missing before calling any.
func (l *library) find(symbol string) function {
	address, err := purego.Dlsym(l.handle, symbol)
	if err != nil {
		l.missing = cmp.Or(l.missing, fmt.Errorf("%s is too old: it lacks %s", l.path, symbol))
	}
	return function{library: l, name: strings.TrimSuffix(symbol, "_v2"), address: address}
}

// function is a C function that takes only integers and pointers.
type function struct {
	library *library
	name    string
	address uintptr
}

// maxArguments is how many cublasGemmEx takes.
const maxArguments = 19

// argumentLists spares each call the allocation of its argument list.
var argumentLists = sync.Pool{New: func() any { return new([maxArguments]uintptr) }}

// raw calls the function and returns its result unread.
func (f function) raw(args ...uintptr) uintptr {
	list := argumentLists.Get().(*[maxArguments]uintptr)
	defer argumentLists.Put(list)
	result, _, _ := purego.SyscallN(f.address, list[:copy(list[:], args)]...)
	return result
}

// call calls the function without allocating. An argument may point at Go
// memory only if that is on the heap and stays reachable.
func (f function) call(args ...uintptr) error { return f.check(int32(f.raw(args...))) }

// fill is call for a function that writes to the caller's variables, passed as
// uintptr(unsafe.Pointer(&local)). The directive moves those to the heap.
//
//go:uintptrescapes
func (f function) fill(args ...uintptr) error { return f.call(args...) }

// result calls a function that stores a T through its first argument.
func result[T any](f function, args ...uintptr) (T, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	value := new(T)
	pinner.Pin(value)
	err := f.call(append([]uintptr{uintptr(unsafe.Pointer(value))}, args...)...)
	return *value, err
}

// check turns a status of the function into an error that names both.
func (f function) check(status int32) error {
	if status == 0 {
		return nil
	}
	return statusError{f, status}
}

type statusError struct {
	function function
	status   int32
}

func (e statusError) Error() string {
	name, meaning := e.function.library.explain(e.status)
	if name == nil || meaning == nil {
		return fmt.Sprintf("%s: status %d", e.function.name, e.status)
	}
	return fmt.Sprintf("%s: %s (%s)", e.function.name, unix.BytePtrToString(meaning), unix.BytePtrToString(name))
}
