package render

import (
	"strconv"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/gemmbatch/gemmbatch/io/table"
)

const secondsPerDay = 24 * 60 * 60

// temporal is the form of a date, time or duration. All the cells of a column have the same
// digits and, in UTC, the same offset, or pandas would not read them as one type.
func temporal(t table.Type) (_ Form, ok bool) {
	switch t := t.(type) {
	case *arrow.Date32Type:
		return layOut(time.DateOnly, func(days int64) time.Time { return time.Unix(days*secondsPerDay, 0) }), true
	case *arrow.Date64Type:
		return layOut(time.DateOnly, time.UnixMilli), true
	case *arrow.Time32Type:
		return layOut(clock(t.Unit), instant(t.Unit)), true
	case *arrow.Time64Type:
		return layOut(clock(t.Unit), instant(t.Unit)), true
	case *arrow.TimestampType:
		layout := time.DateOnly + " " + clock(t.Unit)
		if t.TimeZone != "" {
			layout += "-07:00"
		}
		return layOut(layout, instant(t.Unit)), true
	case *arrow.DurationType:
		return duration(t.Unit), true
	}
	return Form{}, false
}

func clock(unit arrow.TimeUnit) string {
	return time.TimeOnly + [...]string{arrow.Second: "", arrow.Millisecond: ".000", arrow.Microsecond: ".000000", arrow.Nanosecond: ".000000000"}[unit]
}

func instant(unit arrow.TimeUnit) func(ticks int64) time.Time {
	tick := int64(unit.Multiplier())
	perSecond := int64(time.Second) / tick
	return func(ticks int64) time.Time { return time.Unix(ticks/perSecond, ticks%perSecond*tick) }
}

func layOut(layout string, at func(int64) time.Time) Form {
	const longYear = 10 // more digits, and a sign
	return Form{func(dst, value []byte) ([]byte, error) {
		return at(signed(value)).UTC().AppendFormat(dst, layout), nil
	}, len(layout) + longYear, len(layout)}
}

// duration writes "1 days 02:00:00", and "-1 days +23:00:00" for an hour less than nothing.
func duration(unit arrow.TimeUnit) Form {
	layout, at, perDay := clock(unit), instant(unit), secondsPerDay*int64(time.Second/unit.Multiplier())
	return Form{func(dst, value []byte) ([]byte, error) {
		ticks := signed(value)
		days, rest := ticks/perDay, ticks%perDay
		if rest < 0 {
			days, rest = days-1, rest+perDay
		}
		if dst = append(strconv.AppendInt(dst, days, 10), " days "...); days < 0 {
			dst = append(dst, '+')
		}
		return at(rest).UTC().AppendFormat(dst, layout), nil
	}, len(layout) + 24, len(layout) + 7}
}
