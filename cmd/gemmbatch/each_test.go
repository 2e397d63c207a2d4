package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
)

const doublingJob = `each: {part: data/*.npy}
inputs:
  X: data/${part}.npy
steps: {Y: 2 * X}
checks: X > 0
outputs:
  Y: out/${part}.npy
`

func saveNumber(t *testing.T, path string, x float64) {
	t.Helper()
	check(t, save(path, matrixTarget(matrix.Float64, 1, 1), doubles(1, []float64{x})))
}

// shardFolder has doublingJob, and shards that hold 1, 2, 3 and so on.
func shardFolder(t *testing.T, parts ...string) string {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "job.yaml"), doublingJob)
	for i, part := range parts {
		saveNumber(t, filepath.Join(dir, "data", part+".npy"), float64(i+1))
	}
	return dir
}

func wantDoubled(t *testing.T, dir string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		in, out := load(t, filepath.Join(dir, "data", part+".npy")), load(t, filepath.Join(dir, "out", part+".npy"))
		if out.Rows != 1 || out.At(0, 0) != 2*in.At(0, 0) {
			t.Errorf("%q gave %d rows and %v from %v", part, out.Rows, out.At(0, 0), in.At(0, 0))
		}
	}
}

func wantOnlyRecords(t *testing.T, dir string) {
	t.Helper()
	check(t, filepath.WalkDir(filepath.Join(dir, "out", ".gemmbatch"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(path) != ".record" {
			t.Errorf("%s is left over", path)
		}
		return err
	}))
}

type reportLine struct {
	Status string
	Vars   map[string]string
}

// statuses gives the first letter of each line's status, and the lines.
func statuses(t *testing.T, report string) (letters string, lines []reportLine) {
	t.Helper()
	for text := range strings.Lines(report) {
		var line reportLine
		check(t, json.Unmarshal([]byte(text), &line))
		letters, lines = letters+map[string]string{"done": "D", "fresh": "-", "failed": "F"}[line.Status], append(lines, line)
	}
	return letters, lines
}

var oddNames = []string{"a", "a*", "*", "a?", "[a]", "a[", `a\b`, `\*`, "$HOME", "${part}", "${env:HOME}", "~", "~root", "a b", "-k", "é", "x: #y", "line\nbreak", `"'`}

func TestMatchedTextStaysTextInPaths(t *testing.T) {
	dir := shardFolder(t, oddNames...)
	succeed(t, dir, "gemmbatch", "run", "job.yaml")
	wantDoubled(t, dir, oddNames...)

	// Beside a wildcard, at the start of a path, and through another variable.
	writeFile(t, filepath.Join(dir, "job.yaml"), strings.NewReplacer("data/${part}.npy", "${folder}/*.npy", "steps:", "vars:\n  folder: ${part}\nsteps:").Replace(doublingJob))
	for _, part := range oddNames {
		saveNumber(t, filepath.Join(dir, part, "1.npy"), load(t, filepath.Join(dir, "data", part+".npy")).At(0, 0))
	}
	succeed(t, dir, "gemmbatch", "run", "job.yaml")
	wantDoubled(t, dir, oddNames...)

	// A file that is missing is not made up for by those that its name would match.
	writeFile(t, filepath.Join(dir, "job.yaml"), strings.Replace(doublingJob, "data/${part}.npy", "${part}/1.npy", 1))
	check(t, os.RemoveAll(filepath.Join(dir, "a*")))
	fails(t, []string{"run", filepath.Join(dir, "job.yaml"), "--set", "part=a*"}, exitRefused, "no file matches")
	fails(t, []string{"run", filepath.Join(dir, "job.yaml"), "--set", "part=.."}, exitRefused, `part is "..", which cannot be the name`)
}

func TestMatchedTextStaysTextInExpressions(t *testing.T) {
	dir := shardFolder(t, "007", "1+1", "X", "2027-01-01")
	job := filepath.Join(dir, "job.yaml")
	writeFile(t, job, strings.Replace(doublingJob, "{Y: 2 * X}", "\n  Y: ${part} * X", 1))
	got := invoke(t, dir, "gemmbatch", "run", "job.yaml", "-k")
	if strings.Count(got.stderr, "which is text and not a number") != 3 || got.code != exitRefused || load(t, filepath.Join(dir, "out", "007.npy")).At(0, 0) != 7 {
		t.Errorf("got %+v, want only the number taken", got)
	}
	writeFile(t, filepath.Join(dir, "t.csv"), "1+1,b\n5,6\n")
	writeFile(t, job, `each: {part: data/*.npy}
inputs: {T: {path: t.csv, header: true}}
outputs:
  t:
    path: out/${part}.csv
    columns:
      name: {text: "${part}"}
      value: T["${part}"]
`)
	succeed(t, dir, "gemmbatch", "run", "job.yaml", "--set", "part=1+1")
	if text, _ := os.ReadFile(filepath.Join(dir, "out", "1+1.csv")); string(text) != "name,value\n1+1,5\n" {
		t.Errorf("the table is %q", text)
	}
	fails(t, []string{"run", job, "--set", `part=b"] + T["b`}, exitRefused, "would end these quotes")
}

