package runner

import (
	"encoding/json"
	"time"

	"github.com/gemmbatch/gemmbatch/jobs"
)

// Vars has the values of a run's variables.
type Vars map[string]string

// MarshalJSON writes an object even if there are none.
func (v Vars) MarshalJSON() ([]byte, error) {
	if v == nil {
		return []byte("{}"), nil
	}
	return json.Marshal(map[string]string(v))
}

// Input describes the matrix that a job reads.
type Input struct {
	Name string `json:"name"`
	// Shape is as NumPy gives it. If the job reads only named columns, it is their length; if only
	// named tensors, the shape of one.
	Shape []int `json:"shape"`
	Files int   `json:"files"`
}

func (o *Opened) describeInputs(columns []jobs.OpenedColumn) []Input {
	job := o.survey.task.Job
	described := make([]Input, len(job.Inputs))
	for i, in := range job.Inputs {
		h := o.headers[i]
		described[i] = Input{in.Name, []int{h.Rows, h.Cols}[2-h.Rank:], len(o.survey.files[i])}
	}
	for i, c := range job.Columns {
		h := columns[i].Numbers
		shape := []int{h.Rows}
		if carried := columns[i].Carried; carried != nil {
			shape[0] = carried.Rows
		} else if h.Key != "" {
			shape = []int{h.Rows, h.Cols}[2-h.Rank:]
		}
		if job.Inputs[c.Input].OnlyColumns {
			described[c.Input].Shape = shape
		}
	}
	return described
}

func timeText(t time.Time) string { return t.Format("2006-01-02T15:04:05.000Z07:00") }
