package plink

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io/fs"
	"os"
	"syscall"

	matio "github.com/gemmbatch/gemmbatch/io"
)

// maxLineBytes is far more than ids take, though an insertion may be spelt out in full.
const maxLineBytes = 16 << 20

// seed makes the digests of one process comparable.
var seed = maphash.MakeSeed()

// list is what a .fam or a .bim has a line for.
type list struct {
	path   string
	count  int
	digest uint64 // of the words that tell them apart
}

// scanSamples reads the .fam of a .bed, and visits each sample's ids unless visit is nil.
func scanSamples(bed string, visit func(ids [][]byte) error) (list, error) {
	found, err := scan(beside(bed, ".fam"), 6, func(words [][]byte) ([][]byte, error) {
		if visit == nil {
			return words[:len(idColumns)], nil
		}
		return nil, visit(words[:len(idColumns)])
	})
	if errors.Is(err, fs.ErrNotExist) {
		return found, fmt.Errorf("its samples are listed in %s, which does not exist: a .bed cannot be read without its .fam", found.path)
	} else if err == nil && found.count == 0 {
		return found, fmt.Errorf("%s lists no samples", found.path)
	}
	return found, err
}

// scanVariants reads the .bim of a .bed. Its third column may be left out.
func scanVariants(bed string) (list, error) {
	return scan(beside(bed, ".bim"), 5, func(words [][]byte) ([][]byte, error) {
		// Leaving it out would shift the columns against the lines, and keeping it would disagree with PLINK.
		if position := words[len(words)-3]; position[0] == '-' {
			return nil, fmt.Errorf("the position %.20s tells PLINK to ignore the variant. Drop those with:\n  %s", position, remake(bed, "-kept"))
		}
		telling := words[len(words)-3:] // the name, in place of the position, and the alleles
		telling[0] = words[1]
		return telling, nil
	})
}

// scan visits the first six words of each line, of which there must be the fewest. visit returns those for the digest.
func scan(path string, fewest int, visit func(words [][]byte) ([][]byte, error)) (list, error) {
	found := list{path: path}
	// Opening a pipe would otherwise wait for a writer.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return found, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return found, errors.Join(err, fmt.Errorf("%s is not a regular file", path))
	}
	var digest maphash.Hash
	digest.SetSeed(seed)
	lines, room := bufio.NewScanner(f), make([][]byte, 0, 6)
	lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	for number := 1; lines.Scan(); number++ {
		line := bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))
		words := firstWords(room, line)
		switch {
		case bytes.IndexByte(bytes.TrimRight(line, "\r"), '\r') >= 0:
			return found, fmt.Errorf("%s ends its lines as Mac OS 9 did: save it with line feeds", path)
		case len(words) == 0 || words[0][0] == '#':
			continue
		case len(words) < fewest:
			return found, fmt.Errorf("%s: line %d has %d columns, and PLINK writes 6: the file is cut short or damaged", path, number, len(words))
		}
		if words, err = visit(words); err != nil {
			return found, fmt.Errorf("%s: line %d: %w", path, number, err)
		}
		for _, word := range words {
			digest.Write(word)
			digest.WriteByte(' ')
		}
		found.count++
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return found, fmt.Errorf("%s has a line of more than %d MiB", path, maxLineBytes>>20)
	}
	found.digest = digest.Sum64() | 1
	return found, matio.InFile(path, lines.Err())
}

// firstWords fills the capacity of words. As in PLINK, spaces and control characters part them.
func firstWords(words [][]byte, line []byte) [][]byte {
	for i := 0; i < len(line) && len(words) < cap(words); i++ {
		start := i
		for i < len(line) && line[i] > ' ' {
			i++
		}
		if i > start {
			words = append(words, line[start:i])
		}
	}
	return words
}
