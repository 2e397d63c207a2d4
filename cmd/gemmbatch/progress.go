package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/gemmbatch/gemmbatch/pipeline"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
	"github.com/gemmbatch/gemmbatch/pipeline/runner"
)

const (
	redrawEvery = 200 * time.Millisecond
	barSteps    = 1000
)

// showProgress draws a bar until stop erases it. A short job never shows one.
func showProgress(_ *plan.Plan, meter *pipeline.Meter) (stop func()) {
	bar := progressbar.NewOptions(barSteps,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(24), progressbar.OptionSetTheme(progressbar.ThemeASCII),
		progressbar.OptionSetPredictTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		defer bar.Clear() //nolint:errcheck // a job outlives its terminal
		pace := pace{start: time.Now()}
		for {
			select {
			case <-done:
				return
			case <-time.After(redrawEvery):
			}
			reading := meter.Read()
			// A full bar would count as finished, and then stay on the screen.
			_ = bar.Set(min(int(reading.Fraction*barSteps), barSteps-1))
			bar.Describe(pace.describe(reading, time.Now()))
		}
	})
	return func() {
		close(done)
		drawing.Wait()
	}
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
