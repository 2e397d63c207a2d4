package main

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/pipeline/state"
)

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("SAMPLES", filepath.Join(repository, "io", "testdata"))
			env.Setenv("GORACE", os.Getenv("GORACE"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "matrix": writeMatrix, "integers": writeIntegers, "hold": hold, "bytes": writeBytes},
	})
}

// exits CODE PROGRAM ARGUMENTS... runs a program that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit status %d, want %s", code, args[0])
	}
}

// matrix FILE DTYPE ROW... writes a matrix. A row is numbers parted by commas, and
// RxC in place of the rows is a matrix of ones.
func writeMatrix(ts *testscript.TestScript, _ bool, args []string) {
	dtype := matrix.Bool
	for dtype < matrix.Float64 && dtype.String() != args[1] {
		dtype++
	}
	var rows, cols int
	var values matrix.View
	if _, err := fmt.Sscanf(args[2], "%dx%d", &rows, &cols); err == nil {
		values = matrix.New(matrix.Float64, rows, cols, matrix.RowMajor)
		matrix.Fill(values, 1)
	} else {
		var numbers []float64
		for text := range strings.SplitSeq(strings.Join(args[2:], ","), ",") {
			number, err := strconv.ParseFloat(text, 64)
			ts.Check(err)
			numbers = append(numbers, number)
		}
		values = doubles(len(args[2:]), numbers)
	}
	ts.Check(save(ts.MkAbs(args[0]), matrixTarget(dtype, values.Rows, values.Cols), values))
}

// integers FILE DTYPE ROW... is matrix for 64-bit integers, with all their digits.
func writeIntegers(ts *testscript.TestScript, _ bool, args []string) {
	var bits []uint64
	for text := range strings.SplitSeq(strings.Join(args[2:], ","), ",") {
		magnitude, err := strconv.ParseUint(strings.TrimPrefix(text, "-"), 10, 64)
		if ts.Check(err); text[0] == '-' {
			magnitude = -magnitude
		}
		bits = append(bits, magnitude)
	}
	dtype, rows := map[string]matrix.DType{"int64": matrix.Int64, "uint64": matrix.Uint64}[args[1]], len(args[2:])
	values := matrix.View{Layout: matrix.Dense(dtype, rows, len(bits)/rows, matrix.RowMajor), Data: matrix.Bytes(bits)}
	ts.Check(save(ts.MkAbs(args[0]), matrixTarget(dtype, rows, values.Cols), values))
}

// bytes FILE HEX... writes those bytes.
func writeBytes(ts *testscript.TestScript, _ bool, args []string) {
	data, err := hex.DecodeString(strings.Join(args[1:], ""))
	ts.Check(errors.Join(err, os.WriteFile(ts.MkAbs(args[0]), data, 0o666)))
}

// hold OUTPUT locks an output as another run would, until the script ends.
func hold(ts *testscript.TestScript, _ bool, args []string) {
	claim, err := lockOutput(ts.MkAbs(args[0]))
	ts.Check(err)
	ts.Defer(claim.Release)
}

func lockOutput(path string) (*state.Claim, error) {
	resolved, err := state.Resolve(path)
	if err != nil {
		return nil, err
	}
	return state.Lock(context.Background(), state.Request{Outputs: []string{resolved}})
}

func TestHelpFitsEightyColumns(t *testing.T) {
	pages := [][]string{{"--help"}, {"completion", "--help"}}
	for _, command := range commands() {
		pages = append(pages, []string{command.Name, "--help"})
	}
	for _, words := range pages {
		lines := strings.Split(succeed(t, "", "gemmbatch", words...), "\n")
		if i := slices.IndexFunc(lines, func(line string) bool { return len([]rune(line)) > 80 }); i >= 0 {
			t.Errorf("%q has a long line: %s", words, lines[i])
		}
	}
}
