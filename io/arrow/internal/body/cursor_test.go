package body

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/gemmbatch/gemmbatch/io/arrow/internal/flat"
)

// mixedBytes has stretches of noise, and runs that repeat what came up to 64 KiB before.
func mixedBytes(rng *rand.Rand, n int) []byte {
	b := make([]byte, 0, n+150_000)
	for len(b) < n {
		run, back := 1+rng.IntN(150_000), 1+rng.IntN(lz4Reach-1)
		repeat := back <= len(b) && rng.IntN(2) == 0
		for range run {
			if repeat {
				b = append(b, b[len(b)-back])
			} else {
				b = append(b, byte(rng.Uint32()))
			}
		}
	}
	return b[:n]
}

// randomLZ4 is a frame with any of the options that writers use, and perhaps short blocks.
func randomLZ4(t testing.TB, rng *rand.Rand, data []byte) []byte {
	flags, sizeCode, ragged := 0x40|byte(rng.IntN(16))<<2, 4+rng.IntN(2), rng.IntN(3) == 0
	frame := append(binary.LittleEndian.AppendUint32(nil, lz4Magic), flags, byte(sizeCode<<4))
	if flags&0x08 != 0 {
		frame = binary.LittleEndian.AppendUint64(frame, uint64(len(data)))
	}
	frame = append(frame, 0)
	for done := 0; done < len(data); {
		n := min(len(data)-done, 1<<(8+2*sizeCode))
		if ragged {
			n = 1 + rng.IntN(n)
		}
		var history []byte
		if flags&0x20 == 0 {
			history = data[:done]
		}
		block := make([]byte, lz4.CompressBlockBound(n))
		length, err := lz4.CompressBlockWithDict(data[done:done+n], block, history)
		if err != nil {
			t.Fatal(err)
		}
		word := uint32(length)
		if block = block[:length]; length == 0 || length >= n {
			word, block = uint32(n)|lz4Verbatim, data[done:done+n]
		}
		frame = append(binary.LittleEndian.AppendUint32(frame, word), block...)
		if flags&0x10 != 0 {
			frame = append(frame, "csum"...)
		}
		done += n
	}
	if frame = append(frame, 0, 0, 0, 0); flags&0x04 != 0 {
		frame = append(frame, "csum"...)
	}
	return frame
}

func randomZSTD(t *testing.T, rng *rand.Rand, data []byte) []byte {
	w, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(128<<10<<rng.IntN(3)))
	if err != nil {
		t.Fatal(err)
	}
	return w.EncodeAll(data, nil)
}

// cursorOn points c at a file that holds one compressed buffer.
func cursorOn(c *Cursor, codec Codec, prefix int, frame []byte, size int) *Cursor {
	file := bytes.NewReader(append(binary.LittleEndian.AppendUint64(nil, uint64(prefix)), frame...))
	w := NewWorkspace(file, flat.NewPages(file, file.Size()), new(Survey))
	return c.On(w, Buffer{Length: file.Size(), Size: int64(size), Codec: codec})
}

func TestReadsInAnyOrder(t *testing.T) {
	var c Cursor
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		data := mixedBytes(rng, 1+rng.IntN([]int{100, 100_000, 700_000, 700_000}[seed%4]))
		if seed%3 == 0 { // no block will shrink
			_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data)
		}
		switch seed % 5 {
		case 0:
			cursorOn(&c, ZSTD, len(data), randomZSTD(t, rng, data), len(data))
		case 1:
			cursorOn(&c, LZ4, storedRaw, data, len(data))
		default:
			cursorOn(&c, LZ4, len(data), randomLZ4(t, rng, data), len(data))
		}
		offset, n := 0, len(data)
		for range 30 {
			got := make([]byte, n+1)
			if _, err := c.ReadAt(got[:n], int64(offset)); err != nil || !bytes.Equal(got[:n], data[offset:offset+n]) || got[n] != 0 {
				t.Fatalf("seed %d: %d bytes at %d of %d are wrong: %v", seed, n, offset, len(data), err)
			}
			clear(got) // the caller's memory is the caller's again
			end := offset + n
			offset = []int{end, end, end &^ 0xffff, max(0, end-rng.IntN(10)), rng.IntN(len(data))}[rng.IntN(5)] % len(data)
			n = min(len(data)-offset, []int{1 + rng.IntN(9), 1 + rng.IntN(200_000), 1 << 16, 1 << 18}[rng.IntN(4)])
		}
	}
}

