package jobs

import (
	"cmp"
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
