package columns_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
	"github.com/gemmbatch/gemmbatch/io/columns"
)

// table has a "name=kind" for each column. Any other kind is the content of a text column.
type table []string

var kinds = map[string]matio.ColumnKind{
	"float": matio.FloatColumn, "int": matio.IntegerColumn, "bool": matio.BoolColumn, "list": matio.ListColumn, "date": matio.OtherColumn,
	"bytes": matio.BytesColumn, "nested": matio.NestedColumn, "null": matio.NullColumn, "nulls": matio.NullListColumn, "index": matio.FloatColumn,
}

func (t table) Len() int { return len(t) }

func (t table) Column(i int) matio.Column {
	name, kind, _ := strings.Cut(t[i], "=")
	if k, ok := kinds[kind]; ok {
		return matio.Column{Name: name, Type: kind, Kind: k, Index: kind == "index"}
	}
	return matio.Column{Name: name, Type: "string", Kind: matio.TextColumn}
}

func (t table) Sample(i int) (string, error) {
	_, text, _ := strings.Cut(t[i], "=")
	return text, nil
}

// A table is also the other shards of one.
func (t table) Width(string) (int, error) { return 0, nil }

func (t table) Typed(c matio.Column) (matio.Column, error) {
	for i := range t {
		if t.Column(i).Name == c.Name {
			return t.Column(i), nil
		}
	}
	return c, nil
}

func TestRules(t *testing.T) {
	type names = []string
	for _, c := range []struct {
		spec, others     string
		columns, exclude names
		used, mentions   names
	}{
		{spec: "a=float|s=text|d=date|b=float", used: names{"a", "b"}},
		{spec: "a=int|b=bool", used: names{"a", "b"}},
		{spec: "a=float|a=float", used: names{"a", "a"}},
		{spec: "id=int|score=float|v=list|photo=bytes|none=null|embedding=text", used: names{"v"}},
		{spec: "a=float|__index_level_0__=int|when=index", used: names{"a"}},
		{spec: "a=float|id=index", columns: names{"id", "a"}, used: names{"id", "a"}},
		{spec: "u=list|v=list", exclude: names{"u"}, used: names{"v"}},
		{spec: "a=float|b=float|c=float", columns: names{"c", "b", "a"}, exclude: names{"b"}, used: names{"c", "a"}},
		{spec: "id=int|age=int|a=float|ok=bool", exclude: names{"id"}, used: names{"age", "a", "ok"}},
		{spec: "a=int|b=null", used: names{"a", "b"}},
		{spec: "id=float|index=bool|s=text", exclude: names{"s"}, used: names{"id", "index"}},
		{spec: "a=float|b=float|photo=bytes", used: names{"a", "b"}},
		{spec: "a=int|doc_uuid=bytes", used: names{"a"}},

		{spec: "f2=float|id=int|f10=int|g=float", columns: names{"f*"}, used: names{"f2", "f10"}},
		{spec: "y=float|a=float|b=float|when=index", columns: names{"b", "*", "y"}, used: names{"b", "a", "y"}},
		{spec: "f*=float|f1=float", columns: names{"f*"}, used: names{"f*"}},
		{spec: "x[0]=float|x0=float", exclude: names{"x[0]"}, used: names{"x0"}},
		{spec: "m/s=float|é=float|a1=float|b1=float", columns: names{"m*", "?", "[!a]1"}, used: names{"m/s", "é", "b1"}},
		{spec: "user_id=int|item_id=int|a=float", exclude: names{"*_id"}, used: names{"a"}},
		{spec: "f1=float|f2=float|flag=text", columns: names{"f*"}, exclude: names{"fl*"}, used: names{"f1", "f2"}},

		{spec: "id=int|v=null", others: "v=list", used: names{"v"}},
		{spec: "id=int|v=nulls", others: "v=list", used: names{"v"}},
		{spec: "a=float|s=null|b=null|c=null", others: "s=text|b=float", used: names{"a", "b", "c"}},

		{spec: "u=list|v=list", mentions: names{`"u"`, `"v"`, "columns: [u]"}},
		{spec: "user id=int|a=float|b=float", mentions: names{`"user id" (int)`, `exclude: ["user id"]`}},
		{spec: "${x}=int|a=float|b=float", mentions: names{`exclude: ["$${x}"]`}},
		{spec: "id=int|x=int|a=float|b=float", exclude: names{"x"}, mentions: names{"named like an id", "exclude: [x, id]"}},
		{spec: "i=int|j=int|0=float", mentions: names{`columns: ["0"]`}},
		{spec: "a=float|train=bool", mentions: names{"exclude: [train]"}},
		{spec: "id=int|s=text", mentions: names{"columns: [id]"}},
		{spec: "v=list|tags=nested", mentions: names{`"tags" (nested)`, "exclude: [tags]"}},
		{spec: "v=list|tags=nested|meta=nested", mentions: names{`"tags"`, `"meta"`, "columns: [v]"}},
		{spec: "a=float|tags=nulls", mentions: names{"exclude: [tags]"}},
		{spec: "id=int|meta=nested|a=int|b=int", mentions: names{"exclude: [id, meta]"}},
		{spec: "label=int|v=bytes", mentions: names{`"v" (bytes)`, "exclude: [v]"}},
		{spec: "a=float|b=float|textEmbedding=AACAPw==", mentions: names{"exclude: [textEmbedding]"}},
		{spec: "s=text", mentions: names{"no numeric column", `"s"`, "string"}},
		{spec: "s=text|a=float", columns: names{"s"}, mentions: names{`"s" (string)`}},
		{spec: "f1=float|flag=text", columns: names{"f*"}, mentions: names{`"flag" (string)`, "exclude: [flag]"}},
		{spec: "a=float", columns: names{"f*"}, mentions: names{`"f*"`, `it has "a"`}},
		{spec: "a=float", exclude: names{"[a"}, mentions: names{"exclude", `"[a"`}},
		{spec: "embedding=list|id=int", columns: names{"embeding"}, mentions: names{"did you mean embedding?"}},
		{spec: "a=float|user_id=int", exclude: names{"User_ID"}, mentions: names{"exclude", "did you mean user_id?"}},
		{spec: "a=float|a=float", columns: names{"a"}, mentions: names{`2 columns are named "a"`}},
		{spec: "a=float", columns: names{"a"}, exclude: names{"a"}, mentions: names{"drops every column"}},
	} {
		t.Run(c.spec, func(t *testing.T) {
			all, sel := table(strings.Split(c.spec, "|")), matio.Selection{Columns: c.columns, Exclude: c.exclude}
			if c.others != "" {
				sel.Siblings = table(strings.Split(c.others, "|"))
			}
			chosen, err := columns.Choose(all, sel)
			if c.mentions != nil {
				expect.Error(t, err, c.mentions...)
				return
			}
			expect.NoError(t, err)
			if !slices.Equal(chosen.Names(), c.used) || len(chosen.Omissions()) != len(all)-len(c.used) {
				t.Errorf("used %q and left out %v, want to use %q", chosen.Names(), chosen.Omissions(), c.used)
			}
		})
	}
}