// TestTheManualsNightlyJobAndBackfill takes the job and the commands from the page.
func TestTheManualsNightlyJobAndBackfill(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(repository, "docs", "unattended.md"))
	check(t, err)
	dir, blocks := t.TempDir(), map[string]string{}
	for _, block := range slices.Backward(fencedBlock.FindAllStringSubmatch(string(page), -1)) {
		blocks[block[1]] = block[2]
	}
	writeFile(t, filepath.Join(dir, "job.yaml"), blocks["yaml"])
	writeRandom(t, filepath.Join(dir, "w.npy"), 64, 0)
	arrive := func(day string, rows int) { writeRandom(t, filepath.Join(dir, "data", day, "part-0.npy"), rows, 1) }
	run := func(script, report string, code int) (string, []reportLine) {
		t.Helper()
		if got := invoke(t, dir, "sh", "-c", script); got.code != code || code == 0 && got.stderr != "" {
			t.Fatalf("%s: got %+v, want exit %d", script, got, code)
		}
		text, err := os.ReadFile(filepath.Join(dir, report))
		check(t, err)
		return statuses(t, string(text))
	}

	// In one of these zones it is far from midnight, and in one the date is not UTC's.
	zone := map[bool]int{true: -12, false: 12}[time.Now().UTC().Hour() < 11]
	if hour := time.Now().UTC().Hour(); hour == 11 {
		zone = 6
	}
	t.Setenv("TZ", fmt.Sprintf("Etc/GMT%+d", -zone))
	if _, err := time.LoadLocation(os.Getenv("TZ")); err != nil {
		zone = 0
	}
	yesterday := time.Now().UTC().Add(time.Duration(zone-24) * time.Hour).Format(time.DateOnly)
	nightly := strings.NewReplacer("0 3 * * * /usr/local/bin/", "", "/srv/jobs", dir).Replace(blocks["crontab"])
	arrive(yesterday, 9)
	run(nightly, "last.json", exitFailed)
	absent(t, filepath.Join(dir, "out"))
	arrive(yesterday, 10)
	if got, lines := run(nightly, "last.json", 0); got != "D" || lines[0].Vars["day"] != yesterday || load(t, filepath.Join(dir, "out", yesterday+".npy")).Rows != 10 {
		t.Errorf("the night gave %v, want %s done", lines, yesterday)
	}

	check(t, os.RemoveAll(filepath.Join(dir, "out")))
	for day := 1; day <= 7; day++ {
		arrive(fmt.Sprint("2027-01-0", day), map[bool]int{false: 10 + day, true: 1}[day == 3])
	}
	if got, _ := run(blocks["sh"], "backfill.json", exitFailed); got != "DDFDDDD" {
		t.Errorf("the backfill gave %s", got)
	}
	arrive("2027-01-03", 13)
	if got, _ := run(blocks["sh"], "backfill.json", 0); got != "--D----" {
		t.Errorf("the second backfill gave %s", got)
	}
	for day := 1; day <= 7; day++ {
		if rows := load(t, filepath.Join(dir, "out", fmt.Sprint("2027-01-0", day, ".npy"))).Rows; rows != 10+day {
			t.Errorf("day %d has %d rows", day, rows)
		}
	}
	if _, lines := run("gemmbatch run job.yaml --set today=2027-01-03 --report last.json", "last.json", 0); lines[0].Status != "fresh" || lines[0].Vars["day"] != "2027-01-02" {
		t.Errorf("with today set, the report is %v", lines)
	}
}

