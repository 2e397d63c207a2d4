package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// standIns note their arguments, a call to a line. Jobs are numbered from 101, and
// sbatch refuses the one whose number is in REFUSE, and says that it chose the
// cluster in ROUTED. squeue lists a job if LIVE is set, after running ON_SQUEUE.
// scontrol shows CONFIG.
var standIns = map[string]string{
	"sbatch": `read -r last <"$CALLS.last"; id=$((${last:-100} + 1)); echo $id >"$CALLS.last"
[ $id != "$REFUSE" ] || { echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1; }
echo "a site's greeting"; echo "$id${ROUTED:+;$ROUTED}"`,
	"squeue":   `eval "$ON_SQUEUE"; echo 'CLUSTER: main'; [ -z "$LIVE" ] || [ -n "$SLURM_CLUSTERS" ] || echo job=101`,
	"scancel":  ``,
	"scontrol": `echo 'Configuration data'; echo "$CONFIG"`,
}

// withoutSlurm leaves only gemmbatch on the PATH, and the folder that it returns.
func withoutSlurm(t *testing.T) string {
	self, err := exec.LookPath("gemmbatch")
	check(t, err)
	bin := t.TempDir()
	t.Setenv("PATH", filepath.Dir(self)+":"+bin)
	return bin
}

// standIn returns what lists the calls that one of Slurm's programs has had.
func standIn(t *testing.T) (calls func(program string) [][]string) {
	bin := withoutSlurm(t)
	record := filepath.Join(bin, "calls")
	t.Setenv("CALLS", record)
	writeFile(t, record+".last", "")
	for name, script := range standIns {
		text := "#!/bin/sh\n{ printf '%s\\0' \"$@\"; echo; } >>\"$CALLS." + name + "\"\n" + script + "\n"
		check(t, os.WriteFile(filepath.Join(bin, name), []byte(text), 0o755))
	}
	return func(program string) (all [][]string) {
		text, _ := os.ReadFile(record + "." + program) // absent if never called
		for line := range strings.Lines(string(text)) {
			all = append(all, strings.Split(strings.TrimSuffix(line, "\x00\n"), "\x00"))
		}
		return all
	}
}

func hasWords(t *testing.T, call []string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !slices.Contains(call, word) {
			t.Errorf("%q lacks %q", call, word)
		}
	}
}

func TestSubmitChainsItsSteps(t *testing.T) {
	calls, dir := standIn(t), spreadFolder(t, "job", chainJob)
	succeed(t, dir, "gemmbatch", "submit", "job.yaml", "--shards", "4", "--threads", "8", "--", "--comment", awkward, "-d", "afterany:7", "-M", "main")
	made := calls("sbatch")
	if len(made) != 5 {
		t.Fatalf("sbatch had the calls %q, want 5", made)
	}
	workspace := inWorkspace(t, dir, "")[0]
	hasWords(t, made[0], "afterany:7")
	hasWords(t, made[1], "--array=0-3", "--dependency=afterok:101", "--output="+strings.ReplaceAll(workspace, "%", "%%")+"/logs/step1-%a.log")
	hasWords(t, made[4], "--dependency=afterok:104")
	for i, call := range made {
		hasWords(t, call, awkward, "--cpus-per-task=8", "--kill-on-invalid-dep=yes", filepath.Join(workspace, "manifest.json"))
		if i > 0 && slices.Contains(call, "-d") {
			t.Errorf("a later step has the user's dependency: %q", call)
		}
	}

	t.Setenv("LIVE", "yes")
	fails(t, []string{"run", filepath.Join(dir, "job.yaml")}, exitBusy, "in use by submission")
	fails(t, []string{"submit", filepath.Join(dir, "job.yaml"), "--shards=4", "--wait"}, exitBusy, "in use by submission")
	hasWords(t, calls("squeue")[0], "--clusters=main")
	t.Setenv("LIVE", "")
	fails(t, []string{"submit", filepath.Join(dir, "job.yaml"), "--shards=4", "--wait"}, exitFailed, "step 0 left no log")
	succeed(t, dir, "gemmbatch", "run", "job.yaml")
}

func TestSubmissionIsLookedForOnItsCluster(t *testing.T) {
	for variable, value := range map[string]string{"SBATCH_CLUSTERS": "far", "SLURM_CLUSTERS": "far", "ROUTED": "far", "CONFIG": "ClusterName = far"} {
		t.Run(variable, func(t *testing.T) {
			calls, job := standIn(t), filepath.Join(spreadFolder(t, "job", productJob), "job.yaml")
			t.Setenv(variable, value)
			fails(t, []string{"submit", job, "--shards=4", "--wait"}, exitFailed, "step 0 left no log")
			if variable != "CONFIG" {
				hasWords(t, calls("sbatch")[2], "--clusters=far")
				hasWords(t, calls("squeue")[0], "--clusters=far")
			}
			// Another shell, on another cluster.
			t.Setenv(variable, "")
			t.Setenv("SLURM_CLUSTERS", "third")
			t.Setenv("LIVE", "yes")
			fails(t, []string{"run", job}, exitBusy, "in use by submission")
			hasWords(t, calls("squeue")[1], "--clusters=far")
		})
	}
}

