package computetest

import (
	"bytes"
	"fmt"
	"sync"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

// checkCopies moves rectangles of any alignment between unlike strides.
func checkCopies(r rig) {
	const size = 40
	for i := range 32 {
		dtype := []matrix.DType{matrix.Int8, matrix.Float16, matrix.Float32, matrix.Float64}[i&3]
		order := matrix.Order(i >> 2 & 1)
		shape := [][2]int{{size, size}, {1, 9}, {11, 1}, {13, 7}}[i>>3]
		place := func() matrix.Rect {
			return matrix.Rect{Row: r.rand.IntN(size - shape[0] + 1), Col: r.rand.IntN(size - shape[1] + 1), Rows: shape[0], Cols: shape[1]}
		}
		newView := func(margin bool) block { return r.newBlock(dtype, size, size, order, margin) }
		src, via, dst := newView(false), newView(i%3 != 0), newView(i%3 == 1)
		from, through, to := place(), place(), place()
		r.randomize(src.view)

		r.upload(r.stream, via)
		r.must(r.stream.Upload(via.tile.Sub(through), src.view.Sub(from)))
		r.must(r.stream.Download(dst.view.Sub(to), via.tile.Sub(through)))
		r.download(r.stream, via)
		r.finish(r.stream)

		for rect, b := range map[*matrix.Rect]block{&through: via, &to: dst} {
			want := bytes.Repeat([]byte{poison}, len(b.wholeView.Data))
			matrix.Copy(matrix.View{Layout: b.view.Layout, Data: want[b.tile.Offset:]}.Sub(*rect), src.view.Sub(from))
			if !bytes.Equal(b.wholeView.Data, want) {
				r.Fatalf("%s, order %s: the copy from %v through %v to %v is wrong", dtype, order, from, through, to)
			}
		}
	}
}

// checkPlacedCopies moves padded lines to and from every offset within two strides,
// in a buffer that ends with the last of them. Tiles that share one allocation lie
// like this: a line may start anywhere between two multiples of the stride.
func checkPlacedCopies(r rig) {
	const lines, width, stride = 3, 5, 8
	layout := matrix.Dense(matrix.Float32, lines, width, matrix.RowMajor)
	layout.Stride = stride
	for skipped := range 2 * stride {
		offset := 4 * skipped
		via := r.newBlock(matrix.Float32, 1, (offset+layout.Span())/4, matrix.RowMajor, false)
		src, dst := r.newBlock(matrix.Float32, lines, width, matrix.RowMajor, false), r.newBlock(matrix.Float32, lines, width, matrix.RowMajor, false)
		tile := compute.Tile{Layout: layout, Buffer: via.tile.Buffer, Offset: offset}
		r.randomize(src.view)
		want := bytes.Clone(via.wholeView.Data)
		matrix.Copy(matrix.View{Layout: layout, Data: want[offset:]}, src.view)

		r.upload(r.stream, via)
		r.must(r.stream.Upload(tile, src.view))
		r.must(r.stream.Download(dst.view, tile))
		r.download(r.stream, via)
		r.finish(r.stream)
		if !bytes.Equal(via.wholeView.Data, want) || !bytes.Equal(dst.wholeView.Data, src.wholeView.Data) {
			r.Fatalf("the copy through offset %d is wrong", offset)
		}
	}
}

// checkEvents passes products through one set of device tiles on three streams,
// with three events used over and over and no waiting on the host until the end.
func checkEvents(r rig) {
	up, work, down := r.newStream(1), r.stream, r.newStream(1)
	uploaded, multiplied, downloaded := r.newEvent(), r.newEvent(), r.newEvent()
	r.must(downloaded.Sync())

	products := make([]product, 6)
	wants := make([]expectation, len(products))
	for i := range products {
		products[i] = r.newProduct(form{m: 70, n: 40, k: 50})
		p := &products[i]
		wants[i] = p.expect()
		if slot := products[0]; !r.info.Shared {
			p.a.tile, p.b.tile, p.c.tile = slot.a.tile, slot.b.tile, slot.c.tile
		}
	}
	for _, p := range products {
		r.must(up.Wait(multiplied))
		if !r.info.Shared {
			r.must(up.Upload(p.a.tile, p.a.view))
			r.must(up.Upload(p.b.tile, p.b.view))
		}
		r.must(up.Record(uploaded))

		r.must(work.Wait(uploaded))
		r.must(work.Wait(downloaded))
		r.must(work.Gemm(p.gemm()))
		r.must(work.Record(multiplied))

		r.must(down.Wait(multiplied))
		if !r.info.Shared {
			r.must(down.Download(p.c.view, p.c.tile))
		}
		r.must(down.Record(downloaded))
	}
	r.must(downloaded.Sync())
	for i, p := range products {
		r.must(wants[i].compare(p.c.view))
	}
}

// checkGoroutines allocates and multiplies from several goroutines at once.
// Where the contract allows it, two of them share a stream.
func checkGoroutines(r rig) {
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() {
			r.Run(fmt.Sprint(i), func(t *testing.T) {
				r.with(func(own rig) {
					if i < 2 && !r.info.Shared {
						own.stream = r.stream
					}
					for orders := range 4 {
						f := form{m: 50 + i, n: 50 + i, k: 30, orders: orders, margin: true, accumulate: orders == i}
						f.triangle = compute.Triangle(orders % 3)
						own.check(own.newProduct(f))
					}
				})(t)
			})
		})
	}
	group.Wait()
}
