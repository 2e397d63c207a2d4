package spread

import (
	"fmt"
	"testing"

	"github.com/gemmbatch/gemmbatch/jobs"
	"github.com/gemmbatch/gemmbatch/pipeline/plan"
)

func TestOptionsFollowTheAllocation(t *testing.T) {
	auto, cpu, cuda := jobs.Device{Backend: "auto"}, jobs.Device{Backend: "cpu"}, jobs.Device{Backend: "cuda"}
	node := Allocation{Memory: 4 << 30, Threads: 8, NoGPU: true}
	for _, c := range []struct {
		allocation  Allocation
		given, want jobs.Options
	}{
		{Allocation{}, jobs.Options{Device: auto}, jobs.Options{Device: auto}},
		{node, jobs.Options{Device: auto}, jobs.Options{Device: cpu, Memory: 3 << 30, Threads: 8}},
		{node, jobs.Options{Device: cuda, Memory: 1 << 30, Threads: 2}, jobs.Options{Device: cuda, Memory: 1 << 30, Threads: 2}},
		{node, jobs.Options{Memory: 9 << 30, Threads: 64}, jobs.Options{Memory: 4 << 30, Threads: 8}},
		{Allocation{Memory: 70 << 20}, jobs.Options{}, jobs.Options{Memory: 64 << 20}},
	} {
		if got := c.allocation.confine(c.given); got != c.want {
			t.Errorf("%+v within %+v is %+v, want %+v", c.given, c.allocation, got, c.want)
		}
	}
}

func TestStagesBeyondTheForecastAreTheShortest(t *testing.T) {
	p := new(plan.Plan)
	for i, seconds := range []float64{5, 1, 9, 2} {
		p.Passes, p.Stages = append(p.Passes, &plan.Pass{Cost: plan.Cost{Seconds: seconds}}), append(p.Stages, plan.Stage{Visit: i})
	}
	if keepLongest(p, 2); len(p.Stages) != 2 || p.Stages[0].Visit != 0 || p.Stages[1].Visit != 2 {
		t.Errorf("kept %+v, want the passes 0 and 2", p.Stages)
	}
}

func TestMissingTasks(t *testing.T) {
	w := &workspace{dir: t.TempDir(), manifest: manifest{Stages: 3, Shards: 3}}
	expect := func(want string, done ...Task) {
		t.Helper()
		for _, task := range done {
			if err := replace(w.done(task), nil); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.list(); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(w.missing()); got != want {
			t.Errorf("after %v, %s is missing, want %s", done, got, want)
		}
	}
	expect("[{0 [0]} {1 [0 1 2]} {2 [0]} {3 [0 1 2]} {4 [0]} {5 [0 1 2]} {6 [0]}]")
	w.plan = &frozenPlan{Shards: []int{3, 2}} // smaller than the forecast
	expect("[{1 [0 2]} {2 [0]} {3 [0 1]} {6 [0]}]", Task{0, 0}, Task{1, 1})
	expect("[{3 [0 1]} {6 [0]}]", Task{2, 0})
	expect("[{6 [0]}]", Task{3, 0}, Task{3, 1})
}
