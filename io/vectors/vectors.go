// Package vectors reads and writes the vector sets of nearest-neighbour benchmarks. They have no
// signature, so the extension gives both the layout and the type. Everything is little-endian.
//
//	.fbin and its kin    uint32 rows, uint32 columns, and then the rows
//	.fvecs and its kin   each row as an int32 length and then its elements
package vectors

import (
	"path/filepath"
	"strings"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	matio "github.com/gemmbatch/gemmbatch/io"
)

// Format is the matio.Format of all the vector sets.
type Format struct{}

// elementTypes is by extension.
var elementTypes = map[string]matrix.DType{
	".fbin": matrix.Float32, ".f16bin": matrix.Float16, ".u8bin": matrix.Uint8, ".i8bin": matrix.Int8, ".ibin": matrix.Int32,
	".fvecs": matrix.Float32, ".bvecs": matrix.Uint8, ".ivecs": matrix.Int32,
}

func isPrefixed(extension string) bool { return strings.HasSuffix(extension, "vecs") }

func extensionOf(name string) string { return strings.ToLower(filepath.Ext(name)) }

// Recognises goes by the extension.
func (Format) Recognises(name string, _ []byte) bool { return elementTypes[extensionOf(name)] != 0 }

// Open checks the file's size against its first bytes.
func (Format) Open(f matio.Input, sel matio.Selection) (matio.Source, error) {
	extension, open := extensionOf(f.Name()), openCounted
	if isPrefixed(extension) {
		open = openPrefixed
	}
	h := matio.Header{Shape: matio.Shape{Rank: 2, DType: elementTypes[extension]}, Format: "vector set (" + extension + ")"}
	source, err := open(f, h, sel)
	return source, matio.InFile(f.Name(), err)
}