func TestShortOrDamagedFrames(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, size := range []int{1000, 300_000} {
		data := mixedBytes(rng, size)
		for codec, frame := range map[Codec][]byte{LZ4: randomLZ4(t, rng, data), ZSTD: randomZSTD(t, rng, data)} {
			for name, c := range map[string]*Cursor{
				"cut":          cursorOn(new(Cursor), codec, size, frame[:len(frame)/2], size),
				"no magic":     cursorOn(new(Cursor), codec, size, slices.Concat([]byte("junk"), frame[4:]), size),
				"short prefix": cursorOn(new(Cursor), codec, size-1, frame, size),
				"short frame":  cursorOn(new(Cursor), codec, size+1, frame, size+1),
				"short raw":    cursorOn(new(Cursor), codec, storedRaw, data[1:], size),
			} {
				if _, err := c.ReadAt(make([]byte, c.buffer.Size), 0); !errors.Is(err, errDamaged) {
					t.Errorf("%v of %d bytes, %s: got %v", codec, size, name, err)
				}
			}
		}
	}
}

type countingReader struct {
	*bytes.Reader
	requests int
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.requests++
	return r.Reader.ReadAt(p, offset)
}

// frameOf joins blocks, each with its length, in a frame of linked 64 KiB blocks.
func frameOf(words []uint32, blocks ...[]byte) []byte {
	frame := append(binary.LittleEndian.AppendUint32(nil, lz4Magic), 0x40, 0x40, 0)
	for i, block := range blocks {
		frame = append(binary.LittleEndian.AppendUint32(frame, words[i]), block...)
	}
	return append(frame, 0, 0, 0, 0)
}

func TestVerbatimBlocksAreReachedDirectly(t *testing.T) {
	const count = 50
	data := mixedBytes(rand.New(rand.NewPCG(2, 2)), count*lz4Reach)
	frame := frameOf(slices.Repeat([]uint32{lz4Verbatim | lz4Reach}, count), slices.Collect(slices.Chunk(data, lz4Reach))...)
	c := cursorOn(new(Cursor), LZ4, len(data), frame, len(data))
	file := &countingReader{Reader: c.file.(*bytes.Reader)}
	c.file = file
	got, at := make([]byte, 100), len(data)-200
	if _, err := c.ReadAt(got, int64(at)); err != nil || !bytes.Equal(got, data[at:at+100]) || file.requests > 3 || !c.buffer.Seekable() {
		t.Errorf("the last block took %d requests: %v", file.requests, err)
	}
}

// The blocks are uneven, but as many as full ones would be.
func TestAFrameThatOnlySeemsRegular(t *testing.T) {
	data := mixedBytes(rand.New(rand.NewPCG(3, 3)), 2*lz4Reach+10)
	frame := frameOf([]uint32{lz4Verbatim | 10, lz4Verbatim | lz4Reach, lz4Verbatim | lz4Reach}, data[:10], data[10:][:lz4Reach], data[10+lz4Reach:])
	for _, at := range []int{lz4Reach, 2 * lz4Reach} {
		got := make([]byte, 10)
		if _, err := cursorOn(new(Cursor), LZ4, len(data), frame, len(data)).ReadAt(got, int64(at)); err != nil || !bytes.Equal(got, data[at:at+10]) {
			t.Errorf("the bytes at %d are wrong: %v", at, err)
		}
	}
}

// FuzzLZ4 checks that whatever both we and the library can decode comes out the same.
func FuzzLZ4(f *testing.F) {
	rng := rand.New(rand.NewPCG(4, 4))
	for range 8 {
		data := slices.Concat(mixedBytes(rng, 40), bytes.Repeat([]byte("abc"), 50))
		f.Add(randomLZ4(f, rng, data)[7:], uint32(len(data)), uint32(rng.IntN(len(data))))
	}
	f.Fuzz(func(t *testing.T, blocks []byte, size, offset uint32) {
		frame := slices.Concat([]byte("\x04\x22\x4d\x18\x40\x40\xc0"), blocks)
		size = 1 + (size-1)%(4*lz4Reach)
		offset %= size
		got, want := make([]byte, size-offset), make([]byte, size)
		_, err := cursorOn(new(Cursor), LZ4, int(size), frame, int(size)).ReadAt(got, int64(offset))
		if _, theirs := io.ReadFull(lz4.NewReader(bytes.NewReader(frame)), want); err == nil && theirs == nil && !bytes.Equal(got, want[offset:]) {
			t.Errorf("got %x, want %x", got, want[offset:])
		}
	})
}
