package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The extended attributes that hold a file's POSIX ACL, and the one that a folder
// hands to new files.
const (
	accessACL  = "system.posix_acl_access"
	defaultACL = "system.posix_acl_default"
)

// accessAttributes are the extended attributes that decide access. The rest
// describe a file's contents, and end with them.
var accessAttributes = []string{
	accessACL, defaultACL, "system.nfs4_acl", "system.nfs4_acl_xdr", "system.richacl",
	"security.selinux", "security.SMACK64", "security.NTACL",
}

// access is all that decides who may use a file or a folder.
type access struct {
	owner, group int
	mode         fs.FileMode
	attributes   map[string][]byte
}

func accessOf(path string) (access, error) {
	info, err := os.Stat(path)
	if err != nil {
		return access{}, err
	}
	a := access{owner: ownerOf(info), group: groupOf(info), mode: info.Mode(), attributes: map[string][]byte{}}
	names, err := sized(func(into []byte) (int, error) { return unix.Listxattr(path, into) })
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EIO) { // the latter is how rclone says it
		return a, nil
	}
	for name := range strings.SplitSeq(string(names), "\x00") {
		if err == nil && slices.Contains(accessAttributes, name) {
			a.attributes[name], err = sized(func(into []byte) (int, error) { return unix.Getxattr(path, name, into) })
		}
	}
	return a, err
}

// sized makes a call that, given no room, says how much it needs.
func sized(call func(into []byte) (int, error)) ([]byte, error) {
	size, err := call(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	value := make([]byte, size)
	if size, err = call(value); err != nil {
		return nil, err
	}
	return value[:size], nil
}

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }
func groupOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Gid) }
func ours(info fs.FileInfo) bool   { return ownerOf(info) == os.Geteuid() }

// give makes this the access to an open file, as far as the user may. Where the
// user may not, nobody else gains by it.
func (a access) give(f *os.File) error {
	has, err := accessOf(f.Name())
	if err != nil {
		return err
	}
	// Only a member can give a file to a group, and only root can give it away.
	if has.group != a.group && f.Chown(-1, a.group) != nil {
		a = a.withoutGroup()
	}
	if has.owner != a.owner {
		_ = f.Chown(a.owner, -1)
	}
	if has.attributes[accessACL] != nil && a.attributes[accessACL] == nil {
		if err := unix.Fremovexattr(int(f.Fd()), accessACL); err != nil {
			return fmt.Errorf("%s: %w", accessACL, err)
		}
	}
	for name, value := range a.attributes {
		if bytes.Equal(value, has.attributes[name]) {
			continue
		}
		// Like the owner, a security label may be the administrator's alone to set.
		if err := unix.Fsetxattr(int(f.Fd()), name, value, 0); err != nil && !strings.HasPrefix(name, "security.") {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	// An ACL brings its mode along, and on NFS a needless chmod would rewrite it.
	info, err := f.Stat()
	if err == nil && info.Mode() != a.mode {
		err = f.Chmod(a.mode)
	}
	return err
}

// withoutGroup is the access for a file that has ended up in another group, whose
// members had only the rights of everybody else.
func (a access) withoutGroup() access {
	others := a.mode & 0o007
	if a.attributes[accessACL] == nil { // with one, the mode's middle bits are its mask
		a.mode &^= (0o007 &^ others) << 3
	}
	return a.withACL(func(tag, rights uint16) uint16 {
		const owningGroup = 4
		if tag == owningGroup {
			return rights & uint16(others)
		}
		return rights
	})
}

// forWriters is the access to a folder that admits only those who may write to this one.
func (a access) forWriters() access {
	allOrNothing := func(_, rights uint16) uint16 { return rights >> 1 & 1 * 0o7 }
	mode := a.mode&^fs.ModePerm | 0o700
	if a.mode&0o020 != 0 {
		mode |= 0o070
	}
	if a.mode&0o002 != 0 {
		mode |= 0o077
	}
	writers := access{owner: a.owner, group: a.group, mode: mode}
	if acl := a.attributes[accessACL]; acl != nil && mode&0o007 == 0 {
		writers.attributes = map[string][]byte{accessACL: acl}
	}
	return writers.withACL(allOrNothing)
}

// withACL changes the rights in each entry of the POSIX ACL, if there is one.
func (a access) withACL(change func(tag, rights uint16) uint16) access {
	const headerBytes, entryBytes = 4, 8 // a version; then a tag, rights and an id
	acl := slices.Clone(a.attributes[accessACL])
	if len(acl) < headerBytes {
		return a
	}
	for entry := range slices.Chunk(acl[headerBytes:], entryBytes) {
		binary.LittleEndian.PutUint16(entry[2:], change(binary.LittleEndian.Uint16(entry), binary.LittleEndian.Uint16(entry[2:])))
	}
	a.attributes = maps.Clone(a.attributes)
	a.attributes[accessACL] = acl
	return a
}

// bequeathsAs reports whether new files get the same access in two folders.
func (a access) bequeathsAs(other access) bool {
	return a.group == other.group && a.mode&fs.ModeSetgid == other.mode&fs.ModeSetgid &&
		!slices.ContainsFunc(accessAttributes, func(name string) bool {
			return name != accessACL && !bytes.Equal(a.attributes[name], other.attributes[name])
		})
}
