package csv

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	matio "github.com/gemmbatch/gemmbatch/io"
)

func utf16(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

// readings has files with one reading, by that reading.
var readings = map[string][]string{
	"a b: 1.5 2000 / -3 4.25": {
		"a,b\n1.5,2000\n-3,4.25\n",
		"a,b\n1.5,2000\n-3,4.25",
		"\ufeffa,b\r\n1.5,2000\r\n-3,4.25\r\n\r\n",
		"a,b\r1.5,2000\r-3,4.25\r",
		"a,b\r\r\n1.5,2000\r\r\n-3,4.25\n\x1a",
		"a;b\n1.5;2000\n-3;4.25\n",
		"a;b\n1,5;2000\n-3;4,25\n",
		"a;b\n1,5;2.000\n−3;4,25\n",
		"a;b\n1,5;2\u00a0000\n-3;4,25\n",
		"a\tb\n1,5\t2000\n-3\t4,25\n",
		"a|b\n1.5|2000\n-3|4.25\n",
		"a b\n1,5 2000\n-3 4,25\n",
		"  a      b\n 1.5 \t2000  \n  -3   4.25\n",
		"a , b\n1.5 , 2000\n\n  \n-3 , 4.25\n",
		`"a","b"` + "\n" + `"1.5", "2000"` + "\n" + `"-3","4.25"`,
		"a,b\n1.5,\"2,000\"\n-3,4.25\n",
		"a,b\n\"1,5\",2000\n-3,\"4,25\"\n",
		"a,b,\n1.5,2000,\n-3,4.25,\n",
		"a,b\n1.5,2000,\n-3,4.25,\n",
		"a,b,,\n1.5,2000\n-3,4.25\n",
		",a,,b\n,1.5,,2000\n,-3,,4.25\n",
		"sep=;\na;b\n1.5;2000\n-3;4.25\n",
		"Sales, by region, in 2024\n\na;b\n1,5;2000\n-3;4,25\n",
		"Report,\n,\na,b\n1.5,2000\n-3,4.25\n",
		"Report,,\nRows:,2,\nname,a,b\nx,1.5,2000\n,,\ny,-3,4.25\n",
		"# Exported, \"today\n# by me\na,b\n1.5,2000\n# half way\n-3,4.25\n# end\n",
		"# made by savetxt\n# a b\n1.5e+00 2.0e+03\n-3.0e+00 4.25e+00\n",
		"name,a,note,b\n\"Lee, K\",1.5,\"two\nlines, \"\"quoted\"\"\",2000\nO\"Neil,-3,\"5\" tall,4.25\n",
		"name,a,b\nJos\xe9,1.5,2000\n#2,-3,4.25\n",
		"\"a\" \"b\"\n\"x y\" 1.5 2000\n\"z\" -3 4.25\n",
		"a\tb\nx\t1.5\t2000\nz\t-3\t4.25\n",
		"id,a,b\n17,1.5,2000\nA3,-3,4.25\n",
		utf16("a\tb\r\n1.5\t2000\r\n-3\t4.25\r\n", unicode.LittleEndian, unicode.UseBOM),
		gzipped(utf16("a,b\n1.5,2000\n-3,4.25", unicode.BigEndian, unicode.UseBOM)),
		gzipped("\ufeffa,b\n1.5,20", "", "00\n-3,4.25\n"),
	},
	"1.5 2 / 3 4.5": {
		"1.5,2\n3,4.5\n",
		"1,5;2\n3;4,5\n",
		"1,5 2,0\n3,0 4,5\n",
		"1.5\t2\t\n3\t4.5\t\n",
		"# two rows of numbers\n1.5 2\n3 4.5\n",
		"Results\n1.5,2\n3,4.5\n",
		"Results,\n,\n1.5,2\n3,4.5\n",
		"x,1.5,2\ny,3,4.5\n",
		"#ff0000,1.5,2\n#00ff00,3,4.5\n",
		"\" 1.5 2\n, 3 4.5\n",
	},
	"y: 1.5 / -2":                    {"y\n1.5\n-2\n\n", "y\n\"1,5\"\n-2\n", "Title\n\ny\n1.5\n-2\n", ",y\nu,1.5\nv,-2\n"},
	"0 / 1 / 1":                      {"0.0\n1\n1\n", "False\nTrue\nTRUE\n"},
	"1 2 3":                          {"1,2,3", "x 1 2 3\n"},
	"0 1 2 / 3 4 5":                  {"0,1,2\n3,4,5\n"},
	"0 1 2: 0.5 1.5 2 / 3 4.5 1":     {"0,1,2\n0.5,1.5,2.0\n3.0,4.5,1.0\n", "id,0,1,2\nx,0.5,1.5,2.0\ny,3.0,4.5,1.0\n", ",0,1,2\nx,0.5,1.5,2\ny,3,4.5,1\n"},
	"2019 2020: 7 3 / 4 9":           {"\"2019\",\"2020\"\n7,3\n4,9\n", ",2019,2020\nx,7,3\ny,4,9\n"},
	"a b: NaN 1 / NaN NaN / 2 NaN":   {"a,b\n,1\nNA,nan\n2,\n", "a,b\n\"\",1\n,\"\"\n2,#N/A\n"},
	"NaN NaN / 1 NaN / 2 3":          {"x,NA,NA\ny,1,\nz,2,3\n"},
	"age weight: 34 70.5 / 51 80":    {"age,weight\n34,70.5\n51,80\n", "age,weight\n34,70.5\n51,80\n,\n,\n"},
	"a b: 1 NaN / 2 NaN":             {"a,b\n1,\n2,\n"},
	"größe Gewicht: +Inf -Inf / 1 2": {"größe,Gewicht\ninf,-Infinity\n1,2\n", "gr\xf6\xdfe;Gewicht\r\ninf;-inf\r\n1;2\r\n"},
	"a b: ":                          {"a,b\n"},
}

func TestFilesWithOneReading(t *testing.T) {
	for want, texts := range readings {
		for _, text := range texts {
			if h, m, err := load(text, matio.Selection{}); err != nil || show(h.ColumnNames, m) != want {
				t.Errorf("%q is read as %q, want %q: %v", text, show(h.ColumnNames, m), want, err)
			}
		}
	}
}

// doubts has files that are refused with those words, and read so with those keys.
var doubts = []struct{ text, words, keys, want string }{
	{"0,1\n0.5,0.5\n", "line 1/counts from 0/`header: true`", "header=true", "0 1: 0.5 0.5"},
	{"0\n1\n2\n3\n", "line 1/Series/`header: true`", "header=true", "0: 1 / 2 / 3"},
	{"0\n1\n1\n", "line 1/`header: false`", "header=false", "0 / 1 / 1"},
	{"0\n0.5\n1.5\n", "line 1/Series", "header=true", "0: 0.5 / 1.5"},
	{"key,0\nx,5\ny,7\n", "line 1/Series", "header=true", "0: 5 / 7"},
	{"0,1\n1,2\n3,4\n", "line 1/counts from 0", "header=true", "0 1: 1 2 / 3 4"},
	{"0,1,2\n0,1,2\n3,4,5\n", "line 1/counts from 0", "header=true", "0 1 2: 0 1 2 / 3 4 5"},
	{"0,1,2\n7,3,4\n", "line 1/`header: false`", "header=false", "0 1 2 / 7 3 4"},
	{"country,2019,2020\nPeru,7,3\nChad,4,9\n", "line 1/years", "header=true", "2019 2020: 7 3 / 4 9"},
	{"1.5,?\n2,3\n4,5\n", "line 1/words and numbers", "na=?", "1.5 NaN / 2 3 / 4 5"},
	{"x,,,\ny,1,2,3\nz,4,5,6\n", "line 1/title/`skip: 1`", "header=false", "NaN NaN NaN / 1 2 3 / 4 5 6"},
	{"2 3\nx 1 2 3\ny 4 5 6\n", "line 1 has 2 cells/skip: 1", "skip=1", "1 2 3 / 4 5 6"},
	{"Left,Right\na,b\n1,2\n", "lines 1 and 2/skip: 1", "skip=1", "a b: 1 2"},
	{"Report\n\"\"\ny\n1\n2\n3\n", "lines 1 and 3/skip: 2", "skip=2", "y: 1 / 2 / 3"},
	{"y\n?\n1\n2\n", "lines 1 and 2/`na`", "na=?", "y: NaN / 1 / 2"},
	{"a,b\n1,5,2,5\n3,5,4,5\n", "line 1 has 2 cells/commas inside numbers", "", ""},
	{"name,x\nAnna,1,5\nBo,2,5\n", "line 1 has 2 cells/commas inside numbers", "", ""},
	{"x\n1,5\n2,25\n", `line 1 has 1 cell/delimiter: ";"`, "delimiter=;", "x: 1.5 / 2.25"},
	{"a;b\n1.234;2\n5.678;3\n", `"a"/"1.234" on line 2/decimal: ","`, "decimal=,", "a b: 1234 2 / 5678 3"},
	{"a\tb\n1,234\t2\n5,678\t3\n", `"1,234" on line 2/decimal: "."`, "decimal=.", "a b: 1234 2 / 5678 3"},
	{"a;b\n1,5;2.5\n", "line 2/decimal", "decimal=, exclude=b", "a: 1.5"},
	{"a,b\n1.5,2.5\n,\n3.5,4.5\n", "line 3/`empty_rows: keep`", "empty_rows=keep", "a b: 1.5 2.5 / NaN NaN / 3.5 4.5"},
	{"a\n1\n\n2\n", "line 3/`empty_rows: drop`", "empty_rows=drop", "a: 1 / 2"},
	{"n,a\nx,1\ny,2\nTotal:,3\n", "line 4/totals/`footer: 1`", "footer=1", "a: 1 / 2"},
	{"n,a\nShell,1\nTotal,3\n", "line 3/`footer: 0`", "footer=0", "a: 1 / 3"},
	{"n,a,b\nx,1,4\ny,2,4\nz,4,4\nYhteensä,7,12\n", "line 5/totals", "footer=1", "a b: 1 4 / 2 4 / 4 4"},
	{"a,b\n1,2\n3,4\nSource: us\n", "line 4 has 1 cell/footer: 1", "footer=1", "a b: 1 2 / 3 4"},
	{"a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells and the table has 2", "", ""},
	{"a,b\n1,2\n\"3,4\n5,6\n", "line 3 opens a quote", "", ""},
	{"a,b\nx,1\n\"y,2\n\"z\" w,3\n", "line 3 opens a quote", "", ""},
	{"a,b\n1,2\nn.d.,3\n4,5\n", `"a"/"n.d." on line 3/exclude: [a]`, "exclude=a", "b: 2 / 3 / 5"},
	{"a,b\n<LOD,2\n<LOD,3\n0.5,4\n", `"<LOD" on line 2/na: "<LOD"`, "na=<LOD", "a b: NaN 2 / NaN 3 / 0.5 4"},
	{"a,b\n12%,2\n15%,3\n", `"12%" on line 2/plain number`, "columns=b", "b: 2 / 3"},
	{"a,b\n1,2\nTrue,3\n", `"True" on line 3`, "", ""},
	{"a,v\n1,\"[0.5, 1.5]\"\n", `"v"/vectors`, "exclude=v", "a: 1"},
	{"a,v\nx,0.1;0.2;0.3;0.4\ny,0.1;0.2;0.3;0.4\n", `"v"/vectors`, "", ""},
	{"user_id,a\n7,1\n9,2\n", `"user_id"/exclude: [user_id]`, "exclude=user_id", "a: 1 / 2"},
	{"id,a\n7.0,1\n,2\n", `"id"`, "columns=a/id/a", "a id a: 1 7 1 / 2 NaN 2"},
	{"Patient No.,a\n7,1\n9,2\n", `"Patient No."`, "exclude=P*", "a: 1 / 2"},
	{"site,a\n007,1\n120,2\n", `"site"/leading zeros`, "exclude=site", "a: 1 / 2"},
	{lines(20, func(i int) string { return fmt.Sprint(i+1, ",0.5") }), `"0"/count the rows`, "columns=1 footer=18", "0.5 / 0.5"},
	{",a\n0,1.5\n1,2.5\n", `exclude: [""]`, "exclude=", "a: 1.5 / 2.5"},
	{",0,1\n0.5,1.5,1\n1.0,2.5,2\n", `exclude: [""]`, "exclude=", "0 1: 1.5 1 / 2.5 2"},
	{"\"\",\"a\"\n\"1\",1.5\n\"2\",NA\n", `exclude: [""]`, "exclude=", "a: 1.5 / NaN"},
	{"a,b\n9007199254740993,1\n", `"a"/line 2/9007199254740993/dtype: float64`, "dtype=float64", "a b: 9.007199254740992e+15 1"},
	{"a\n" + strings.Repeat("9", 40), "line 2/2^53", "dtype=float64", "a: 1e+40"},
	{"a\n-9223372036854775808\n1\n", "2^53", "missing=-9223372036854775808", "a: NaN / 1"},
	{"a\n9007199254740993\n9007199254740992\n", "2^53", "missing=9007199254740992 dtype=float64", "a: 9.007199254740992e+15 / NaN"},
	{"a,b\n-9999.9,x\n\" -9999.90\",?\n2,3\n", `"b"`, "missing=-9999.9 columns=a", "a: NaN / NaN / 2"},
	{"a,b\nx,y\n", "no numeric column", "", ""},
	{"\n \n", "no header and no rows", "", ""},
	{utf16("a,b\n1,2\n", unicode.LittleEndian, unicode.IgnoreBOM), "UTF-8", "", ""},
}

func TestFilesWithTwoReadingsOrNone(t *testing.T) {
	for _, c := range doubts {
		t.Run("", func(t *testing.T) {
			t.Logf("%q", c.text)
			_, _, err := load(c.text, matio.Selection{})
			expect.Error(t, err, append(strings.Split(c.words, "/"), fileName)...)
			if h, m, err := load(c.text, keys(t, c.keys)); c.keys != "" && (err != nil || show(h.ColumnNames, m) != c.want) {
				t.Errorf("with %s it is read as %q, want %q: %v", c.keys, show(h.ColumnNames, m), c.want, err)
			}
		})
	}
}

// The sample sees none of these.
func TestFaultsFarDownAreNamed(t *testing.T) {
	const rows, at = 150_000, 123_456
	for odd, words := range map[string][]string{
		"n.d.,oops,2,":      {`"a"`, `"oops"`},
		"n.d.,1,\"2,5\",":   {`"b"`, "decimal"},
		"n.d.,1,2,3,":       {"5 cells"},
		"x, y,1,2,":         {"5 cells"},
		"n.d.,1,2":          {"3 cells"},
		"0.25,1,2,":         {`"level"`, `"0.25"`, "exclude"},
		"n.d.,1,2,see also": {`"note"`, "exclude"},
		",,,":               {"empty_rows"},
	} {
		text := "level,a,b,note\n" + lines(rows, func(i int) string {
			switch i {
			case at:
				return odd
			case 5:
				return ",1.5,2,"
			}
			return "n.d.,1.5,2,"
		})
		_, _, err := load(text, matio.Selection{})
		expect.Error(t, err, append(words, fileName, fmt.Sprint("line ", at+2))...)
	}
}

func TestDescription(t *testing.T) {
	h, _, err := load("Title\n\nname;a;b\nx;1,5;2\n", keys(t, "exclude=b"))
	expect.NoError(t, err)
	if got := fmt.Sprint(h.Format, h.LeftOut); got != "CSV, semicolons, header on line 3, decimal commas[{name its type is text} {b excluded}]" {
		t.Error(got)
	}
}

func TestRecognises(t *testing.T) {
	for want, files := range map[bool][][2]string{
		true:  {{"a.csv", "1,2"}, {"d/A.TSV", "\xff\xfe1\x00"}, {"a.txt.gz", gzipped("1")}, {"a.csv", "x\x00,\x1b[1m"}},
		false: {{"a.npy", "1,2"}, {"a.gz", gzipped("1")}, {"a.csv", "<!DOCTYPE html>"}, {"a.csv", "version https://git-lfs.github.com"}, {"a.csv", "PAR1\x15\x04\x15"}},
	} {
		for _, f := range files {
			if (Format{}).Recognises(f[0], []byte(f[1])) != want {
				t.Errorf("%q: want %t", f, want)
			}
		}
	}
}

func TestCarriedCellsStayAsTyped(t *testing.T) {
	for _, c := range []struct {
		text, name string
		want       []string
	}{
		{"id,a\n007,1\n1.50,2\nNA,3\n,4\n\"\",5\n x ,6\n\"a \"\"b\"\",\nc\",7\n", "id", []string{"007", "1.50", "NA", "∅", "", " x ", "a \"b\",\nc"}},
		{"a, name\n1, José\n2, \" x\"\n", "name", []string{"José", " x"}},
		{"n;Stra\xdfe\r\n1;Jos\xe9\r\n2;\"\x80 \"\"5\"\" \x96 \x9a\"\r\n3;Ulm\r\n", "Straße", []string{"José", `€ "5" – š`, "Ulm"}},
		{"id\nAnna Lee\nRoom 12\n", "id", []string{"Anna Lee", "Room 12"}},
		{"\"a\"\t\"b\"\n\"x\"\t1\t2\n", "", []string{"x"}},
		{"x 1 2\r\ny 3 4\r\n", "2", []string{"2", "4"}},
		{utf16("ü\tb\n東\t1\n", unicode.LittleEndian, unicode.UseBOM), "ü", []string{"東"}},
	} {
		if got, err := carry(inputOf(c.text), c.name, matio.Selection{}); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%q gives %q, want %q: %v", c.text, got, c.want, err)
		}
	}
	for name, words := range map[string][]string{"nme": {"name"}, "a": {"2 columns"}, "grösse": {"größe"}} {
		_, err := carry(inputOf("name,a,a,gr\xf6\xdfe\nJos\xe9,1,2,3\n"), name, matio.Selection{})
		expect.Error(t, err, append(words, fileName)...)
	}
}
