// Package shards turns the paths or the pattern that name an input into one
// source: it finds the files, tells their formats by content and stacks them.
package shards

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dialect"
)

// MaxShards is the most files that one input may have.
const MaxShards = 1_000_000

var (
	errTooMany = errors.New("an input may have at most 1,000,000 shards")
	errTooLong = errors.New("with this shard the input has more than 2^63 rows")
)

// Open opens one file, or several joined as numpy.concatenate would: matrices
// one below the other unless sel.SideBySide, vectors end to end. It keeps paths.
func Open(paths []string, sel matio.Selection, formats []matio.Format) (matio.Source, error) {
	switch err := checkCount(paths); {
	case err != nil:
		return nil, err
	case sel.SideBySide:
		return openAbreast(paths, sel, formats)
	case len(paths) > 1:
		return openStack(paths, sel, formats)
	}
	s, err := openSingle(paths[0], sel, formats)
	if err != nil {
		return nil, err
	}
	if err := usesOf(s.Header()).check(sel); err != nil {
		return nil, errors.Join(matio.InFile(paths[0], err), s.Close())
	}
	s.file.startReading(s.file.Size())
	return withRules(s, paths[0], sel.Rules), nil
}

func checkCount(paths []string) error {
	switch {
	case len(paths) == 0:
		return errors.New("an input needs at least one file")
	case len(paths) > MaxShards:
		return fmt.Errorf("%s and %d more files: %w", paths[0], len(paths)-1, errTooMany)
	}
	return nil
}

// WithCompanions is paths, and after them the other files that reading those depends on.
func WithCompanions(paths []string, sel matio.Selection, formats []matio.Format) []string {
	all := slices.Clip(paths)
	for _, format := range formats {
		paired, ok := format.(matio.PairedFormat)
		for i := 0; ok && sel.Raw.DType == 0 && i < len(paths); i++ {
			// Opening says what is wrong if it is absent, unless the name misleads and none is needed.
			if companion := paired.Companion(paths[i]); companion != "" && exists(companion) {
				all = append(all, companion)
			}
		}
	}
	return all
}

// ListBytes bounds the memory that an input of these files takes for their number.
func ListBytes(paths []string) (bytes int64) {
	for _, path := range paths {
		bytes += pathBytes(path)
	}
	return bytes
}

func pathBytes(path string) int64 {
	// A run lists the files again to see if they changed, in a list that grows by copying.
	const eachShard, eachPath = 24 + 8, 16 + 40
	return eachShard + eachPath + 2*int64(len(path))*9/8 // as the allocator rounds it
}

func namesOf(files int) string { return fmt.Sprintf("the names of %d files", files) }

// single is a source that owns its file.
type single struct {
	matio.Source
	file *file
}

func (s *single) Close() error { return errors.Join(s.Source.Close(), s.file.Close()) }

func openSingle(path string, sel matio.Selection, formats []matio.Format) (*single, error) {
	f, err := openFile(path)
	if err != nil {
		return nil, err
	}
	source, err := f.decode(sel, formats)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &single{Source: source, file: f}, nil
}

// ErrNoKeys refuses a key for files that hold one matrix each.
var ErrNoKeys = errors.New("`key` chooses a member of an NPZ archive or a tensor of a safetensors file, and this is neither")

// uses says which parts of a selection meant something to an input's files.
// Formats ignore the others' parts, since shards may be of several formats.
type uses struct{ columns, key, bfloat16, dialect bool }

func usesOf(h matio.Header) uses {
	// A table with no rows may have no columns either.
	return uses{columns: len(h.ColumnsUsed) > 0 || h.Untyped, key: h.Key != "", bfloat16: h.DType == matrix.BFloat16, dialect: h.Delimited}
}

func (u uses) or(v uses) uses {
	return uses{columns: u.columns || v.columns, key: u.key || v.key, bfloat16: u.bfloat16 || v.bfloat16, dialect: u.dialect || v.dialect}
}

// check refuses a selection that would be ignored.
func (u uses) check(sel matio.Selection) error {
	switch {
	case len(sel.Columns)+len(sel.Exclude) > 0 && !u.columns:
		return errors.New("`columns` and `exclude` choose among the named columns of a table, and it has none: slice it instead, as in X[:, 1:]")
	case sel.Key != "" && !u.key:
		return ErrNoKeys
	case sel.BFloat16 && !u.bfloat16:
		return errors.New("`dtype: bfloat16` names NPY's untyped elements (V2), and these have a type already: leave it out")
	case sel.Dialect != dialect.Dialect{} && !u.dialect:
		return fmt.Errorf("the keys %s say how to read a CSV file, which this is not", matio.Names(dialect.Names()))
	}
	return nil
}
