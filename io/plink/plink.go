// Package plink reads PLINK 1 genotypes as a matrix of samples by variants. After three bytes,
// a .bed has each variant's calls, four to a byte and padded to a whole one. Only the .fam
// beside it, with a line for each sample, says how many those are.
package plink

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/dense"
	"github.com/gemmbatch/gemmbatch/io/number"
	"github.com/gemmbatch/gemmbatch/io/shell"
)

// Format is the matio.Format of .bed files.
type Format struct{}

var (
	_ matio.CarryingFormat = Format{}
	_ matio.PairedFormat   = Format{}
)

const (
	magic = "\x6c\x1b"
	// byVariants follows it, unless the file is of the oldest kind.
	byVariants = 1
	leadBytes  = 3
)

// beside is the path of the file with that extension in a .bed's set.
func beside(bed, extension string) string {
	return strings.TrimSuffix(bed, filepath.Ext(bed)) + extension
}

func isBed(name string) bool { return strings.EqualFold(filepath.Ext(name), ".bed") }

// Recognises wants the extension as well, since the signature is short.
func (Format) Recognises(name string, start []byte) bool {
	return isBed(name) && bytes.HasPrefix(start, []byte(magic))
}

// Companion implements matio.PairedFormat.
func (Format) Companion(name string) string {
	if !isBed(name) {
		return ""
	}
	return beside(name, ".fam")
}

// Open counts the samples, and checks the file's size against them and against the .bim, if there is one.
func (Format) Open(f matio.Input, sel matio.Selection) (matio.Source, error) {
	s, err := open(f, sel)
	if err != nil {
		return nil, matio.InFile(f.Name(), err)
	}
	return s, nil
}

func open(f matio.Input, sel matio.Selection) (*source, error) {
	// As integers the calls are computed in float64, which the frequency of a rare allele needs.
	h := matio.Header{Format: "PLINK 1 .bed", Nullable: true, Converted: []number.Type{number.Of(matrix.Int8)}, ReaderBytes: readerBytes}
	if marker := sel.Rules.Missing; marker != nil && slices.Contains([]float64{0, 1, 2}, marker.Float()) {
		return nil, fmt.Errorf("its missing calls are read as NaN, and %s is a count of alleles: leave `missing` out", marker)
	}
	for _, name := range idColumns {
		if slices.Contains(sel.Columns, name) {
			return nil, fmt.Errorf("column %q (string) does not hold numbers", name)
		}
		h.LeftOut = append(h.LeftOut, matio.Omission{Column: name, Reason: "its type is string"})
	}
	if err := checkLead(f); err != nil {
		return nil, err
	}
	samples, err := scanSamples(f.Name(), nil)
	if err != nil {
		return nil, err
	}
	variantBytes := int64(bytesFor(samples.count))
	calls := f.Size() - leadBytes
	variants, err := scanVariants(f.Name())
	switch {
	case errors.Is(err, fs.ErrNotExist) && calls%variantBytes != 0:
		return nil, fmt.Errorf("the %d samples of %s take %d bytes for each variant, and its %d are no multiple of that: it is cut short, or they are of different sets",
			samples.count, samples.path, variantBytes, calls)
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case calls%variantBytes != 0 || calls/variantBytes != int64(variants.count):
		return nil, fmt.Errorf("the %d samples of %s and the %d variants of %s take %d bytes, and it has %d: a file is cut short, or they are of different sets",
			samples.count, samples.path, variants.count, variants.path, variantBytes*int64(variants.count), calls)
	}
	h.Shape = matio.Shape{Rows: samples.count, Cols: int(calls / variantBytes), Rank: 2, DType: matrix.Int8, Order: matrix.ColMajor}
	h.RowLabels, h.ColLabels = samples.digest, variants.digest
	packed := dense.Matrix{Layout: matrix.Dense(matrix.Uint8, int(variantBytes), h.Cols, matrix.ColMajor), Offset: leadBytes}
	return &source{file: f, header: h, packed: packed}, nil
}

func checkLead(f matio.Input) error {
	var lead [leadBytes]byte
	if err := dense.ReadFull(f, lead[:], 0); err != nil || lead[len(magic)] == byVariants {
		return err
	}
	return errors.New("it does not hold PLINK 1 calls variant by variant. Convert it with:\n  " + remake(f.Name(), "-by-variant"))
}

// remake is the command with which PLINK writes a set again, under its name and a suffix.
func remake(bed, suffix string) string {
	set := beside(bed, "")
	if strings.HasPrefix(set, "-") {
		set = "./" + set
	}
	return shell.Quote([]string{"plink2", "--bfile", set, "--make-bed", "--out", set + suffix})
}
