package pipeline

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/gemmbatch/gemmbatch/pipeline/program"
	"github.com/gemmbatch/gemmbatch/pipeline/term"
)

// worthSaving is the least work for which an interrupted run leaves files behind.
const worthSaving = 250 * time.Millisecond

// position is the first unit that is not done.
type position struct{ Visit, Unit int64 }

// heading starts a checkpoint, as a line of JSON. The state of its pass follows.
type heading struct {
	At     position
	Census census
}

func (r *run) due() bool {
	return r.env.CheckpointEvery > 0 && time.Since(r.last) >= r.env.CheckpointEvery
}

func (r *run) heading() ([]byte, error) {
	line, err := json.Marshal(heading{r.at, r.census})
	return append(line, '\n'), err
}

func (r *run) checkpoint(state [][]byte) error {
	for v := range r.values {
		if v.Place == program.OnDevice {
			return nil // the plan keeps such stretches short
		}
	}
	header, err := r.heading()
	if err != nil {
		return err
	}
	err = r.save(append([][]byte{header}, state...)...)
	r.saved, r.last = true, time.Now()
	return err
}

// commit saves a checkpoint in the journal, after what has changed in memory.
func (r *run) commit(parts ...[]byte) error {
	for v, open := range r.values {
		if open.memory == nil || v.Term.Kind == term.Input { // a copy of an input is read again
			continue
		}
		changed := open.memory.takeChanges()
		if open.memory.copied && len(changed) == 0 {
			continue
		}
		_, sink, err := open.scratch(r.env.Journal, v)
		if err != nil {
			return err
		}
		open.memory.copied = true
		for _, piece := range changed {
			if err := sink.Write(open.memory.Sub(piece), piece.Row, piece.Col); err != nil {
				return err
			}
		}
	}
	return r.env.Journal.Commit(parts...)
}

// reached notes that all units before that one are done.
func (p *pass) reached(unit int) { p.run.at.Unit, p.torn = int64(unit), false }

// completed is reached, with a checkpoint if one is due.
func (p *pass) completed(unit int) error {
	if p.reached(unit); p.run.due() {
		return p.checkpoint()
	}
	return nil
}

func (p *pass) checkpoint() error {
	if p.fetch != nil {
		if err := p.fetch(); err != nil {
			return err
		}
	}
	return p.run.checkpoint(p.state())
}

// interrupted saves the progress, and returns the cause.
func (p *pass) interrupted(cause error) error {
	r := p.run
	if p.torn || r.at == (position{}) || r.env.CheckpointEvery == 0 || time.Since(r.last) < min(worthSaving, r.env.CheckpointEvery) {
		return cause
	}
	return errors.Join(cause, p.checkpoint())
}

// restore goes to the journal's checkpoint, if it has one.
func (r *run) restore() error {
	saved, err := r.env.Journal.Restore()
	if saved == nil || err != nil {
		return err
	}
	defer saved.Close()
	if err := r.readCheckpoint(saved); err != nil {
		return err
	}
	r.saved = true
	r.env.Meter.setResumed(true)
	live := r.plan.Live(int(r.at.Visit))
	if r.at.Unit > 0 {
		live = append(live, r.plan.Visit(int(r.at.Visit)).Makes...)
	}
	for _, v := range live {
		if v.Place == program.InOutput {
			continue
		}
		if err := r.reopen(v); err != nil {
			return err
		}
	}
	return nil
}

// readHeading also returns the rest of the checkpoint.
func readHeading(saved io.Reader) (h heading, state io.Reader, err error) {
	rest := bufio.NewReader(saved)
	line, err := rest.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &h)
	}
	return h, rest, err
}

func (r *run) readCheckpoint(saved io.Reader) error {
	h, saved, err := readHeading(saved)
	r.at, r.census = h.At, h.Census
	if visits := int64(r.plan.Visits()); err == nil && (uint64(r.at.Visit) > uint64(visits) || r.at.Visit == visits && r.at.Unit != 0) {
		err = errors.New("it is for another plan")
	}
	if err == nil && r.at.Unit > 0 {
		for _, part := range r.current().state() {
			if _, err = io.ReadFull(saved, part); err != nil {
				break
			}
		}
	}
	if err != nil {
		return fmt.Errorf("reading the checkpoint: %w", err)
	}
	return nil
}

func (r *run) reopen(v *program.Value) error {
	if err := r.open(v); err != nil || v.Place != program.InMemory {
		return err
	}
	if t := v.Term; t.Kind == term.Input {
		reader := r.env.Sources[t.Index].NewReader()
		return errors.Join(reader.Read(r.values[v].memory.View, t.Row, t.Col), reader.Close())
	}
	source, _, err := r.values[v].scratch(r.env.Journal, v)
	if err != nil {
		return err
	}
	memory, reader := r.values[v].memory, source.NewReader()
	memory.copied = true
	return errors.Join(reader.Read(memory.View, 0, 0), reader.Close())
}
