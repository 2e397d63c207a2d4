package body

import "github.com/parquet-go/parquet-go/format"

// Demand is the most that some extents ask of a Body.
type Demand struct {
	Codec format.CompressionCodec
	// Size bounds an extent's, and Window is as in its Use.
	Size, Window int
	// Whole says that extents are opened without Sparingly, and Sparingly with it.
	Whole, Sparingly bool
	Tracks           int
}

// Bytes bounds the memory of the Body, and that of its Workspace.
func (d Demand) Bytes() (own, shared int64) {
	withSpare := func(n int) int64 { return int64(n + n/spareShare + Padding) }
	page := min(d.Size, WholeBytes)
	// The workspace holds a page while its checksum is compared.
	if shared = ViewBytes + Padding + withSpare(storedBound(page)); d.Codec == format.Uncompressed {
		return 0, shared
	}
	if d.Whole {
		own = withSpare(page)
	}
	const zstdBytes, gzipBytes, brotliBytes = 768 << 10, 64 << 10, 256 << 10 // decoders, beyond their windows
	each, tracks := int64(sourceBytes+trackBytes), int64(min(d.Tracks, MostTracks))
	if d.Size <= WholeBytes && !d.Sparingly {
		tracks = 1
	}
	switch d.Codec {
	case format.Snappy:
		each = withSpare(min(d.Size, blockBytes))
	case format.Zstd:
		// A stream makes room for as much again as its window, up to 1 MiB.
		window := max(d.Window, page)
		if each, shared = each+zstdBytes+int64(window+min(window, 1<<20)), shared+zstdBytes; d.Size <= WholeBytes && !d.Sparingly {
			tracks = 0
		}
	case format.Brotli:
		each += brotliBytes + int64(max(d.Window, 2*page))
	case format.Gzip:
		each += gzipBytes
	default:
		each += lz4Bytes
	}
	return own + tracks*each, shared
}

// Plausible reports whether the codec could make that much of so little. It is asked before memory is set aside for it all.
func Plausible(e Extent) bool {
	ratio := 1 << 16 // ZSTD and Brotli
	switch e.Codec {
	case format.Uncompressed:
		ratio = 1
	case format.Snappy:
		ratio = 22
	case format.Lz4, format.Lz4Raw:
		ratio = 255
	case format.Gzip:
		ratio = 1032
	default:
	}
	return e.Size <= WholeBytes || e.Size/ratio <= e.Stored
}
