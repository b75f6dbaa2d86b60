package daemon

import (
	"testing"
	"testing/fstest"
)

func TestMemoryFollowsControlGroups(t *testing.T) {
	root := fstest.MapFS{
		"sys/fs/cgroup/slurm/memory.max":             {Data: []byte("900\n")},
		"sys/fs/cgroup/slurm/job/memory.max":         {Data: []byte("300\n")},
		"sys/fs/cgroup/slurm/job/step/memory.max":    {Data: []byte("max\n")},
		"sys/fs/cgroup/memory/memory.limit_in_bytes": {Data: []byte("500\n")},
	}
	for groups, want := range map[string]int64{
		"0::/slurm/job/step\n": 300,
		"0::/slurm/other\n":    900,
		"0::/\n":               1000,
		"":                     1000,
		// With version 1, a container sees its own group at the top.
		"5:cpu:/slurm\n4:memory:/docker/abc\n": 500,
	} {
		root["proc/self/cgroup"] = &fstest.MapFile{Data: []byte(groups)}
		if got := memoryWithin(root, 1000); got != want {
			t.Errorf("in the groups %q the memory is %d, want %d", groups, got, want)
		}
	}
}
