package jobs_test

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/number"
	"github.com/gemmbatch/gemmbatch/jobs"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestEveryKeyIsRead(t *testing.T) {
	f := newFolder(t)
	j := f.load(t, full)
	v, w, x := j.Inputs[0], j.Inputs[1], j.Inputs[2]
	equal(t, "paths", []string{x.Patterns[0].Text, x.Patterns[1].Text}, []string{"data/2027-01-01/part-*.npy", "more.npy"})
	equal(t, "W", w.Selection, matio.Selection{Columns: []string{"a", "b"}, Exclude: []string{"id", "é"}})
	equal(t, "V", v.Selection, matio.Selection{Key: "first", Rules: number.Rules{Missing: v.Selection.Rules.Missing, Round: true}})
	equal(t, "missing", v.Selection.Rules.Missing.String(), "-1")
	equal(t, "outputs", []string{j.Outputs[0].Path, j.Outputs[1].Path}, []string{f.path("out/gram.npy"), f.path("out/h.arrow")})
	equal(t, "options", j.Options, jobs.Options{
		Device: jobs.Device{Backend: "cuda", Index: 1, Indexed: true},
		Memory: 2 << 30, DeviceMemory: 1e9, Threads: 3, Scratch: f.path("tmp"), Reorder: true,
	})
	headers := headersOf(j)
	headers[0].Cols = 32
	_, targets, err := j.Bind(headers)
	expect.NoError(t, err)
	equal(t, "targets", targets, []matio.Target{
		{Shape: matio.Shape{Rows: 32, Cols: 32, Rank: 2, DType: matrix.Float32, Order: matrix.ColMajor}, Layout: matio.LayoutList},
		{Shape: matio.Shape{Rows: 3, Cols: 32, Rank: 2, DType: matrix.Float16}, Layout: matio.LayoutColumns},
	})
}

func TestWaysOfSavingGiveTheSameJob(t *testing.T) {
	f := newFolder(t)
	want := f.load(t, full)
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(edit(t, full, "\n", "\r\n"))
		expect.NoError(t, err)
		return text
	}
	for name, text := range map[string]string{
		"BOM":                  "\ufeff" + full,
		"BOM before a key":     "\ufeff" + edit(t, full, "# A job.\n", ""),
		"CRLF":                 edit(t, full, "\n", "\r\n"),
		"CR":                   edit(t, full, "\n", "\r"),
		"UTF-16LE":             utf16(unicode.LittleEndian),
		"UTF-16BE":             utf16(unicode.BigEndian),
		"Latin-1 comment":      "# caf\xe9\n" + full,
		"no last newline":      strings.TrimSpace(full),
		"trailing space":       edit(t, full, "\n", " \t\n"),
		"blank lines":          edit(t, full, "\n", "\n\n"),
		"four spaces":          edit(t, full, "  ", "    "),
		"indented":             edit(t, full, "\n", "\n  "),
		"tab after colon":      edit(t, full, ": ", ":\t"),
		"no-break indentation": edit(t, full, "  ", "\u00a0\u00a0"),
		"no-break after colon": edit(t, full, ": ", ":\u00a0"),
		"no-break at line end": edit(t, full, "\n", "\u00a0\n"),
		"document markers":     "%YAML 1.1\n---\n" + full + "...\n",
		"marker at the end":    full + "---\n",
		"capitals":             strings.NewReplacer("true", "True", "float16", "Float16", "cuda", "CUDA", "order: F", "order: f").Replace(full),
	} {
		t.Run(name, func(t *testing.T) {
			got := f.load(t, text)
			equal(t, "meaning", got.Meaning(), want.Meaning())
			equal(t, "options", got.Options, want.Options)
		})
	}
}

func TestOtherYAMLGivesTheSameJob(t *testing.T) {
	f := newFolder(t)
	want := f.load(t, simple).Meaning()
	for _, text := range []string{
		"{\n\t\"inputs\": {\"X\":\"x.npy\", \"W\":\"w.npy\"},\n\t\"steps\": {\"H\": \"X @ W.T\"},\n\t\"outputs\": {\"H\": \".\\/h.npy\"}\n}",
		simple + "vars:\noptions: null\n",
		edit(t, simple, "x.npy\n  W: w.npy", "&x {path: x.npy}\n  W: {<<: *x, path: w.npy}"),
		edit(t, simple, "x.npy", "\n  - x.npy"),
		edit(t, simple, "h.npy", ">\n    h.npy"),
		edit(t, simple, "X @ W.T", "|\n    X\n    @ W.T"),
	} {
		equal(t, text, f.load(t, text).Meaning(), want)
	}
}

