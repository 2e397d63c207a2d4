package jobs_test

import (
	"strings"
	"testing"

	"github.com/gemmbatch/gemmbatch/jobs"
)

func TestEachTakesRangesAndValues(t *testing.T) {
	for given, want := range map[string]string{
		"1..3": "1 2 3", "7..7": "7", "-1..1": "-1 0 1", "08..11": "08 09 10 11", "9..010": "009 010", "0..2": "0 1 2", "-01..1": "-01 000 001",
		"9007199254740993..9007199254740994": "9007199254740993 9007199254740994",
		"2028-02-28..2028-03-01":             "2028-02-28 2028-02-29 2028-03-01",
		"2026-12-30..yesterday":              "2026-12-30 2026-12-31", "yesterday..today": "2026-12-31 2027-01-01",
		"b|a|b": "b a", "2|1..3|2..4": "2 1 3 4", "1,2": "1,2", "../1": "../1", "v1..npy": "v1..npy", "..": "..",

		"3..1": "ends before", "2027-01-02..2027-01-01": "ends before", "1..-99999999999999999999": "ends before",
		"0..100000": "at most 100,000", "1..99999999999999999999": "at most 100,000", "1..60000|60001..120000": "at most 100,000", "0001-01-01..9999-12-31": "at most 100,000",
		"1..": "two integers", "..5": "two integers", "0.1..0.5": "two integers", "1..9..2": "two integers", "1...3": "two integers", "1..2027-01-01": "two integers",
		"2027-02-28..2027-02-30": `"2027-02-30" is not a date`, "2027-1-1..2027-1-5": `"2027-1-1" is not a date`, "2027-01-01..31": `"31" is not a date`,
		"2027-01-01..tomorrow": `"tomorrow" is not a date`,
	} {
		o := jobs.Overrides{Today: "2027-01-01"}
		var err error
		for text := range strings.SplitSeq(given, "|") {
			if err == nil {
				err = o.AddEach("v", text)
			}
		}
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && strings.Join(o.Each[0].Values, " ") != want {
			t.Errorf("%s gives %.60v and %v, want %s", given, o.Each, err, want)
		}
	}
}
