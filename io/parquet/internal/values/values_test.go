package values

import (
	"bytes"
	"encoding/binary"
	"math"
	"testing"
	"time"

	"github.com/gemmbatch/gemmbatch/compute/matrix"
	"github.com/gemmbatch/gemmbatch/compute/testkit/expect"
	"github.com/gemmbatch/gemmbatch/io/table"
)

func TestInstantsAreExactOrRefused(t *testing.T) {
	last := time.Date(9999, 12, 31, 23, 59, 59, 999_999_000, time.UTC)
	for _, c := range []struct {
		at   time.Time
		unit time.Duration
		want int64 // 0 if it is refused
	}{
		{time.Unix(0, -1), time.Nanosecond, -1}, {time.Unix(0, math.MaxInt64), time.Nanosecond, math.MaxInt64},
		{time.Unix(0, math.MinInt64), time.Nanosecond, math.MinInt64}, {time.Unix(0, math.MaxInt64).Add(1), time.Nanosecond, 0},
		{last, time.Nanosecond, 0}, {last, time.Microsecond, last.UnixMicro()}, {last.Add(1), time.Microsecond, 0},
	} {
		midnight := c.at.Truncate(24 * time.Hour)
		stored := binary.LittleEndian.AppendUint64(nil, uint64(c.at.Sub(midnight)))
		stored = binary.LittleEndian.AppendUint32(stored, uint32(2440588+midnight.Unix()/86400))
		var got [1]int64
		if err := Instants(c.unit)(matrix.Bytes(got[:]), &table.Cells{Data: stored}, &Type{Stored: 12, Size: 8}); c.want == 0 {
			expect.Error(t, err, c.at.UTC().Format(time.DateOnly))
		} else if err != nil || got[0] != c.want {
			t.Errorf("%v in units of %v is %d, %v", c.at, c.unit, got[0], err)
		}
	}
}

func TestLongDecimalsLoseOnlyTheirPadding(t *testing.T) {
	for stored, want := range map[string]string{
		"": "\x00\x00", "\xfe": "\xfe\xff", "\xff\xff\x80\x01": "\x01\x80", "\x00\x00\x7f\x01": "\x01\x7f", "\x00\x80\x01": "", "\x01\x00\x01": "",
	} {
		var cells table.Cells
		cells.Append([]byte(stored), 0)
		got := make([]byte, 2)
		if err := BigEndian(got, &cells, &Type{Size: len(got)}); (err != nil) != (want == "") || err == nil && !bytes.Equal(got, []byte(want)) {
			t.Errorf("%x gives %x, %v", stored, got, err)
		}
	}
}