func TestWordsThatYAMLWouldConvertStayText(t *testing.T) {
	f := newFolder(t)
	for _, name := range []string{"Y", "N", "y", "on", "no", "true", "null", "nan"} {
		equal(t, "name", f.load(t, edit(t, simple, "H", name)).Outputs[0].Name, name)
		expect.NoError(t, f.bind(t, edit(t, edit(t, simple, "X @ W.T", "X"), "X", name)))
	}
	for _, value := range []string{"2027-01-01", "007", "1.10", "1e3", "0x1F", "12:30", "1_000", "no", "null", "~"} {
		j := f.load(t, edit(t, simple, "x.npy", "\n    path: x${v}\n    columns: ["+value+"]")+"vars:\n  v: "+value)
		equal(t, "variable", j.Inputs[1].Patterns[0].Text, "x"+value)
		equal(t, "column", j.Inputs[1].Selection.Columns, []string{value})
	}
}

func TestVariables(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	t.Setenv("FROM_OUTSIDE", "${a} #: [")
	f := newFolder(t)
	for _, c := range []struct {
		path string
		set  map[string]string
		want string
	}{
		{"${a}/${b}", nil, "1/1-2"},
		{"${b}", map[string]string{"a": "x: ${b} #"}, "x: ${b} #-2"},
		{"${new}", map[string]string{"new": "007"}, "007"},
		{"${unset}", map[string]string{"unset": "given"}, "given"},
		{"${env:FROM_OUTSIDE}", nil, "${a} #: ["},
		{"$${a} $ $x a$HOME/", nil, "${a} $ $x a$HOME/"},
		{"${home}/x", nil, "/home/me/x"},
		{"~x.npy", nil, "~x.npy"},
	} {
		text := edit(t, simple, "x.npy", c.path) + "vars:\n  b: ${a}-2\n  a: 1\n  home: ~\n  unset: ${env:NO_SUCH_VARIABLE}"
		j, err := jobs.Load(f.save(t, text), jobs.Overrides{Vars: c.set})
		expect.NoError(t, err)
		equal(t, c.path, j.Inputs[1].Patterns[0].Text, c.want)
	}
}

func TestAMisspeltSetIsRefusedUnlessShared(t *testing.T) {
	path, overrides := newFolder(t).save(t, full), jobs.Overrides{Vars: map[string]string{"dya": "1"}}
	_, err := jobs.Load(path, overrides)
	refusal(t, err, `--set names "dya"`, "did you mean day?")
	overrides.SharedVars = true
	j, err := jobs.Load(path, overrides)
	expect.NoError(t, err)
	equal(t, "variables", slices.Sorted(maps.Keys(j.Vars)), []string{"day", "k"})
}

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	f, working := newFolder(t), newFolder(t)
	t.Chdir(string(working))
	t.Setenv("GEMMBATCH_THREADS", "5")
	t.Setenv("GEMMBATCH_DEVICE_MEMORY", "5MB")
	t.Setenv("GEMMBATCH_MEMORY", "")
	path := f.save(t, full)
	j, err := jobs.Load(path, jobs.Overrides{Flags: map[string]string{"threads": "7", "scratch": "here", "reorder": "no", "precision": "high", "device": "cpu"}})
	expect.NoError(t, err)
	equal(t, "options", j.Options, jobs.Options{
		Device: jobs.Device{Backend: "cpu"}, Memory: 2 << 30, DeviceMemory: 5e6, Threads: 7, Scratch: working.path("here"), HighPrecision: true,
	})
	t.Setenv("GEMMBATCH_THREADS", "many")
	_, err = jobs.Load(path, jobs.Overrides{})
	refusal(t, err, "GEMMBATCH_THREADS", `"many"`)
	_, err = jobs.Load(path, jobs.Overrides{Flags: map[string]string{"device_memory": "x"}})
	refusal(t, err, "--device-memory")
}

