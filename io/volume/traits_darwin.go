package volume

import "golang.org/x/sys/unix"

func traitsOf(path string) (Traits, error) {
	var st unix.Statfs_t
	if err := unix.Statfs(path, &st); err != nil {
		return 0, err
	}
	switch unix.ByteSliceToString(st.Fstypename[:]) {
	case "apfs", "hfs":
		return 0, nil
	case "nfs":
		return Remote, nil
	}
	return Remote | Renumbered, nil
}

// macOS has no call for this.
func refreshAttributes(string) {}
