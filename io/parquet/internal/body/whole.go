package body

import (
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// decompress fills b.page, unless that is done.
func (b *Body) decompress() (err error) {
	if len(b.page) > 0 {
		return nil
	}
	page := resized(b.page, b.Size)
	switch b.Codec {
	case format.Snappy, format.Zstd, format.Lz4Raw:
		err = b.space.decompress(page, b.Extent)
	default:
		err = b.readStream(b.Track().kept(), page, 0)
	}
	if b.page = page; err != nil {
		b.page = page[:0]
	}
	return err
}

func (w *Workspace) decompress(page []byte, e Extent) error {
	stored, err := w.fetch(e.Offset, e.Stored)
	if err != nil {
		return err
	}
	var n int
	switch e.Codec {
	case format.Snappy:
		return unsnap(page, stored)
	case format.Lz4Raw:
		n, err = lz4.UncompressBlock(stored, page)
	default:
		n, err = w.unzstd(page, stored)
	}
	if err == nil && n != len(page) {
		err = ErrDamaged
	}
	return codecError(err)
}

func unsnap(dst, stored []byte) error {
	if n, err := s2.DecodedLen(stored); err != nil || n != len(dst) {
		return ErrDamaged
	}
	_, err := s2.Decode(dst, stored)
	return codecError(err)
}

func (w *Workspace) unzstd(page, stored []byte) (n int, err error) {
	if w.zstd == nil {
		if w.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
			return 0, err
		}
	}
	// The decoder is quicker if it may write a little too far.
	out, err := w.zstd.DecodeAll(stored, page[:0:len(page)+Padding])
	if err == nil && len(out) > 0 && &out[0] != &page[0] {
		copy(page, out)
	}
	return len(out), err
}
