package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

func TestTablesAndShardsAsPeopleSaveThem(t *testing.T) {
	dir, program := t.TempDir(), released(t, "gemmbatch")
	succeed(t, "", need.Python(t, "numpy", "pandas", "polars", "pyarrow"), "testdata/tables.py", dir)
	text, err := os.ReadFile(filepath.Join(dir, "cases.json"))
	check(t, err)
	var cases []struct {
		sample
		Code    int
		Written string // the result's type, if that matters
	}
	check(t, json.Unmarshal(text, &cases))
	for _, c := range cases {
		t.Run(string(c.Input), func(t *testing.T) {
			output := filepath.Join(t.TempDir(), "x.npy")
			got := invoke(t, dir, program, "eval", "X * 1", "X="+string(c.Input), "-o", output)
			if got.code != c.Code {
				t.Fatalf("exit %d, want %d: %s", got.code, c.Code, got.stderr)
			}
			for _, word := range c.ErrorMentions {
				if !strings.Contains(got.stderr, word) {
					t.Errorf("the error lacks %s: %s", word, got.stderr)
				}
			}
			if c.Code == 0 {
				c.checkValues(t, load(t, output))
			}
			if c.Written != "" && !strings.Contains(succeed(t, dir, program, "info", output), c.Written) {
				t.Errorf("the result is not %s", c.Written)
			}
		})
	}
}

var memoryAdvice = regexp.MustCompile(`needs --memory (\d+)MiB`)

func TestLargeMetadataStaysWithinTheLimit(t *testing.T) {
	dir := t.TempDir()
	succeed(t, "", need.Python(t, "numpy", "pyarrow"), "testdata/metadata.py", dir)
	for _, input := range []string{"columns.arrow", "wide/*", "dictionaries.arrow", "pandas.arrow", "{path: members.npz, key: a}", "names/**"} {
		t.Run(input, func(t *testing.T) {
			writeFile(t, filepath.Join(dir, "job.yaml"), "inputs:\n  X: "+input+"\nsteps:\n  s: sum(nan_to_num(X[:, :1]))\noutputs: {s: s.npy}\n")
			got := runWithin(t, dir, 48)
			if advice := memoryAdvice.FindStringSubmatch(got.stderr); got.code == exitRefused && advice != nil {
				enough, _ := strconv.ParseInt(advice[1], 10, 64)
				got = runWithin(t, dir, enough)
			}
			if got.code != 0 {
				t.Fatalf("exit %d: %s", got.code, got.stderr)
			}
			if sum := load(t, filepath.Join(dir, "s.npy")).At(0, 0); sum != 1 {
				t.Errorf("the sum is %g", sum)
			}
		})
	}
}

// runWithin runs job.yaml, and checks its peak whether or not it succeeds.
func runWithin(t *testing.T, dir string, mebibytes int64) outcome {
	t.Helper()
	got := invoke(t, dir, released(t, "gemmbatch"), "run", "job.yaml", "--memory", fmt.Sprint(mebibytes, "MiB"), "--report", "-")
	var report struct {
		Peak int64 `json:"peak_memory_bytes"`
	}
	check(t, json.Unmarshal([]byte(got.stdout), &report))
	t.Logf("exit %d, peak %s of %d MiB", got.code, sizeText(report.Peak), mebibytes)
	if report.Peak == 0 || report.Peak > mebibytes<<20 {
		t.Error("the peak is not within the limit")
	}
	return got
}
