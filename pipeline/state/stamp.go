package state

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/gemmbatch/gemmbatch/io/volume"
)

// stamp tells one state of a file from another. The device number is left out,
// since it differs between boots and between hosts.
type stamp struct {
	Size  int64 `json:"size"`
	Mtime int64 `json:"mtime"`
	Ctime int64 `json:"ctime"`
	// Inode is zero on a file system whose numbers do not last.
	Inode uint64 `json:"inode"`
	// Contents is zero unless the times cannot be relied on, and the file was read.
	Contents uint64 `json:"contents,omitempty"`
}

func (s stamp) matches(other stamp) bool {
	return s.Size == other.Size && s.Mtime == other.Mtime && s.Ctime == other.Ctime &&
		agree(s.Inode, other.Inode) && agree(s.Contents, other.Contents)
}

// agree compares what two looks at a file have both found out. One machine may
// reach the file through a mount that tells less than another's.
func agree[T comparable](a, b T) bool {
	var unknown T
	return a == b || a == unknown || b == unknown
}

// Depth says how far a look at a file goes.
type Depth uint8

const (
	// Times opens no file. It misses writes through memory maps to files in memory.
	Times Depth = iota
	// Contents also reads the files that are in memory.
	Contents
)

// stamper takes the stamps of one look at some files.
type stamper struct {
	depth  Depth
	survey volume.Survey
}

func (s *stamper) stamp(path string) (stamp, volume.Traits, error) {
	var st unix.Stat_t
	traits, err := s.survey.Stat(path, &st)
	found := stamp{Size: st.Size, Mtime: st.Mtim.Nano(), Ctime: st.Ctim.Nano()}
	if !traits.Has(volume.Renumbered) {
		found.Inode = st.Ino
	}
	if traits.Has(volume.InMemory) && s.depth == Contents && st.Mode&unix.S_IFMT == unix.S_IFREG {
		found.Contents = checksum(path, st.Size)
	}
	return found, traits, err
}

const (
	// leastPart is the least of a file that is worth a goroutine.
	leastPart = 4 << 20
	// checksumBytes at a time stay in the processor's cache between copying and summing.
	checksumBytes = 128 << 10
)

var checksumBuffers = sync.Pool{New: func() any { return new([checksumBytes]byte) }}

// checksum is zero only for a file that cannot be read.
func checksum(path string, size int64) uint64 {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return 0
	}
	defer f.Close()
	var starts []int64
	length := max(leastPart, size/maxParallel+1)
	for start := int64(0); start < size; start += length {
		starts = append(starts, start)
	}
	var sums [maxParallel * crc32.Size]byte
	err = each(starts, func(start int64) error {
		buffer, sum := checksumBuffers.Get().(*[checksumBytes]byte), crc32.NewIEEE()
		defer checksumBuffers.Put(buffer)
		_, err := io.CopyBuffer(sum, io.NewSectionReader(f, start, min(length, size-start)), buffer[:])
		binary.LittleEndian.PutUint32(sums[start/length*crc32.Size:], sum.Sum32())
		return err
	})
	if err != nil {
		return 0
	}
	return 1<<32 | uint64(crc32.ChecksumIEEE(sums[:]))
}