func TestDevices(t *testing.T) {
	path := newFolder(t).save(t, full)
	load := func(text string) (*jobs.Job, error) {
		return jobs.Load(path, jobs.Overrides{Flags: map[string]string{"device": text}})
	}
	for text, want := range map[string]jobs.Device{
		"cuda": {Backend: "cuda"}, "CUDA:All": {Backend: "cuda", All: true}, "opencl:70": {Backend: "opencl", Index: 70, Indexed: true},
		"cuda:2, 0,5": {Backend: "cuda", Index: 2, Indexed: true, Peers: 1<<0 | 1<<5},
	} {
		j, err := load(text)
		expect.NoError(t, err)
		equal(t, text, j.Options.Device, want)
	}
	for text, advice := range map[string]string{
		"cuda:": "cuda:N,M", "cuda:0,": "cuda:N,M", "cuda:0,all": "cuda:N,M", "cuda:0,cuda:1": "cuda:N,M", "cpu:all": "cuda:N,M", "auto:0": "cuda:N,M",
		"cuda:1,1": "once", "cuda:0,1,1": "once", "cuda:0,64": "below 64",
	} {
		_, err := load(text)
		refusal(t, err, "--device", advice)
	}
}

func TestSizes(t *testing.T) {
	f := newFolder(t)
	for text, want := range map[string]int64{"512MiB": 512 << 20, "2GiB": 2 << 30, "2GB": 2e9, "2g": 2e9, "1.5 GiB": 3 << 29, "4Gi": 4 << 30, "1000": 1000} {
		equal(t, text, f.load(t, simple+"options:\n  memory: "+text).Options.Memory, want)
	}
	for _, text := range []string{"0", "-1GiB", "1,5 GiB", "50%", "GiB", "9EiB", "99999999999999999999"} {
		refusal(t, f.bind(t, simple+"options:\n  memory: "+text), "must be a size")
	}
}

func TestPathsStartAtTheRealFolderOfTheJob(t *testing.T) {
	f, elsewhere := newFolder(t), newFolder(t)
	f.save(t, edit(t, simple, "h.npy", "../h.npy"))
	expect.NoError(t, os.Symlink(string(f), elsewhere.path("link")))
	t.Chdir(string(elsewhere))
	j, err := jobs.Load("link/job.yaml", jobs.Overrides{})
	expect.NoError(t, err)
	equal(t, "folder", j.Dir, string(f))
	equal(t, "output", j.Outputs[0].Path, f.path("../h.npy"))
}

func TestOnlyInputsThatAnOutputReadsAreNeeded(t *testing.T) {
	j := newFolder(t).load(t, edit(t, simple, "H: X @ W.T", "unused: W\n  H: X"))
	equal(t, "W and X needed", []bool{j.Inputs[0].Needed, j.Inputs[1].Needed}, []bool{false, true})
}

func TestFromExpression(t *testing.T) {
	f := newFolder(t)
	t.Chdir(string(f))
	inputs := []string{"X=x.npy", "W=w.npy"}
	j, err := jobs.FromExpression("X @ W.T", inputs, "h.npy", jobs.Overrides{})
	expect.NoError(t, err)
	equal(t, "meaning", j.Meaning(), f.load(t, simple).Meaning())

	j, err = jobs.FromExpression("result", []string{"result=a=b.npy"}, "", jobs.Overrides{})
	expect.NoError(t, err)
	equal(t, "paths", []string{j.Inputs[0].Patterns[0].Text, j.Outputs[0].Path}, []string{"a=b.npy", ""})

	expect.NoError(t, os.WriteFile("{a: b}", nil, 0o600))
	j, err = jobs.FromExpression("A + B", []string{"A={path: a.npz, key: first}", "B={a: b}"}, "", jobs.Overrides{})
	expect.NoError(t, err)
	equal(t, "paths and key", []string{j.Inputs[0].Patterns[0].Text, j.Inputs[0].Selection.Key, j.Inputs[1].Patterns[0].Text}, []string{"a.npz", "first", "{a: b}"})

	for _, c := range []struct{ expression, input, output, want string }{
		{"X @ Z", "V=v.npy", "", "add the argument Z=FILE"},
		{"X", "v.npy", "", "expected NAME=path"},
		{"X", "V={path: v.npz, kye: a}", "", "did you mean key?"},
		{"X", "V={key: a}", "", "input V has no path"},
		{"X", "1=v.npy", "", "not a name"},
		{"X", "X=v.npy", "", "given twice"},
		{"X", "V=v.npy", "v.npy", "also part of the input V"},
	} {
		_, err := jobs.FromExpression(c.expression, append(slices.Clone(inputs), c.input), c.output, jobs.Overrides{})
		refusal(t, err, c.want)
	}
}

func BenchmarkLoadSmallJob(b *testing.B) {
	path := newFolder(b).save(b, full)
	for b.Loop() {
		j, err := jobs.Load(path, jobs.Overrides{})
		expect.NoError(b, err)
		j.Meaning()
	}
}
