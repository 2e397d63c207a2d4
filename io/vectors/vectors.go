// Package vectors reads the vector sets of nearest-neighbour benchmarks. They have no signature,
// so the extension gives both the layout and the type. Everything is little-endian.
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

// elementType is 0 for an extension that no vector set has.
func elementType(extension string) matrix.DType {
	switch extension {
	case ".fbin", ".fvecs":
		return matrix.Float32
	case ".f16bin":
		return matrix.Float16
	case ".u8bin", ".bvecs":
		return matrix.Uint8
	case ".i8bin":
		return matrix.Int8
	case ".ibin", ".ivecs":
		return matrix.Int32
	default:
		return 0
	}
}

func extensionOf(name string) string { return strings.ToLower(filepath.Ext(name)) }

// Recognises goes by the extension.
func (Format) Recognises(name string, _ []byte) bool { return elementType(extensionOf(name)) != 0 }

// Open checks the file's size against its first bytes.
func (Format) Open(f matio.Input, sel matio.Selection) (matio.Source, error) {
	extension, open := extensionOf(f.Name()), openCounted
	if strings.HasSuffix(extension, "vecs") {
		open = openPrefixed
	}
	h := matio.Header{Shape: matio.Shape{Rank: 2, DType: elementType(extension)}, Format: "vector set (" + extension + ")"}
	source, err := open(f, h, sel)
	return source, matio.InFile(f.Name(), err)
}
