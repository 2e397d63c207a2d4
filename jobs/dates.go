package jobs

import (
	"cmp"
	"path/filepath"
	"regexp"
	"sync"
	"time"
)

// The variables that every job has.
const today, yesterday = "today", "yesterday"

// Today is the local date when it was first asked for. A process that passes midnight keeps its day.
var Today = sync.OnceValue(func() string { return time.Now().Format(time.DateOnly) })

// date is the value of today or yesterday. If the command line sets today, yesterday follows it.
func (o Overrides) date(name string) string {
	day, err := time.Parse(time.DateOnly, o.Vars[today])
	if err != nil {
		day, _ = time.Parse(time.DateOnly, cmp.Or(o.Today, Today())) // either is a date
	}
	if name == yesterday {
		day = day.AddDate(0, 0, -1)
	}
	return day.Format(time.DateOnly)
}

// Undated stands for the outputs whose paths differ only in the dates that variables give them.
type Undated struct {
	// Folder is absolute, and holds them all. Name is the rest of their path, with a * for each date.
	Folder, Name string
}

// dateInPath is a month or a day, perhaps with its time: 2027-01, 2027/01/31, 20270131T0300.
var dateInPath = regexp.MustCompile(`(19|20)\d\d[-/_.]?(0[1-9]|1[0-2])([-/_.:T]?\d\d)*`)

// undated is zero if no variable dates the path. A date that is typed is the same in every run.
func undated(dir string, path text) Undated {
	for _, date := range dateInPath.FindAllStringIndex(path.value, -1) {
		if !path.varies(date[0], date[1]) {
			continue
		}
		folder, _ := filepath.Split(path.value[:date[0]])
		name := dateInPath.ReplaceAllString(path.value[len(folder):], "*")
		folder, _ = expandHome(folder) // the whole path has been expanded
		return Undated{resolve(dir, folder), name}
	}
	return Undated{}
}
