package expect

import (
	"bytes"
	"encoding/csv"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// SameTable ends the test unless two CSV files have the same cells. Near compares fractions, and
// is told whether the wanted one is written as a float32 would be.
func SameTable(t testing.TB, path, wanted string, near func(got, want float64, single bool) bool) {
	t.Helper()
	rows := func(path string) [][]string {
		text, err := os.ReadFile(path)
		NoError(t, err)
		rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
		NoError(t, err)
		return rows
	}
	sameCell := func(got, want string) bool {
		x, gotErr := strconv.ParseFloat(got, 64)
		y, wantErr := strconv.ParseFloat(want, 64)
		if got == want || gotErr != nil || wantErr != nil || !strings.ContainsAny(want, ".e") {
			return got == want
		}
		return near(x, y, strconv.FormatFloat(y, 'g', -1, 32) == strconv.FormatFloat(y, 'g', -1, 64))
	}
	got, want := rows(path), rows(wanted)
	if len(got) != len(want) {
		t.Fatalf("%s has %d lines, want %d", path, len(got), len(want))
	}
	for i := range want {
		if !slices.EqualFunc(got[i], want[i], sameCell) {
			t.Fatalf("line %d of %s is\n%q, want\n%q", i+1, path, got[i], want[i])
		}
	}
}
