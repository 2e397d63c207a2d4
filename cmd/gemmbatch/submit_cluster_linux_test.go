package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/need"
)

// The cluster has no authentication, so nothing of it may leave its namespaces.
const clusterConfig = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SlurmUser=root
StateSaveLocation=DIR/state
SlurmdSpoolDir=DIR/%n
SlurmctldPidFile=DIR/controller.pid
SlurmdPidFile=DIR/%n.pid
SlurmctldLogFile=DIR/controller.log
SlurmdLogFile=DIR/%n.log
JobCompType=jobcomp/filetxt
JobCompLoc=DIR/completed
SlurmdParameters=config_overrides
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0,max_array_tasks=5
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory,CR_LLN
DefMemPerCPU=256
ReturnToService=2
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=2 RealMemory=1024
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 CPUs=2 RealMemory=1024
PartitionName=all Nodes=n1,n2 Default=YES State=UP
`

// Without a second address, getaddrinfo takes the machine to have no network.
const clusterBoot = `set -e
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo
mkdir state n1 n2
echo up
slurmctld -D -c >/dev/null 2>&1 &
slurmd -D -N n1 >/dev/null 2>&1 &
slurmd -D -N n2 >/dev/null 2>&1 &
read -r until_the_test_ends
`

// cluster is a real controller with two nodes.
type cluster struct {
	dir   string
	enter []string // the arguments of nsenter, up to a command
}

func startCluster(t *testing.T) *cluster {
	for _, program := range []string{"slurmctld", "slurmd", "sbatch", "ip", "nsenter", "hostname"} {
		need.Program(t, "slurm", program)
	}
	dir, err := os.MkdirTemp("", "slurm") // t.TempDir is too long for a socket's name
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	writeFile(t, filepath.Join(dir, "slurm.conf"), strings.ReplaceAll(clusterConfig, "DIR", dir))
	config := "SLURM_CONF=" + filepath.Join(dir, "slurm.conf")

	// The shell is process 1 of its namespace, so every daemon and job ends with it.
	boot := exec.Command("sh", "-c", clusterBoot)
	boot.Dir, boot.Stderr, boot.Env = dir, os.Stderr, append(os.Environ(), config)
	boot.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS}
	lifeline, err := boot.StdinPipe()
	check(t, err)
	said, err := boot.StdoutPipe()
	check(t, err)
	need.That(t, "slurm", os.NewSyscallError("making namespaces, which takes root", boot.Start()))
	t.Cleanup(func() {
		lifeline.Close()
		_ = boot.Wait() // read fails at the end of its input
	})
	_, err = fmt.Fscanln(said, new(string))
	check(t, err)

	c := &cluster{dir, []string{"--net", "--uts", "--target", strconv.Itoa(boot.Process.Pid), "--", "env", config}}
	await(t, "both nodes to be idle", func() bool {
		return c.invoke(t, "", "sinfo", "--noheader", "--format=%D %t").stdout == "2 idle\n"
	})
	return c
}

func (c *cluster) invoke(t *testing.T, dir string, words ...string) outcome {
	t.Helper()
	return invoke(t, dir, "nsenter", append(c.enter, words...)...)
}

func (c *cluster) succeed(t *testing.T, dir string, words ...string) string {
	t.Helper()
	return succeed(t, dir, "nsenter", append(c.enter, words...)...)
}

// start runs a command in the background, and returns what waits for it.
func (c *cluster) start(t *testing.T, dir string, words ...string) (wait func() outcome) {
	ended := make(chan outcome, 1)
	go func() {
		defer close(ended)
		ended <- c.invoke(t, dir, words...)
	}()
	return func() outcome { return <-ended }
}

func (c *cluster) queue(t *testing.T) string {
	t.Helper()
	return c.succeed(t, "", "squeue", "--noheader")
}

// ran has the node of each task that has completed under a job name: in shards by
// its index in its array, or else in single.
func (c *cluster) ran(t *testing.T, name string) (shards map[int][]string, single []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(c.dir, "completed"))
	check(t, err)
	shards = map[int][]string{}
	record := regexp.MustCompile(` Name=` + name + `-\w+ JobState=COMPLETED .* NodeList=(\w+) (?:.* ArrayTaskId=(\d+))?`)
	for _, match := range record.FindAllStringSubmatch(string(text), -1) {
		if index, err := strconv.Atoi(match[2]); err == nil {
			shards[index] = append(shards[index], match[1])
		} else {
			single = append(single, match[1])
		}
	}
	return shards, single
}
