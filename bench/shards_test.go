package main

import (
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

func TestShardsAtTinyScale(t *testing.T) {
	table, err := bench(t, "shards", "-python", need.Python(t, "numpy"), "-dir", t.TempDir(), "-scale", "0.02", "-runs", "1", "-only", "product-in-2-shards")
	if err != nil || !strings.Contains(table, "one-shard") {
		t.Fatalf("%v\n%s", err, table)
	}
}
