package main

import (
	"cmp"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/gemmbatch/gemmbatch/pipeline"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

// showProgress draws a bar for one job until stop erases it.
func showProgress(_ *plan.Plan, meter *pipeline.Meter) (stop func()) {
	pace := pace{start: time.Now()}
	return showBar(24, func() (float64, string) {
		reading := meter.Read()
		return reading.Fraction, pace.describe(reading, time.Now())
	})
}

// overall is the progress of many runs, each of which counts alike.
type overall struct {
	mu           sync.Mutex
	total, ended int
	// sum has the work of those that have ended, and meter that of the one in progress.
	sum   pipeline.Reading
	meter *pipeline.Meter
	pace  pace
}

func (o *overall) show() (stop func()) {
	o.pace.start = time.Now()
	return showBar(14, func() (float64, string) { return o.read(time.Now()) })
}

func (o *overall) watch(_ *plan.Plan, meter *pipeline.Meter) (stop func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.meter = meter
	return func() {}
}

func (o *overall) count(report runner.Report) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.ended, o.meter = o.ended+1, nil
	o.sum = plus(o.sum, pipeline.Reading{Flops: report.Flops, BytesRead: report.BytesRead, BytesWritten: report.BytesWritten})
}

func plus(a, b pipeline.Reading) pipeline.Reading {
	return pipeline.Reading{Fraction: a.Fraction + b.Fraction, Flops: a.Flops + b.Flops, BytesRead: a.BytesRead + b.BytesRead, BytesWritten: a.BytesWritten + b.BytesWritten}
}

func (o *overall) read(now time.Time) (fraction float64, text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	reading := o.sum
	if o.meter != nil {
		reading = plus(reading, o.meter.Read())
	}
	reading.Fraction = (float64(o.ended) + reading.Fraction) / float64(o.total)
	text = fmt.Sprintf("%d/%d", min(o.ended+1, o.total), o.total)
	if reading.BytesRead+reading.BytesWritten+reading.Flops == 0 { // skipping says nothing of the speed
		o.pace = pace{start: now}
		return reading.Fraction, text
	}
	return reading.Fraction, text + ", " + o.pace.describe(reading, now)
}

// pace turns readings into rates and the time left. The bar's own estimate would
// take the progress that a resumed run starts with for speed.
type pace struct {
	start time.Time
	// Progress comes a tile at a time, so speed is taken where it was seen to move.
	first, last mark
}

type mark struct {
	pipeline.Reading
	at time.Time
}

func (p *pace) describe(r pipeline.Reading, now time.Time) string {
	if r.Fraction > p.last.Fraction {
		if p.last = (mark{r, now}); p.first.at.IsZero() {
			p.first = p.last
		}
	}
	if p.first.at.IsZero() {
		return "starting"
	}
	seconds := p.last.at.Sub(p.start).Seconds()
	text := rateText(p.last.Flops, seconds, "FLOP") + ", " + rateText(p.last.BytesRead+p.last.BytesWritten, seconds, "B")
	if gained := p.last.Fraction - p.first.Fraction; gained > 0 {
		needed := time.Duration(float64(p.last.at.Sub(p.first.at)) * (1 - p.last.Fraction) / gained)
		text += fmt.Sprintf(", %s left", max(needed-now.Sub(p.last.at), time.Second).Round(time.Second))
	}
	return text
}

// printSummary says how a job that succeeded went.
func printSummary(w io.Writer, report runner.Report) {
	name := printable(cmp.Or(report.Job, "eval"))
	if report.Status == runner.Fresh {
		fmt.Fprintf(w, "%s: up to date (--force runs it again)\n", name)
		return
	}
	how := "done"
	if report.Resumed {
		how = "resumed and done"
	}
	fmt.Fprintf(w, "%s: %s in %s on %s\n", name, how, durationText(report.Seconds), report.Device)
	fmt.Fprintf(w, "  %s, read %s, wrote %s, peak memory %s\n", rateText(report.Flops, report.Seconds, "FLOP"),
		sizeText(report.BytesRead), sizeText(report.BytesWritten), sizeText(report.PeakMemoryBytes))
	for _, output := range report.Outputs {
		fmt.Fprintf(w, "  %s\n", outputText(output))
	}
}

func outputText(o runner.Output) string {
	kind := o.DType.String()
	if o.Columns != nil {
		kind = "table"
	}
	return fmt.Sprintf("%s: %s %s, %s", pathText(o.Path), kind, shapeText(o.Shape), sizeText(o.Bytes))
}
