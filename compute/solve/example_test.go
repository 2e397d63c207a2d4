package solve_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gemmbatch/gemmbatch/compute"
	"github.com/gemmbatch/gemmbatch/compute/cpu"
	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/solve"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	processor := must(cpu.Backend{}.Open(0))
	defer processor.Close()
	streams := []compute.Stream{must(processor.NewStream(1)), must(processor.NewStream(1))}

	p := solve.Problem{Kind: solve.Eigh, Rows: 2, Cols: 2, K: 1}
	room := p.Room(len(streams))
	memory := must(processor.AllocHost(room.Bytes))
	a := matrix.View{Layout: matrix.Dense(matrix.Float64, 2, 2, matrix.RowMajor), Data: matrix.Bytes([]float64{9, 12, 12, 16})}
	matrix.Copy(room.Inputs[0].In(memory), a)
	err := p.Run(context.Background(), memory, streams)
	w, v := room.Results[0].In(memory), room.Results[1].In(memory)
	fmt.Printf("%.3f [%.3f %.3f] %v\n", w.At(0, 0), v.At(0, 0), v.At(1, 0), err)
	// Output: 25.000 [0.600 0.800] <nil>
}
