// Package expect fails a test whose call did not end as it should.
package expect

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"
)

// NoError ends the test unless every error is nil.
func NoError(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// Error fails the test unless there is an error that mentions all the words.
func Error(t testing.TB, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error lacks %q: %v", word, err)
		}
	}
}

// SameFile ends the test unless two files have the same bytes.
func SameFile(t testing.TB, path, wanted string) {
	t.Helper()
	got, err := os.ReadFile(path)
	NoError(t, err)
	want, err := os.ReadFile(wanted)
	NoError(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("%s has\n%.2000s\nwant\n%.2000s", path, got, want)
	}
}
