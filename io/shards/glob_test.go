package shards_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/io/shards"
)

// tree makes empty files, and links written as name>target, in a folder whose
// own name looks like a pattern.
func tree(t *testing.T, names string) string {
	t.Helper()
	base := filepath.Join(t.TempDir(), `job [1]*\`)
	for name := range strings.FieldsSeq(names) {
		name, target, link := strings.Cut(name, ">")
		path := filepath.Join(base, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if link {
			expect.NoError(t, os.Symlink(target, path))
		} else {
			expect.NoError(t, os.WriteFile(path, nil, 0o644))
		}
	}
	return base
}

const sampleTree = `10.npy 2.npy 02.npy 1.npy .hidden.npy a[1].npy a1.npy folder.npy/x .gemmbatch/3.npy
	d10/p1.bin d2/p10.bin d2/p9.bin d2-x/p1.bin d2/deep/p3.bin d2/loop>.. run[1]/r.dat run1/s.dat
	links/gone.bin>nowhere links/d>../d10 big/100000000000000000000 big/99999999999999999999`

func TestPatterns(t *testing.T) {
	base := tree(t, sampleTree)
	for pattern, want := range map[string]string{
		"*.npy":        "1.npy 02.npy 2.npy 10.npy a1.npy a[1].npy",
		"./?.npy":      "1.npy 2.npy",
		"[!1a]*.npy":   "02.npy 2.npy",
		"a[1].npy":     "a[1].npy",
		"a[0-9].npy":   "a1.npy",
		".*.npy":       ".hidden.npy",
		"d*/p*.bin":    "d2/p9.bin d2/p10.bin d2-x/p1.bin d10/p1.bin",
		"d2/**/p?.bin": "d2/deep/p3.bin d2/p9.bin",
		"d10/**":       "d10/p1.bin",
		"run[1]/*":     "run[1]/r.dat",
		"links/*":      "links/gone.bin",
		"links/*/*":    "links/d/p1.bin",
		"big/*":        "big/99999999999999999999 big/100000000000000000000",
		"d10/../1.n*":  "1.npy",
	} {
		got, err := shards.ExpandIn(base, pattern)
		for i := range got {
			got[i] = strings.TrimPrefix(got[i], base+"/")
		}
		if err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: %v, %v, want %s", pattern, got, err, want)
		}
	}
	if got, err := shards.Expand(base + "/d10/*"); err != nil || !slices.Equal(got, []string{base + "/d10/p1.bin"}) {
		t.Errorf("an absolute pattern: %v, %v", got, err)
	}
	t.Chdir(base)
	if got, err := shards.Expand("1?.npy"); err != nil || !slices.Equal(got, []string{"10.npy"}) {
		t.Errorf("in the working folder: %v, %v", got, err)
	}
}

func TestAFolderIsTheParquetFilesUnderIt(t *testing.T) {
	base := tree(t, `set/part-10.parquet set/part-2.snappy.PARQUET set/_SUCCESS set/.part-2.parquet.crc set/README.md set/LICENSE set/_temporary/0/p.parquet
		set/day=1/p.parquet set/_kind=a/p.pq set/day=2>../far set/day=1/up>.. far/p.parquet far/000000_0 spark.parquet/p.parquet one.parquet
		mixed/a.npy mixed/raw/p.parquet broken/day=1>nowhere npy/a.npy delta/_delta_log/0.json delta/p.parquet iceberg/metadata/v1.metadata.json store/zarr.json`)
	expect.NoError(t, os.WriteFile(base+"/far/000000_0", []byte("PAR1"), 0o644))
	for pattern, want := range map[string]string{
		"set/":      "set/_kind=a/p.pq set/day=1/p.parquet set/day=2/000000_0 set/day=2/p.parquet set/part-2.snappy.PARQUET set/part-10.parquet",
		"set/d*=2":  "set/day=2/000000_0 set/day=2/p.parquet",
		"*.parquet": "one.parquet spark.parquet/p.parquet",
		"m*/raw":    "mixed/raw/p.parquet",
		"mixed/*":   "mixed/a.npy",
		"broken":    "broken/day=1",
	} {
		got, err := shards.ExpandIn(base, pattern)
		if text := strings.ReplaceAll(strings.Join(got, " "), base+"/", ""); err != nil || text != want {
			t.Errorf("%s: %s, %v, want %s", pattern, text, err, want)
		}
	}
	for folder, cause := range map[string]string{"npy": "npy/*.npy", "delta": "Delta Lake", "iceberg": "Iceberg", "store": "Zarr"} {
		_, err := shards.ExpandIn(base, folder)
		expect.Error(t, err, base+"/"+folder, cause)
	}
}

func TestFindingNothingNamesThePattern(t *testing.T) {
	base := tree(t, sampleTree)
	for _, pattern := range []string{"absent.npy", "*.arrow", "absent/*", "1.npy/*", "*/3.npy", ".*/3.npy", "**/3.npy", "a[.npy"} {
		if got, err := shards.ExpandIn(base, pattern); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), pattern) {
			t.Errorf("%s: %v, %v", pattern, got, err)
		}
	}
}

func TestAnAbsentFileSuggestsItsNamesake(t *testing.T) {
	base := t.TempDir()
	expect.NoError(t, os.WriteFile(base+"/x.npy", nil, 0o644), os.WriteFile(base+"/y.yaml", nil, 0o644), os.WriteFile(base+"/weights-01.npy", nil, 0o644))
	for name, want := range map[string]bool{"X.npy": true, "x": true, "x.arrow": true, "y.npy": false, "x.csv": false, "wieghts-01.npy": true, "weights-02.npy": false} {
		if _, err := shards.ExpandIn(base, name); !errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), "did you mean") != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestMatchesForeseesExpand(t *testing.T) {
	patterns := strings.Fields("*.npy * */* **/*.npy d2/** d*/n*.npy new/*/n.npy new/sub/n.npy n.npy run[1]/* links/d/*.npy links/*/n.npy .* a[1].npy " +
		". d2 d10 links links/d new new/sub new/* */sub **/day=* *.parquet")
	for path := range strings.FieldsSeq("n.npy .n.npy d2/n.npy d2/deep/n.npy d10/n.npy links/d/n.npy new/sub/n.npy new/.x/n.npy run1/n.npy run[1]/n.npy a1.npy " +
		"n.parquet d2/deep/n.parquet d10/n.parquet d2/_n.parquet new/sub/n.parquet new/_x/n.parquet new/day=1/n.parquet new.parquet/n.pq") {
		base := tree(t, sampleTree)
		path = filepath.Join(base, path)
		var foreseen []bool
		for _, pattern := range patterns {
			foreseen = append(foreseen, shards.Matches(base, pattern, path))
		}
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644))
		made, err := os.Stat(path)
		expect.NoError(t, err)
		for i, pattern := range patterns {
			paths, _ := shards.ExpandIn(base, pattern)
			found := slices.ContainsFunc(paths, func(p string) bool {
				info, err := os.Stat(p)
				return err == nil && os.SameFile(info, made)
			})
			if found != foreseen[i] {
				t.Errorf("%s finds %s: %t, but Matches said %t", pattern, path, found, foreseen[i])
			}
		}
	}
}
