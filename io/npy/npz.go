package npy

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/shell"
)

// NPZ is the format of numpy.savez and numpy.savez_compressed: a zip archive of
// NPY files.
type NPZ struct{}

// Recognises reports whether a file starts as a zip archive does.
func (NPZ) Recognises(_ string, start []byte) bool {
	return bytes.HasPrefix(start, []byte("PK\x03\x04")) || bytes.HasPrefix(start, []byte("PK\x05\x06"))
}

// Open finds the member that sel.Key names, or the only one, and reads its header.
func (NPZ) Open(f matio.Input, sel matio.Selection) (matio.Source, error) {
	directory := &directoryReader{Input: f, sel: sel}
	archive, err := zip.NewReader(directory, f.Size())
	if directory.err != nil {
		return nil, matio.InFile(f.Name(), directory.err)
	}
	directory.loaded = true
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // nothing is unpacked
		return nil, matio.InFile(f.Name(), fmt.Errorf("the NPZ archive is truncated or damaged: %w", err))
	}
	entry, err := choose(f.Name(), archive.File, sel.Key)
	if err != nil {
		return nil, matio.InFile(f.Name(), err)
	}
	name := fmt.Sprintf("%s, member %q", f.Name(), keyOf(entry))
	source, err := openMember(f, name, entry, sel, directory.bytes)
	return source, matio.InFile(name, err)
}

// directoryReader stops package zip from loading a directory that is too large. That
// runs to the end of the file, so the first read of it shows its length.
type directoryReader struct {
	matio.Input
	sel    matio.Selection
	loaded bool  // later reads are of members
	bytes  int64 // bounds the memory that the directory takes
	err    error
}

func (d *directoryReader) ReadAt(b []byte, offset int64) (int, error) {
	// An entry of 50 bytes takes about 300 in memory.
	const growth = 6
	if !d.loaded {
		d.bytes = max(d.bytes, growth*(d.Size()-offset))
		if d.err = d.sel.Afford("its list of members", d.bytes); d.err != nil {
			return 0, d.err
		}
	}
	return d.Input.ReadAt(b, offset)
}

func keyOf(entry *zip.File) string { return strings.TrimSuffix(entry.Name, ".npy") }

// choose finds the entry for a key, which may be empty.
func choose(path string, entries []*zip.File, key string) (*zip.File, error) {
	var (
		keys   []string
		chosen *zip.File
	)
	for _, entry := range entries {
		// macOS adds a shadow of each file to the archives that it makes.
		isArray := strings.HasSuffix(entry.Name, ".npy") && !strings.HasPrefix(entry.Name, "__MACOSX/")
		if isArray {
			keys = append(keys, keyOf(entry))
		}
		// Of two entries with one name, NumPy reads the later.
		if key == "" && isArray || key != "" && (key == keyOf(entry) || key == entry.Name) {
			chosen = entry
		}
	}
	switch {
	case chosen != nil && (key != "" || len(keys) == 1):
		return chosen, nil
	case slices.ContainsFunc(entries, func(e *zip.File) bool { return strings.HasSuffix(e.Name, "/data.pkl") }):
		return nil, errors.New("it is a PyTorch file: save the tensor with numpy.save(path, tensor.numpy())")
	case len(keys) == 0:
		return nil, errors.New("it is a zip archive with no NPY file in it")
	case key != "":
		return nil, fmt.Errorf("it has no member %q, only %s", key, matio.Names(keys))
	case slices.Contains(keys, "format") && slices.Contains(keys, "shape") && slices.Contains(keys, "data"):
		return nil, fmt.Errorf("it is a SciPy sparse matrix, with the members %s. Save it as a dense one with:%s", matio.Names(keys), shell.Python("numpy, scipy.sparse",
			`m = scipy.sparse.load_npz(path).tocsr(); m.toarray(out=numpy.lib.format.open_memmap(path + ".npy", "w+", m.dtype, m.shape))`, path))
	default:
		return nil, fmt.Errorf("it has %d members, %s: choose one, as with `key: %s`", len(keys), matio.Names(keys), keys[0])
	}
}

func openMember(f matio.Input, name string, entry *zip.File, sel matio.Selection, directoryBytes int64) (matio.Source, error) {
	const (
		encrypted = 1    // a flag
		bestRatio = 1032 // that deflate can reach
	)
	offset, err := entry.DataOffset()
	if err != nil {
		return nil, fmt.Errorf("the archive is damaged: %w", err)
	}
	packed, size := entry.CompressedSize64, entry.UncompressedSize64
	switch {
	case entry.Flags&encrypted != 0:
		return nil, errors.New("it is encrypted")
	case entry.Method != zip.Store && entry.Method != zip.Deflate:
		return nil, fmt.Errorf("it is compressed by zip method %d: only stored and deflated members can be read", entry.Method)
	case offset < 0 || offset > f.Size() || packed > uint64(f.Size()-offset),
		entry.Method == zip.Store && size != packed, size/bestRatio > packed:
		return nil, errors.New("the archive is damaged: the member's size disagrees with the file's")
	}
	m := member{packed: io.NewSectionReader(f, offset, int64(packed)), size: int64(size), crc: entry.CRC32}
	var content io.Reader = m.packed
	if entry.Method == zip.Deflate {
		content = io.NewSectionReader(&inflater{member: m}, 0, m.size)
	}
	a, err := readHeader(content, m.size, sel)
	if err != nil {
		return nil, err
	}
	h := a.header()
	h.Format, h.Key, h.SourceBytes = "NPZ of "+h.Format, keyOf(entry), directoryBytes
	if entry.Method == zip.Store {
		h.Chunking = "stored"
		a.stored.Offset += offset
		return a.inCOrder(dense.NewSource(f, name, a.stored, h)), nil
	}
	h.Chunking, h.Compressed, h.ChunkStarts = "deflated", true, []int{0}
	h.ReaderBytes = inflaterBytes + dense.BufferBytes
	return a.inCOrder(&deflated{name: name, member: m, stored: a.stored, header: h}), nil
}
