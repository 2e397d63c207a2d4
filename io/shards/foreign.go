package shards

import (
	"bytes"
	"slices"
	"strings"

	"github.com/gemmbatch/gemmbatch/io/shell"
)

const (
	viaNumPy = "load it in Python and save it with numpy.save"
	unpack   = "unpack it first"
)

// signatures are the first bytes of files that people mistake for inputs.
var signatures = [...]struct{ start, kind, advice string }{
	{"CDF\x01", "a NetCDF file", viaNumPy},
	{"CDF\x02", "a NetCDF file", viaNumPy},
	{"MATLAB ", "a MATLAB file", viaNumPy},
	{"\x1f\x8b", "a gzip file", unpack + ", or if it is CSV give it a name that ends in .csv.gz"},
	{"BZh", "a bzip2 file", unpack},
	{"\xfd7zXZ", "an xz file", unpack},
	{"\x28\xb5\x2f\xfd", "a Zstandard file", unpack},
	{"\x04\x22\x4d\x18", "an LZ4 file", unpack},
	{"\x6c\x1b\x01", "PLINK 1 calls under another name", "rename it to end in .bed, beside its .fam"},
	{"\x6c\x1b", "a PLINK 2 file", "convert it with plink2 --pfile NAME --make-bed"},
	{"version https://git-lfs", "a Git LFS pointer", "fetch the data with `git lfs pull`"},
	{"\xef\xbf\xbdNUMPY", "an NPY file that was damaged by being copied as text", "copy it again as binary"},
	{"\xc2\x93NUMPY", "an NPY file that was damaged by being copied as text", "copy it again as binary"},
}

// convertible lists the files for which a message can give the command that converts them.
var convertible = [...]struct{ starts, kind, purpose, modules, script string }{
	{"FEA1", "a Feather v1 file", "Save it as Feather v2", "pyarrow.feather", featherScript},
	{"\x89HDF\r\n\x1a\n|MATLAB 7.3", "an HDF5 file", "Save each of its arrays beside it", "h5py, numpy", hdf5Script},
	{"\x80\x02|\x80\x03|\x80\x04|\x80\x05", "a Python pickle", "Loading one runs code, so only if you trust it, convert it", "numpy, pickle", pickleScript},
	{"%%MatrixMarket", "a Matrix Market file", "Save it as a dense matrix", "numpy, scipy.io, scipy.sparse", marketScript},
}

// foreign says what a file is that no format recognises, and what to do about it.
func foreign(path string, start []byte) string {
	text := string(start)
	for _, c := range convertible {
		if slices.ContainsFunc(strings.Split(c.starts, "|"), func(s string) bool { return strings.HasPrefix(text, s) }) {
			return "it is " + c.kind + ", which cannot be read. " + c.purpose + " with:" + shell.Python(c.modules, c.script, path)
		}
	}
	for _, s := range signatures {
		if strings.HasPrefix(text, s.start) {
			return "it is " + s.kind + ", which cannot be read: " + s.advice
		}
	}
	switch {
	case text == "":
		return "the file is empty"
	case slices.ContainsFunc([]string{"\x93NUMPY", "ARROW1", "PAR1", "PK\x03\x04"}, func(magic string) bool { return strings.HasPrefix(magic, text) }),
		len(start) <= 8 && strings.HasSuffix(path, ".safetensors"):
		return "the file is cut short inside its first bytes"
	case isText(start) && strings.HasPrefix(strings.TrimSpace(text), "<"):
		return "it is HTML or XML text: did a download fail?"
	case isText(start):
		return "it is text, which is read as CSV only if its name ends in .csv, .tsv or .txt: rename it, or link to it"
	default:
		return "it is of no format that can be read. If it holds bare elements, as tofile and numpy.memmap write, add their type and the length of a row to the input:\n" +
			"  raw: float32\n  shape: [-1, LENGTH]"
	}
}

func isText(start []byte) bool {
	utf16 := bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff"))
	return utf16 || !slices.ContainsFunc(start, func(b byte) bool { return b < ' ' && b != '\t' && b != '\r' && b != '\n' })
}
