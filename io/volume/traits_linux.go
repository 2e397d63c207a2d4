package volume

import "golang.org/x/sys/unix"

func traitsOf(path string) (Traits, error) {
	var st unix.Statfs_t
	if err := unix.Statfs(path, &st); err != nil {
		return indirect, err
	}
	switch uint32(st.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC:
		return 0, nil
	case unix.TMPFS_MAGIC, unix.RAMFS_MAGIC, unix.HUGETLBFS_MAGIC:
		return InMemory, nil
	case unix.OVERLAYFS_SUPER_MAGIC:
		return layered | indirect, nil
	case unix.NFS_SUPER_MAGIC, unix.V9FS_MAGIC:
		return Remote | indirect, nil
	case unix.FUSE_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return Remote | Renumbered | indirect, nil
	case unix.MSDOS_SUPER_MAGIC, unix.EXFAT_SUPER_MAGIC:
		return Renumbered | indirect, nil
	}
	return indirect, nil
}

func refreshAttributes(path string) {
	_ = unix.Statx(unix.AT_FDCWD, path, unix.AT_STATX_FORCE_SYNC, unix.STATX_BASIC_STATS, new(unix.Statx_t))
}
