package jobs_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/jobs"
)

func schema(t *testing.T, definition string) *jsonschema.Schema {
	t.Helper()
	location := "schema.json"
	if definition != "" {
		location += "#/$defs/" + definition
	}
	s, err := jsonschema.NewCompiler().Compile(location)
	expect.NoError(t, err)
	return s
}

func validate(t *testing.T, s *jsonschema.Schema, text string) error {
	t.Helper()
	var value any
	// To an editor a date is a string.
	expect.NoError(t, yaml.Unmarshal([]byte(regexp.MustCompile(`: (\d{4}-\d\d-\d\d)`).ReplaceAllString(text, `: "$1"`)), &value))
	return s.Validate(value)
}

func TestSchemaHasTheLoadersKeysAndChoices(t *testing.T) {
	for definition, keys := range jobs.Keys {
		equal(t, "keys of "+definition, slices.Sorted(maps.Keys(schema(t, definition).Properties)), slices.Sorted(slices.Values(keys)))
	}
	for key, choices := range jobs.Choices {
		property := schema(t, key[0]).Properties[key[1]]
		equal(t, fmt.Sprint(key), fmt.Sprint(cmp.Or(property.Ref, property).AnyOf[0].Enum.Values), choices)
	}
}

func TestSchemaAndLoaderAgree(t *testing.T) {
	f, s := newFolder(t), schema(t, "")
	for valid, edits := range map[bool][][2]string{
		true: {
			{"k: 3", "k: 003"}, {"H", "größe"}, {"[a, b]", "a"}, {"[a, b]", "[0, 1]"}, {"missing: -1", "missing: -9999.9"},
			{"cuda:1", "opencl"}, {"2GiB", "1.5 GiB"}, {"2GiB", "2g"}, {"2GiB", "100000000"}, {"threads: 3", "threads: ${k}"},
			{"X[:${k}] @ W.T", "{start: X, next: 2 * H, repeat: 3}"}, {"H: X[:${k}] @ W.T", "_, s, H: svd(X)"},
			{"key: first", "shape: [-1, 784]\n    axis: 1"}, {"key: first", "shape: 6"}, {"key: first", "shape: [1, '${k}']"},
			{"key: first", "raw: '>f4'\n    shape: [2, 3]\n    offset: 16\n    order: F"},
			{"steps:", "checks: [H > 0, True]\nsteps:"}, {"steps:", "checks: H > 0\nsteps:"}, {"steps:", "checks:\neach:\nsteps:"},
			{"reorder: true", "reorder: no"}, {"standard", "high"}, {"{path: out/gram.npy, order: F}", "gram.npy"},
			{"out/gram.npy, order: F", "g.csv, formulas: keep, where: H > 0, columns: {a b: H, c: {value: H, dtype: int8}}"},
		},
		false: {
			{"steps:", "checks: {a: H > 0}\nsteps:"}, {"steps:", "each: {p: a.npy}\nsteps:"}, {"steps:", "each: {p: a/*/*}\nsteps:"}, {"steps:", "each: a/*\nsteps:"},
			{"steps:", "step:"}, {"key:", "member:"}, {"order: F", "sort: F"}, {"threads:", "cores:"}, {"k: 3", "k: [3]"},
			{"k: 3", "k: 3\n  2x: 1"}, {"    path: v.npz\n", ""}, {"path: out/gram.npy, ", ""}, {"[a, b]", "[]"}, {"[a, b]", "[[a]]"},
			{"X[:${k}] @ W.T", "{start: X, next: 2 * H}"}, {"X[:${k}] @ W.T", "{start: X, next: H, repeat: 1, until: 2}"},
			{"key: first", "key: ''"}, {"float32", "int8"}, {"missing: -1", "missing: none"}, {"float16", "half"}, {"order: F", "order: K"},
			{"key: first", "shape: [-1, -1]"}, {"key: first", "shape: [1, 2, 3]"}, {"key: first", "shape: [0, 2]"}, {"key: first", "axis: 2"},
			{"key: first", "raw: uint8"}, {"key: first", "offset: 8"}, {"key: first", "raw: uint8\n    shape: 1\n    offset: -1"},
			{"layout: columns", "layout: rows"}, {"cuda:1", "cpu:1"}, {"2GiB", "lots"}, {"2GiB", "0"}, {"threads: 3", "threads: 0"},
			{"key: first", "header: 0"}, {"key: first", "skip: -1"}, {"key: first", "decimal: comma"}, {"key: first", "empty_rows: nan"},
			{"threads: 3", "threads: 1.5"}, {"standard", "low"}, {"reorder: true", "reorder: maybe"}, {"X[:${k}] @ W.T", "[X]"},
			{"out/gram.npy, order: F", "g.csv, columns: {}"}, {"out/gram.npy, order: F", "g.csv, columns: {c: {dtype: int8}}"},
			{"out/gram.npy, order: F", "g.csv, columns: [H]"}, {"out/gram.npy, order: F", "g.csv, formulas: run"},
		},
	} {
		for _, e := range edits {
			text := edit(t, full, e[0], e[1])
			_, err := jobs.Load(f.save(t, text), jobs.Overrides{})
			if schemaErr := validate(t, s, text); (err == nil) != valid || (schemaErr == nil) != valid {
				t.Errorf("%q for %q: the loader says %v, and the schema %v", e[1], e[0], err, schemaErr)
			}
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	expect.NoError(t, err)
	return string(text)
}

func TestJobsInDocsAndExamplesLoadAndFitTheSchema(t *testing.T) {
	var texts []string
	for _, page := range []string{"../docs/jobs.md", "../docs/expressions.md", "../docs/tables.md", "../docs/recipes.md"} {
		blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, page), -1)
		if len(blocks) == 0 {
			t.Errorf("%s shows no job", page)
		}
		for _, block := range blocks {
			texts = append(texts, block[1])
		}
	}
	examples, err := filepath.Glob("../examples/*/job.yaml")
	expect.NoError(t, err)
	for _, path := range examples {
		texts = append(texts, read(t, path))
	}
	f, s := newFolder(t), schema(t, "")
	for _, text := range texts {
		f.load(t, strings.Replace(text, `each: {part: "shards/*.npy"}`, "vars: {part: 1}", 1))
		expect.NoError(t, validate(t, s, text))
	}
}
