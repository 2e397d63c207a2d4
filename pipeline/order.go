package pipeline

import (
	"context"
	"sync"

	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
)

// order completes the parts of a tiled product in order, whichever device finishes first. So a
// checkpoint falls between parts, and has no state.
type order struct {
	pass *pass

	mu sync.Mutex
	// next is the first part that is not complete, and early has later ones that are finished.
	next  int
	early map[int]donePart
	// moved is closed, and replaced, whenever next changes.
	moved chan struct{}
}

type donePart struct {
	end    int // the unit after it
	census census
}

// complete follows the last step of a unit, and takes the census of a part that ends there.
func (o *order) complete(last tiles.Step, counted *census) error {
	if !last.ClosesPart {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.early[last.Part] = donePart{last.Unit + 1, counted.take()}
	for part, arrived := o.early[o.next]; arrived; part, arrived = o.early[o.next] {
		delete(o.early, o.next)
		o.pass.run.census.add(part.census)
		close(o.moved)
		o.next, o.moved = o.next+1, make(chan struct{})
		if err := o.pass.completed(part.end); err != nil {
			return err
		}
	}
	return nil
}

// tableEnd waits for the parts before that one, and returns the bytes that they have appended to an output.
func (o *order) tableEnd(ctx context.Context, part, output int) (int64, error) {
	for {
		o.mu.Lock()
		next, moved, end := o.next, o.moved, o.pass.run.census[output].Bytes
		o.mu.Unlock()
		if next == part {
			return end, nil
		}
		if _, _, err := receive(ctx, moved); err != nil {
			return 0, err
		}
	}
}
