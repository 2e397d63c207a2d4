package shards

import (
	"bytes"
	"slices"
	"strings"
)

const (
	viaNumPy = "load it in Python and save it with numpy.save"
	unpack   = "unpack it first"
)

// signatures are the first bytes of files that people mistake for inputs.
var signatures = [...]struct{ start, kind, advice string }{
	{"FEA1", "a Feather v1 file", "save it again as Feather v2, the default of pyarrow.feather.write_feather"},
	{"\x89HDF\r\n\x1a\n", "an HDF5 file", "read the dataset with h5py and save it with numpy.save"},
	{"CDF\x01", "a NetCDF file", viaNumPy},
	{"CDF\x02", "a NetCDF file", viaNumPy},
	{"MATLAB ", "a MATLAB file", viaNumPy},
	{"\x80\x02", "a Python pickle", viaNumPy},
	{"\x80\x03", "a Python pickle", viaNumPy},
	{"\x80\x04", "a Python pickle", viaNumPy},
	{"\x80\x05", "a Python pickle", viaNumPy},
	{"\x1f\x8b", "a gzip file", unpack + ", or if it is CSV give it a name that ends in .csv.gz"},
	{"BZh", "a bzip2 file", unpack},
	{"\xfd7zXZ", "an xz file", unpack},
	{"\x28\xb5\x2f\xfd", "a Zstandard file", unpack},
	{"\x04\x22\x4d\x18", "an LZ4 file", unpack},
	{"version https://git-lfs", "a Git LFS pointer", "fetch the data with `git lfs pull`"},
	{"\xef\xbf\xbdNUMPY", "an NPY file that was damaged by being copied as text", "copy it again as binary"},
	{"\xc2\x93NUMPY", "an NPY file that was damaged by being copied as text", "copy it again as binary"},
}

// foreign says what a file is that no format recognises, and what to do about it.
func foreign(start []byte) string {
	const formats = "NPY, NPZ, Arrow IPC or Parquet"
	text := string(start)
	for _, s := range signatures {
		if strings.HasPrefix(text, s.start) {
			return "it is " + s.kind + ", which cannot be read: " + s.advice
		}
	}
	switch {
	case text == "":
		return "the file is empty"
	case slices.ContainsFunc([]string{"\x93NUMPY", "ARROW1", "PAR1", "PK\x03\x04"}, func(magic string) bool { return strings.HasPrefix(magic, text) }):
		return "the file is cut short inside its first bytes"
	case len(start) > 8 && bytes.HasPrefix(start[8:], []byte(`{"`)) && start[7] == 0:
		return "it is a safetensors file, which cannot be read: " + viaNumPy
	case isText(start) && strings.HasPrefix(strings.TrimSpace(text), "<"):
		return "it is HTML or XML text, not " + formats + ": did a download fail?"
	case isText(start):
		return "it is text, which is read as CSV only if its name ends in .csv, .tsv or .txt: rename it, or link to it"
	default:
		return "it is not an " + formats + " file (raw elements, as tofile and numpy.memmap write, have no header: use numpy.save)"
	}
}

func isText(start []byte) bool {
	utf16 := bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff"))
	return utf16 || !slices.ContainsFunc(start, func(b byte) bool { return b < ' ' && b != '\t' && b != '\r' && b != '\n' })
}
