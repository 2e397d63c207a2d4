package runner

import (
	"math"
	"os"
	"testing"
	"testing/fstest"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
)

// newRoot makes a folder that stands for /, on a machine with 16 GiB available.
func newRoot(t *testing.T, files map[string]string) string {
	tree := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal:       67108864 kB\nMemAvailable:   16777216 kB\n")}}
	for path, text := range files {
		tree[path] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	root := t.TempDir()
	expect.NoError(t, os.CopyFS(root, tree))
	return root
}

func TestMemoryHighLowersWhatIsAvailable(t *testing.T) {
	const top, slice, unit = "sys/fs/cgroup/memory.high", "sys/fs/cgroup/batch.slice/memory.high", "sys/fs/cgroup/batch.slice/a:b.service/memory.high"
	const member, gibibyte, twoGibibytes = "0::/batch.slice/a:b.service", "1073741824", "2147483648"
	for name, c := range map[string]struct {
		groups string
		files  map[string]string
		want   int64
	}{
		"its own":              {member, map[string]string{slice: twoGibibytes, unit: gibibyte}, 1 << 30},
		"an ancestor's":        {member, map[string]string{slice: gibibyte, unit: "max"}, 1 << 30},
		"a container's":        {"0::/docker/1f", map[string]string{top: twoGibibytes}, 2 << 30},
		"beside v1":            {"10:cpu:/\n" + member + "\n1:name=systemd:/", map[string]string{unit: gibibyte}, 1 << 30},
		"another group's":      {"0::/other.slice", map[string]string{slice: gibibyte}, 4 << 30},
		"above the hard limit": {member, map[string]string{unit: "8589934592"}, 4 << 30},
		"none":                 {member, map[string]string{slice: "max", unit: "max"}, 4 << 30},
	} {
		c.files["proc/self/cgroup"] = c.groups
		if got := availableIn(newRoot(t, c.files), memlimit.Limit(4<<30)); got != c.want {
			t.Errorf("%s: got %d bytes, want %d", name, got, c.want)
		}
	}
}

func TestACgroupsLimitLowersTheDefaultMemory(t *testing.T) {
	root := newRoot(t, nil)
	for name, c := range map[string]struct {
		limit uint64
		err   error
		want  int64
	}{
		"below what is free": {limit: 3 << 30, want: 1 << 30},
		"tiny":               {limit: 100 << 20, want: 64 << 20},
		"above what is free": {limit: 32 << 30, want: 8 << 30},
		"beyond int64":       {limit: math.MaxUint64, want: 8 << 30},
		"none":               {err: memlimit.ErrNoLimit, want: 8 << 30},
	} {
		if got := defaultMemory(availableIn(root, func() (uint64, error) { return c.limit, c.err })); got != c.want {
			t.Errorf("limit %s: got %d bytes, want %d", name, got, c.want)
		}
	}
}