func TestWorkersKeepTheDayOfTheSubmission(t *testing.T) {
	if _, err := time.LoadLocation("Etc/GMT-14"); err != nil {
		t.Skip(err)
	}
	for _, flags := range [][]string{{"--shards=2", "--set=n=1"}, {"--each=n=1..2"}} {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "job.yaml"), "steps:\n  Y: ones(${n})\noutputs:\n  Y: out/${today}/${n}.npy\n")
		t.Setenv("TZ", "Etc/GMT+12") // a day behind the other, whatever the time
		steps := parseSteps(succeed(t, dir, "gemmbatch", append([]string{"submit", "job.yaml", "--prepare"}, flags...)...))
		submitted, err := os.ReadDir(filepath.Join(dir, "out"))
		check(t, err)
		t.Setenv("TZ", "Etc/GMT-14")
		drive(t, steps)
		load(t, filepath.Join(dir, "out", submitted[0].Name(), "1.npy"))
	}
}

func TestRunsUnderAnotherScheduler(t *testing.T) {
	names := append(slices.Clone(oddNames), "bad")
	if os.WriteFile(filepath.Join(t.TempDir(), "\xff"), nil, 0o666) == nil {
		names = append(names, "not UTF-8 \xff")
	}
	dir := shardFolder(t, names...)
	writeFile(t, filepath.Join(dir, "data", "bad.npy"), "not a matrix")
	submit := []string{"submit", filepath.Join(dir, "job.yaml"), "--shards=3", "--prepare"}
	fails(t, submit, exitRefused, "part=bad: ")
	absent(t, filepath.Join(dir, "out"))

	got := invoke(t, dir, "gemmbatch", append(submit, "--keep-going")...)
	steps := parseSteps(got.stdout)
	if got.code != exitRefused || len(steps) != 2 || len(steps[0]) != 3 {
		t.Fatalf("got %+v, want three tasks and a last step", got)
	}
	writeFile(t, filepath.Join(dir, "job.yaml"), "edited")
	fails(t, steps[1][0], exitFailed, "has to succeed first")
	drive(t, steps)
	wantDoubled(t, dir, slices.DeleteFunc(names, func(name string) bool { return name == "bad" })...)
	wantOnlyRecords(t, dir)

	writeFile(t, filepath.Join(dir, "job.yaml"), doublingJob)
	check(t, os.Remove(filepath.Join(dir, "data", "bad.npy")))
	if printed := succeed(t, dir, "gemmbatch", submit...); printed != "" {
		t.Errorf("runs that are up to date have the steps %q", printed)
	}
}

// TestRandomChecks counts the false elements of products and sums, locally and in shards.
func TestRandomChecks(t *testing.T) {
	dir := spreadFolder(t, "job", spreadInputs+"steps: {Y: X @ W.T}\nchecks: ${check}\noutputs:\n  Y: out/y.npy\n")
	random := rand.New(rand.NewPCG(1, 2))
	for i, value := range []string{"Y", "Y.T", "X[::3]", "X.T @ X", "sum(Y, axis=1)", "Y - mean(Y, axis=0)", "topk(Y, 3)", "Y[:, 0]"} {
		succeed(t, dir, "gemmbatch", "eval", strings.ReplaceAll(value, "Y", "(X @ W.T)"), "X=x.npy", "W=w.npy", "-o", "v.npy")
		values := slices.Compact(slices.Sorted(slices.Values(matrix.Elements[float64](load(t, filepath.Join(dir, "v.npy")).Data))))
		at := 1 + random.IntN(len(values)-1)
		for values[at]-values[at-1] < 1e-8 {
			at--
		}
		limit, below := (values[at-1]+values[at])/2, 0
		for _, x := range matrix.Elements[float64](load(t, filepath.Join(dir, "v.npy")).Data) {
			below += map[bool]int{true: 1}[x < limit]
		}
		for limit, want := range map[float64]int{limit: below, values[0] - 1: 0} {
			flags := []string{"--memory=48MiB", "--set", fmt.Sprintf("check=%s > %v", value, limit)}
			tasks := [][]string{append([]string{"run", "job.yaml"}, flags...)}
			if i%2 == 1 {
				tasks = slices.Concat(prepare(t, dir, append(flags, "--shards=2")...)...)
			}
			var got outcome
			for n := 0; n < len(tasks) && got.code == 0; n++ {
				got = invoke(t, dir, "gemmbatch", tasks[n]...)
			}
			count := regexp.MustCompile(`false for (\d+) of`).FindStringSubmatch(strings.ReplaceAll(got.stderr, ",", ""))
			_, err := os.Stat(filepath.Join(dir, "out", "y.npy"))
			if want == 0 && (got.code != 0 || err != nil) || want > 0 && (got.code != exitFailed || count == nil || count[1] != fmt.Sprint(want) || err == nil) {
				t.Errorf("%s > %v: got %+v, want %d false", value, limit, got, want)
			}
			check(t, os.RemoveAll(filepath.Join(dir, "out")))
		}
	}
}
