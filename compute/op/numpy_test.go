package op_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/op"
	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

// question is Python to evaluate on row-major matrices of one size, whose values the type holds.
type question struct {
	Python     string
	DType      matrix.DType
	Rows, Cols int
	Operands   []string
	op.Parameters
	values [][]float64
}

// operand is one of them, in the question's type.
func (q question) operand(i int, order matrix.Order) matrix.View {
	v := matrix.New(q.DType, q.Rows, q.Cols, order)
	matrix.Copy(v, matrix.View{Layout: matrix.Dense(matrix.Float64, q.Rows, q.Cols, matrix.RowMajor), Data: matrix.Bytes(q.values[i])})
	return v
}

// answer has NumPy's result, and that of a higher precision: rounded, and the rest in ulp.
type answer struct{ numpy, rounded, rest []float64 }

// ask puts all the questions to one Python process.
func ask(t *testing.T, questions []question) []answer {
	var input bytes.Buffer
	for _, q := range questions {
		if err := json.NewEncoder(&input).Encode(q); err != nil {
			t.Fatal(err)
		}
		for _, values := range q.values {
			input.Write(matrix.Bytes(values))
		}
	}
	command := exec.CommandContext(t.Context(), need.Python(t, "numpy"), "testdata/answers.py")
	command.Stdin, command.Stderr = &input, os.Stderr
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	var answers []answer
	for range questions {
		n := int(binary.LittleEndian.Uint64(output))
		all := matrix.Elements[float64](output[8:][:24*n])
		answers, output = append(answers, answer{all[:n], all[n : 2*n], all[2*n:]}), output[8+24*n:]
	}
	return answers
}

// elements is those of a view, row by row.
func elements(v matrix.View) []float64 {
	wide := matrix.New(matrix.Float64, v.Rows, v.Cols, matrix.RowMajor)
	matrix.Copy(wide, v)
	return matrix.Elements[float64](wide.Data)
}

func roundTo(t matrix.DType, x float64) float64 {
	if t == matrix.Float32 {
		return float64(float32(x))
	}
	return x
}
