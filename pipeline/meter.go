package pipeline

import (
	"maps"
	"sync"
	"time"

	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

// Meter counts what a run does. Its zero value is ready, and it may be read at any time.
type Meter struct {
	mu     sync.Mutex
	passes []*passCounts
	// numbered finds the counts of a pass, which all its rounds share, and current is the last begun.
	numbered map[int]*passCounts
	current  *passCounts
	resumed  bool
	contents census
}

// Reading is what a Meter has counted in this run.
type Reading struct {
	Flops, BytesRead, BytesWritten int64
	// What checkpoints and checks take is left out.
	BytesUploaded, BytesDownloaded int64
	// Fraction is the part of the plan that is done, by this run or an earlier one.
	Fraction float64
	// Resumed is set if earlier progress was taken over.
	Resumed bool
	// Contents is by output number. It is set when the run has ended.
	Contents map[int]Contents
	// Steps has the passes begun so far, each once for all its rounds.
	Steps []StepTime
}

// StepTime is how long a pass took, and how long it spent on each activity,
// summed over its workers. On a GPU, that is how long the host waited for it.
type StepTime struct {
	Name     string  `json:"name"`
	Seconds  float64 `json:"seconds"`
	Read     float64 `json:"read_seconds"`
	Upload   float64 `json:"upload_seconds"`
	Compute  float64 `json:"compute_seconds"`
	Download float64 `json:"download_seconds"`
	Write    float64 `json:"write_seconds"`
}

type activity uint8

const (
	reading activity = iota
	uploading
	computing
	downloading
	writing
	activities
)

// tally is counted by one goroutine, and added to the meter now and then.
type tally struct {
	flops, read, written int64
	uploaded, downloaded int64
	busy                 [activities]time.Duration
	// progress is a part of the pass.
	progress float64
	since    time.Time
	// census stays until its unit is complete.
	census census
}

func (t *tally) startClock() { t.since = time.Now() }

// charge gives an activity the time since the clock started or was last charged.
func (t *tally) charge(s activity) {
	elapsed := time.Since(t.since)
	t.busy[s] += elapsed
	t.since = t.since.Add(elapsed)
}

type passCounts struct {
	meter *Meter
	name  string
	// Its last visit starts at that fraction of the plan, and is that much of it.
	start, weight float64
	tally
	// took is the time of its visits, apart from one that is running.
	took    time.Duration
	running bool
}

func (m *Meter) begin(p *plan.Plan, v plan.Visit) *passCounts {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.numbered == nil {
		m.numbered = map[int]*passCounts{}
	}
	c := m.numbered[v.Number]
	if c == nil {
		c = &passCounts{meter: m, name: v.Name}
		m.numbered[v.Number], m.passes = c, append(m.passes, c)
	}
	c.start, c.weight, c.progress, c.running, m.current = v.After()/p.Seconds, v.Seconds/p.Seconds, 0, true, c
	c.startClock()
	return c
}

func (m *Meter) setResumed(resumed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.resumed = resumed
}

func (m *Meter) setContents(c census) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.contents = maps.Clone(c)
}

// take moves t's counts to the pass.
func (c *passCounts) take(t *tally) {
	c.meter.mu.Lock()
	defer c.meter.mu.Unlock()
	c.flops, c.read, c.written, c.progress = c.flops+t.flops, c.read+t.read, c.written+t.written, c.progress+t.progress
	c.uploaded, c.downloaded = c.uploaded+t.uploaded, c.downloaded+t.downloaded
	for s, d := range t.busy {
		c.busy[s] += d
	}
	*t = tally{since: t.since, census: t.census}
}

func (c *passCounts) end() {
	c.meter.mu.Lock()
	defer c.meter.mu.Unlock()
	c.took, c.progress, c.running = c.took+time.Since(c.since), 1, false
}

// Read returns the counts so far.
func (m *Meter) Read() Reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := Reading{Resumed: m.resumed, Contents: m.contents}
	for _, c := range m.passes {
		r.Flops, r.BytesRead, r.BytesWritten = r.Flops+c.flops, r.BytesRead+c.read, r.BytesWritten+c.written
		r.BytesUploaded, r.BytesDownloaded = r.BytesUploaded+c.uploaded, r.BytesDownloaded+c.downloaded
		if c == m.current {
			r.Fraction = min(1, c.start+c.weight*c.progress)
		}
		took := c.took
		if c.running {
			took += time.Since(c.since)
		}
		r.Steps = append(r.Steps, StepTime{
			Name: c.name, Seconds: took.Seconds(), Read: c.busy[reading].Seconds(), Upload: c.busy[uploading].Seconds(),
			Compute: c.busy[computing].Seconds(), Download: c.busy[downloading].Seconds(), Write: c.busy[writing].Seconds(),
		})
	}
	return r
}