// checkDoubted puts each column beside two of integers, and sees whether that is refused.
func checkDoubted(t *testing.T, want bool, format string, words ...string) {
	t.Helper()
	for _, word := range words {
		if _, err := columns.Choose(table{fmt.Sprintf(format, word), "a=int", "b=int"}, matio.Selection{}); (err != nil) != want {
			t.Errorf("%q gave %v", word, err)
		}
	}
}

func TestNamesOfIDs(t *testing.T) {
	checkDoubted(t, true, "%s=int", "id", "ID", "_id", "user_id", "User ID", "movieId", "userID", "userid", "id_x", "id2", "idx", "row.idx",
		"index", "row_index", "level_0", "row_nr", "Unnamed: 0", "Unnamed: 0.1", "", " ", "IID")
	checkDoubted(t, false, "%s=int", "0", "17", "valid", "Paid", "GRID", "width", "idle", "rs123", "index_finger", "level", "rows", "größe")
}

func TestTextThatHoldsVectors(t *testing.T) {
	checkDoubted(t, true, "s=%s", "[1, 2][3, 4]", "[0.1,-2e-3,0.3,0.4,0.", "[ 0.1  -0.2\n  0.3 ]", "[0.1 0.2 0.3 ... 0.9]", "{1,2,3,4}", "(1.0, 2.0, 3.0, 4.0)",
		"0.1 0.2 0.3 0.4 0.5", "0.5;nan;1;2;", "[[1.0, 2.0], [")
	checkDoubted(t, false, "s=%s", "", "[", "(1, 2](2, 3]", "[1.5, 2.5)", "[1] Smith", "2027-01-01 10:00", "01 23 45 67 89", "10.0.0.1", "1.5 kg of 2 or 3", "[a, b]")
}

func TestALineTooLongToPasteIsNotShownWhole(t *testing.T) {
	var wide table
	for i := range 5000 {
		wide = append(wide, fmt.Sprintf("f%d=float", i), fmt.Sprintf("n%d=int", i))
	}
	_, err := columns.Choose(wide, matio.Selection{})
	if expect.Error(t, err, "pattern"); len(err.Error()) > 2000 {
		t.Errorf("the message has %d bytes", len(err.Error()))
	}
}
