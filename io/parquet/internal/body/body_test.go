package body

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

// sample has stretches of noise, of one byte, and of what came a little before.
func sample(rng *rand.Rand, size int) []byte {
	data := make([]byte, 0, size)
	for len(data) < size {
		n, back := min(size-len(data), 1+rng.IntN(1<<rng.IntN(19))), 1+rng.IntN(min(len(data), 60_000)+1)
		for kind := rng.IntN(3); n > 0; n-- {
			if kind == 0 && back <= len(data) {
				data = append(data, data[len(data)-back])
			} else {
				data = append(data, byte(rng.Uint32())*byte(kind&1))
			}
		}
	}
	return data
}

// snappyBlocks is as the reference encoder makes it.
func snappyBlocks(data []byte) []byte {
	stored := binary.AppendUvarint(nil, uint64(len(data)))
	for block := range slices.Chunk(data, blockBytes) {
		encoded := s2.EncodeSnappy(nil, block)
		_, n := binary.Uvarint(encoded)
		stored = append(stored, encoded[n:]...)
	}
	return stored
}

func lz4Block(data []byte) []byte {
	stored := make([]byte, lz4.CompressBlockBound(len(data)))
	n, _ := lz4.CompressBlock(data, stored, nil) // it has room
	return stored[:n]
}

// hadoopFrames has several blocks to a frame, as Spark's do.
func hadoopFrames(data []byte) (stored []byte) {
	for frame := range slices.Chunk(data, 500_000) {
		stored = binary.BigEndian.AppendUint32(stored, uint32(len(frame)))
		for block := range slices.Chunk(frame, 200_000) {
			encoded := lz4Block(block)
			stored = append(binary.BigEndian.AppendUint32(stored, uint32(len(encoded))), encoded...)
		}
	}
	return stored
}

func through[W io.WriteCloser](open func(io.Writer) W) func([]byte) []byte {
	return func(data []byte) []byte {
		var stored bytes.Buffer
		w := open(&stored)
		_, _ = w.Write(data) // a buffer takes everything
		w.Close()
		return stored.Bytes()
	}
}

var encoders = []struct {
	codec  format.CompressionCodec
	encode func([]byte) []byte
}{
	{format.Uncompressed, slices.Clone[[]byte]}, {format.Snappy, snappyBlocks}, {format.Lz4Raw, lz4Block}, {format.Lz4, lz4Block}, {format.Lz4, hadoopFrames},
	{format.Gzip, through(gzip.NewWriter)},
	{format.Brotli, through(func(w io.Writer) *brotli.Writer { return brotli.NewWriterLevel(w, 1) })},
	{format.Zstd, through(func(w io.Writer) *zstd.Encoder {
		e, _ := zstd.NewWriter(w, zstd.WithWindowSize(1<<20)) // the option is valid
		return e
	})},
}

// open puts stored bytes after something like a page's header.
func open(b *Body, codec format.CompressionCodec, stored []byte, size int, sparingly bool) error {
	const header = 17
	space := NewWorkspace(bytes.NewReader(append(make([]byte, header), stored...)))
	return b.Open(space, Extent{Offset: header, Stored: len(stored), Size: size, Codec: codec}, Use{Sparingly: sparingly})
}

func checkAnywhere(t *testing.T, rng *rand.Rand, b *Body, data []byte) {
	t.Helper()
	for i := range 12 {
		offset := rng.IntN(len(data))
		n, track := min(len(data)-offset, rng.IntN(1<<rng.IntN(20))), b.Track().Next(i%2)
		if i == 0 {
			offset, n = 0, len(data)
		}
		got := make([]byte, n)
		expect.NoError(t, track.Read(got, offset))
		view, err := track.View(offset+max(0, n-ViewBytes), min(n, ViewBytes))
		if expect.NoError(t, err); !bytes.Equal(got, data[offset:][:n]) || !bytes.HasSuffix(got, view) || cap(view) < len(view)+Padding {
			t.Fatalf("%s: %d bytes from %d of %d differ", b.Codec, n, offset, len(data))
		}
	}
}

func TestEveryCodecFromAnyOffset(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var b Body // keeps its buffers throughout
	for _, size := range []int{1, 100, blockBytes, 2*blockBytes + 1, 700_000, WholeBytes + 100_000} {
		data := sample(rng, size)
		for _, e := range encoders {
			stored := e.encode(data)
			for _, sparingly := range []bool{false, true} {
				expect.NoError(t, open(&b, e.codec, stored, size, sparingly))
				checkAnywhere(t, rng, &b, data)
				expect.NoError(t, open(&b, e.codec, stored, size, sparingly))
				if b.Stored--; e.codec != format.Uncompressed && b.Track().Read(make([]byte, size), 0) == nil {
					t.Errorf("%s: %d bytes were read without the last that was stored", e.codec, size)
				}
			}
		}
	}
}

func TestSnappyWithoutBlocks(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	data := sample(rng, WholeBytes+1)
	var b Body
	expect.NoError(t, open(&b, format.Snappy, s2.EncodeSnappy(nil, data[:WholeBytes]), WholeBytes, true))
	if unsplit, known := b.space.Unsplit(b.Extent); !unsplit || !known {
		t.Error("it is taken to have blocks")
	}
	checkAnywhere(t, rng, &b, data[:WholeBytes])
	expect.NoError(t, open(&b, format.Snappy, s2.EncodeSnappy(nil, data), len(data), true))
	expect.Error(t, b.Track().Read(data, 0), "smaller pages")
}

// FuzzBody checks that the decoders written here agree with the libraries', where both succeed.
func FuzzBody(f *testing.F) {
	data := sample(rand.New(rand.NewPCG(5, 6)), 70_000)
	for _, e := range encoders {
		f.Add(e.encode(data[:300]), uint32(300), uint8(e.codec))
		f.Add(e.encode(make([]byte, len(data))), uint32(len(data)), uint8(e.codec))
	}
	f.Fuzz(func(t *testing.T, stored []byte, size uint32, codec uint8) {
		var results [2][]byte
		for i := range results {
			var b Body
			c, n := format.CompressionCodec(codec), int(size%(4*blockBytes))
			if CheckCodec(c) != nil || open(&b, c, stored, n, i == 1) != nil {
				return
			}
			results[i] = make([]byte, n)
			if err := b.Track().Read(results[i], 0); err != nil {
				if !errors.Is(err, ErrDamaged) && !errors.Is(err, errUnsplit) {
					t.Errorf("%s gave %v", c, err)
				}
				return
			}
		}
		if !bytes.Equal(results[0], results[1]) {
			t.Error("the two ways of decompressing differ")
		}
	})
}
