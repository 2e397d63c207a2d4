package runner

import (
	"time"

	"github.com/gemmbatch/gemmbatch/pipeline"
)

// Status is how a job ended.
type Status string

// The ways a job ends.
const (
	Done   Status = "done"
	Fresh  Status = "fresh"
	Failed Status = "failed"
)

// Report is what a run did, as counted. As JSON it is a line of --report.
type Report struct {
	Job    string `json:"job"`
	Status Status `json:"status"`
	Error  string `json:"error"`
	// Reason is why the job had to run.
	Reason          string              `json:"reason,omitempty"`
	Device          string              `json:"device"` // empty if none was chosen
	Seconds         float64             `json:"seconds"`
	Flops           int64               `json:"flops"`
	BytesRead       int64               `json:"bytes_read"`
	BytesWritten    int64               `json:"bytes_written"`
	BytesUploaded   int64               `json:"bytes_uploaded"`
	BytesDownloaded int64               `json:"bytes_downloaded"`
	PeakMemoryBytes int64               `json:"peak_memory_bytes"` // of the process so far
	Resumed         bool                `json:"resumed"`
	Steps           []pipeline.StepTime `json:"steps"`
	// Started is in local time, with its offset from UTC.
	Started string `json:"started"`
	Vars    Vars   `json:"vars"`
	// Inputs is set once their headers have been read.
	Inputs []Input `json:"inputs,omitempty"`
	// Outputs is set when the job is Done.
	Outputs []Output `json:"outputs,omitempty"`
}

// Failure is the report of a job file that failed before it could be run.
func Failure(file string, err error) Report {
	return Report{Job: file, Status: Failed, Error: err.Error(), PeakMemoryBytes: peakMemory(), Steps: []pipeline.StepTime{}, Started: timeText(time.Now())}
}

// Report describes a task that took that long and ended with err.
func (t *Task) Report(took time.Duration, err error) Report {
	counts := t.meter.Read()
	r := Report{
		Job: t.Job.File, Status: Fresh, Reason: t.reason, Seconds: took.Seconds(), PeakMemoryBytes: t.peakMemory(),
		Started: timeText(time.Now().Add(-took)), Vars: t.Job.Vars, Inputs: t.inputs,
		Flops: counts.Flops, BytesRead: counts.BytesRead, BytesWritten: counts.BytesWritten, Resumed: counts.Resumed,
		BytesUploaded: counts.BytesUploaded, BytesDownloaded: counts.BytesDownloaded,
		Steps: append([]pipeline.StepTime{}, counts.Steps...),
	}
	if t.planned != nil {
		r.Device = t.planned.DeviceName()
	}
	switch {
	case err != nil:
		r.Status, r.Error = Failed, err.Error()
	case t.planned != nil:
		r.Status, r.Outputs = Done, t.describeOutputs()
		for i := range r.Outputs {
			out, contents := &r.Outputs[i], counts.Contents[i]
			if out.NonFinite = &contents.NonFinite; t.outputs[i].table != nil && len(out.Shape) > 0 {
				out.Shape[0] = int(contents.Rows)
			}
		}
	}
	t.log.Info("finished", "status", r.Status, "seconds", r.Seconds)
	return r
}
