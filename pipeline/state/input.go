package state

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"time"

	"github.com/gemmbatch/gemmbatch/io/volume"
)

// Input is the fingerprint of an input's files, the same size however many they are.
type Input struct {
	Name   string `json:"name"`
	List   string `json:"list"`   // a digest of the paths
	Stamps string `json:"stamps"` // of their sizes and times

	// Each of these is a digest too, or empty if the file systems do not call for it.
	Inodes   string `json:"inodes,omitempty"`
	Targets  string `json:"targets,omitempty"` // of where links lead, for want of inodes
	Contents string `json:"contents,omitempty"`

	paths   []string
	traits  volume.Traits // of all the files' file systems together
	onDisk  bool          // some file is not in memory
	newest  string        // the file that changed last
	changed int64         // its ctime
}

// digest gathers one fact about each file.
type digest struct {
	sum hash.Hash // nil while empty
	buf []byte
}

func (d *digest) add(text string, numbers ...uint64) {
	if d.sum == nil {
		d.sum = sha256.New()
	}
	d.buf = append(append(d.buf[:0], text...), 0)
	for _, n := range numbers {
		d.buf = binary.LittleEndian.AppendUint64(d.buf, n)
	}
	d.sum.Write(d.buf)
}

func (d *digest) String() string {
	if d.sum == nil {
		return ""
	}
	return hex.EncodeToString(d.sum.Sum(nil))
}

// Fingerprint looks at the files of an input. It keeps paths.
func Fingerprint(name string, paths []string, depth Depth) (Input, error) {
	in, files := Input{Name: name, paths: paths}, stamper{depth, volume.Survey{Paths: paths}}
	var list, stamps, inodes, targets, contents digest
	var folder string
	for _, path := range paths {
		s, traits, err := files.stamp(path)
		if err != nil {
			return in, fmt.Errorf("%s: %w", path, err)
		}
		if s.Ctime >= in.changed {
			in.newest, in.changed = path, s.Ctime
		}
		in.traits |= traits
		in.onDisk = in.onDisk || !traits.Has(volume.InMemory)
		list.add(path)
		stamps.add("", uint64(s.Size), uint64(s.Mtime), uint64(s.Ctime))
		inodes.add("", s.Inode)
		if s.Contents != 0 {
			contents.add("", s.Contents)
		}
		if !traits.Has(volume.Renumbered) {
			continue
		}
		if _, err := os.Readlink(path); err == nil || filepath.Dir(path) != folder {
			target, _ := Resolve(path) // it has just been followed
			targets.add(path + "\x00" + target)
		}
		folder = filepath.Dir(path)
	}
	in.List, in.Stamps, in.Targets, in.Contents = list.String(), stamps.String(), targets.String(), contents.String()
	if in.Targets == "" {
		in.Inodes = inodes.String()
	}
	return in, nil
}

// Change says in words how the inputs now differ from before, or is empty.
func Change(before, now []Input) string {
	if len(before) != len(now) {
		return "the job's inputs are different"
	}
	for i, in := range now {
		switch was := before[i]; {
		case in.List != was.List:
			return fmt.Sprintf("the list of files in input %s changed", in.Name)
		case in.Stamps != was.Stamps, !agree(in.Inodes, was.Inodes), !agree(in.Targets, was.Targets):
			return fmt.Sprintf("input %s changed (%s)", in.Name, in.newest)
		case !agree(in.Contents, was.Contents):
			return fmt.Sprintf("input %s changed (through a memory map)", in.Name)
		}
	}
	return ""
}

// File times advance in ticks: the kernel's, of 10 ms at most, or up to two
// seconds where the file system keeps no fractions.
const (
	fineTick   = 11 * time.Millisecond
	coarseTick = 2*time.Second + fineTick
)

// Settle waits until any further write to the inputs would change their
// fingerprints. Call it between taking them and reading: a write in the same tick
// as the one before leaves no trace in the file's times, but it is then over
// before anything is read.
func Settle(ctx context.Context, inputs []Input) error {
	if wait := unsettled(inputs, time.Now()); wait > 0 {
		return sleep(ctx, wait)
	}
	return nil
}

func unsettled(inputs []Input, now time.Time) (wait time.Duration) {
	for _, in := range inputs {
		tick := fineTick
		if in.changed%int64(time.Second) == 0 {
			tick = coarseTick
		}
		// A file server's clock may be ahead of ours, so one tick is the most.
		wait = max(wait, min(tick, time.Unix(0, in.changed).Add(tick).Sub(now)))
	}
	return wait
}

// SettleMaps follows Settle, and extends its promise to writes through memory maps.
// Some file systems move a file's times only as its maps are flushed, so this may
// replace a fingerprint.
func SettleMaps(ctx context.Context, inputs []Input) error {
	for i, in := range inputs {
		if !in.onDisk || !volume.FlushMaps(in.paths, in.traits) {
			continue
		}
		now, err := Fingerprint(in.Name, in.paths, Contents)
		if err != nil || Change(inputs[i:i+1], []Input{now}) == "" {
			continue // opening the input says what is wrong
		}
		inputs[i] = now
		if err := Settle(ctx, inputs[i:i+1]); err != nil {
			return err
		}
		volume.FlushMaps(in.paths, in.traits)
	}
	return nil
}
