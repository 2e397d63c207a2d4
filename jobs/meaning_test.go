package jobs_test

import "testing"

func TestMeaningIgnoresSpellingAndHowToRun(t *testing.T) {
	f := newFolder(t)
	want := f.load(t, full).Meaning()
	for _, c := range [][2]string{
		{"# A job.", "# Another comment."},
		{"H.T @ H /", "((H.T)@H)   /"},
		{"- 1)", "- 1.0)"},
		{"axis=0", "0"},
		{"H", "hidden"},
		{"${k}", "3"},
		{"k: 3", "k: 3\n  unused: 1"},
		{"X[:${k}] @ W.T", "S @ W.T\n  S: X[:3]"},
		{"steps:", "  U: u.npy\nsteps:\n  unused: U @ U"},
		{"more.npy", "./more.npy"},
		{"[id, é]", "[é, id]"},
		{"cuda:1", "cpu"},
		{"2GiB", "1GiB"},
		{"threads: 3", "threads: 4"},
		{"scratch: tmp", "scratch: other"},
		{"  precision: standard\n  reorder: true\n", ""},
	} {
		if f.load(t, edit(t, full, c[0], c[1])).Meaning() != want {
			t.Errorf("%q for %q changed the meaning", c[1], c[0])
		}
	}
}

func TestMeaningChangesWithWhateverChangesTheOutputs(t *testing.T) {
	f := newFolder(t)
	seen := map[string]string{f.load(t, full).Meaning(): "the original", newFolder(t).load(t, full).Meaning(): "another folder"}
	equal(t, "meanings in two folders", len(seen), 2)
	for _, c := range [][2]string{
		{"2027-01-01", "2027-01-02"},
		{"k: 3", "k: 4"},
		{"more.npy", "less.npy"},
		{", more.npy", ""},
		{`"data/${day}/part-*.npy", more.npy`, `more.npy, "data/${day}/part-*.npy"`},
		{"[a, b]", "[b, a]"},
		{"[a, b]", "[a b]"},
		{"[id, é]", "[id]"},
		{"columns: [a, b], exclude: [id, é]", "exclude: [a, b], columns: [id, é]"},
		{"key: first", "key: second"},
		{"key: first", "axis: 1"},
		{"key: first", "shape: [2, 3]"},
		{"key: first", "shape: [3, 2]"},
		{"key: first", "shape: [3, 2]\n    raw: f4"},
		{"key: first", "shape: [3, 2]\n    raw: '>f4'"},
		{"key: first", "shape: [3, 2]\n    raw: f4\n    offset: 4"},
		{"key: first", "shape: [3, 2]\n    raw: f4\n    order: F"},
		{"key: first", "axis: 0"},
		{"key: first", "delimiter: tab"},
		{"key: first", "delimiter: ';'"},
		{"key: first", "decimal: ','"},
		{"key: first", "header: true"},
		{"key: first", "header: false"},
		{"key: first", "skip: 1"},
		{"key: first", "footer: 0"},
		{"key: first", "footer: 1"},
		{"key: first", "empty_rows: keep"},
		{"key: first", "na: '?'"},
		{"dtype: float32", "dtype: float64"},
		{"dtype: float32", "dtype: bfloat16"},
		{"missing: -1", "missing: 0"},
		{"missing: -1", "missing: 9007199254740992"},
		{"missing: -1", "missing: 9007199254740993"},
		{"    missing: -1\n", ""},
		{"H.T @ H", "H @ H.T"},
		{"H.T @ H", "H.T * H"},
		{"H.T @ H", "-H.T @ H"},
		{"H.T @ H / (rows(H) - 1)", "H.T @ (H / (rows(H) - 1))"},
		{"- 1)", "- 1.0000000000000002)"},
		{"rows", "cols"},
		{"mean", "nanmean"},
		{"axis=0", "axis=1"},
		{", axis=0", ""},
		{"axis=0", "keepdims=False"},
		{"[:, :1]", "[:, 1:]"},
		{"[:, :1]", "[:1, :]"},
		{"@ W.T", "@ V.T"},
		{"gram.npy", "other.npy"},
		{"order: F", "order: C"},
		{"float16", "bfloat16"},
		{"layout: columns", "layout: tensor"},
		{"outputs:", "outputs:\n  X: x.npy"},
		{"standard", "high"},
		{"reorder: true", "reorder: false"},
	} {
		meaning := f.load(t, edit(t, full, c[0], c[1])).Meaning()
		if other, taken := seen[meaning]; taken {
			t.Errorf("%q for %q means the same as %s", c[1], c[0], other)
		}
		seen[meaning] = c[1]
	}
}
