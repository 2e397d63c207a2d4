package spell_test

import (
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/io/spell"
)

func TestFix(t *testing.T) {
	keys := []string{"inputs", "steps", "outputs"}
	for _, c := range []struct {
		word    string
		choices []string
		want    string
	}{
		{"ouptuts", keys, "did you mean outputs?"},
		{"input", keys, "did you mean inputs?"},
		{"STEPS", keys, "did you mean steps?"},
		{"schedule", keys, "use inputs, steps or outputs"},
		{"x", []string{"W", "X"}, "did you mean X?"},
		{"Z", []string{"W", "X"}, "use W or X"},
		{"Z", nil, ""},
		{"0", strings.Split("abcdefghijklmnop", ""), ""},
	} {
		if got := spell.Fix(c.word, c.choices); got != c.want {
			t.Errorf("%s among %v: got %q, want %q", c.word, c.choices, got, c.want)
		}
	}
}
