package cudatest

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gemmbatch/gemmbatch/compute/kernels/source"
)

// fingerprint covers all that goes into the simulator.
var fingerprint = sync.OnceValues(func() ([]byte, error) {
	// The predefined macros tell gcc's version, and the processor's instructions.
	macros, err := gcc("", "-dM", "-E", "-x", "c", os.DevNull)
	digest := sha256.New()
	fmt.Fprintln(digest, macros, commonFlags, kernelFlags, libraryFlags)
	for _, kernel := range source.Kernels {
		text, failure := source.Text(kernel)
		err = cmp.Or(err, failure)
		fmt.Fprintln(digest, text)
	}
	files, failure := fs.Glob(sources, "sim/*")
	for _, name := range files {
		text, unread := sources.ReadFile(name)
		failure = cmp.Or(failure, unread)
		digest.Write(text)
	}
	return digest.Sum(nil), cmp.Or(err, failure)
})

// cached keeps what build gives in the user's cache. The tests of many packages need the
// simulator, and it takes seconds to compile.
func cached(name string, build func() ([]byte, error)) ([]byte, error) {
	key, err := fingerprint()
	folder, homeless := os.UserCacheDir()
	if err != nil || homeless != nil {
		return build()
	}
	path := filepath.Join(folder, "gemmbatch", "cudatest", fmt.Sprintf("%.12x-%s", key, name))
	if data, err := os.ReadFile(path); err == nil {
		return data, nil
	}
	data, err := build()
	if err == nil {
		_ = keep(path, data) // a failure costs only time
	}
	return data, err
}

func keep(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