func TestArraysKeepToTheClustersLimits(t *testing.T) {
	for config, want := range map[string]string{
		"MaxArraySize = 4": "0-3 0-2",
		"MaxArraySize = 9\nSchedulerParameters = bf_continue,max_array_tasks=3,defer": "0-2 0-2 0",
		"MaxArraySize = 0": "",
	} {
		calls, dir := standIn(t), spreadFolder(t, "job", productJob)
		t.Setenv("CONFIG", config)
		succeed(t, dir, "gemmbatch", "submit", "job.yaml", "--shards=7")
		var arrays []string
		for _, word := range slices.Concat(calls("sbatch")...) {
			if indices, ok := strings.CutPrefix(word, "--array="); ok {
				arrays = append(arrays, indices)
			}
		}
		if got := strings.Join(arrays, " "); got != want || want == "" && len(calls("sbatch")) != 7+2 {
			t.Errorf("with %q, %d calls have the arrays %q, want %q", config, len(calls("sbatch")), got, want)
		}
	}
}

func TestResourcesInTheEnvironmentAreNotAskedForTwice(t *testing.T) {
	calls, dir := standIn(t), spreadFolder(t, "job", productJob)
	t.Setenv("SBATCH_TRES_PER_TASK", "cpu=8,gres/gpu=1")
	succeed(t, dir, "gemmbatch", "submit", "job.yaml", "--shards=2", "--threads=4", "--device=cuda")
	if call := calls("sbatch")[0]; slices.Contains(call, "--cpus-per-task=4") || slices.Contains(call, "--gres=gpu:1") {
		t.Errorf("sbatch had the call %q", call)
	}
}

func TestDryRunPrintsTheCallsAndWritesNothing(t *testing.T) {
	calls, dir := standIn(t), spreadFolder(t, "job", productJob)
	words := []string{"submit", "job.yaml", "--shards", "4", "--", "--comment=" + awkward}
	printed := succeed(t, dir, "gemmbatch", append([]string{"--dry-run"}, words...)...)
	absent(t, filepath.Join(dir, "out"))
	if made := calls("sbatch"); made != nil {
		t.Fatalf("sbatch had the calls %q", made)
	}
	succeed(t, dir, "/bin/sh", "-c", strings.NewReplacer("JOB1", "104", "JOB2", "105").Replace(printed))
	succeed(t, dir, "gemmbatch", words...)
	made := calls("sbatch")
	for i := range made {
		made[i] = slices.DeleteFunc(made[i], func(word string) bool { return strings.HasPrefix(word, "--job-name=job-") })
	}
	if len(made) != 6 || !slices.EqualFunc(made[:3], made[3:], slices.Equal) {
		t.Errorf("the printed calls and then the real ones were\n%q", made)
	}
}

func TestRefusedStepCancelsThoseBefore(t *testing.T) {
	calls, job := standIn(t), filepath.Join(spreadFolder(t, "job", productJob), "job.yaml")
	t.Setenv("REFUSE", "102")
	fails(t, []string{"submit", job, "--shards=4"}, exitFailed, "QOSMaxSubmitJobPerUserLimit")
	cancelled := calls("scancel")
	if len(cancelled) != 1 {
		t.Fatalf("scancel had the calls %q", cancelled)
	}
	hasWords(t, calls("sbatch")[0], strings.Replace(cancelled[0][0], "--name", "--job-name", 1))
	withoutSlurm(t)
	succeed(t, "", "gemmbatch", "run", job)
}

func TestSubmitRefusals(t *testing.T) {
	withoutSlurm(t)
	dir := spreadFolder(t, "job", productJob)
	for words, want := range map[string]string{
		"--shards=4":                   "sbatch is not on the PATH",
		"":                             "submit needs --shards",
		"--shards=0":                   "--shards must be a whole number from 1",
		"--shards=4 other.yaml":        "submit takes one job file",
		"--shards=4 -- --array=0-9":    "--shards sets the size of each array",
		"--shards=4 -- -N 4":           "each shard is one process on one node",
		"--shards=4 -- -M a,b":         "must run on one cluster",
		"--shards=4 --prepare --wait":  "--prepare queues nothing",
		"--shards=4 --partition=large": "after --",
	} {
		fails(t, append([]string{"submit", filepath.Join(dir, "job.yaml")}, strings.Fields(words)...), exitRefused, want)
	}
	absent(t, filepath.Join(dir, "out"))
}
