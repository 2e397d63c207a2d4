package pipeline

import (
	"context"
	"sync"

	"github.com/gemmbatch/gemmbatch/pipeline/plan/tiles"
)

// sequence completes the parts of a tiled product in order, whichever device finishes first. So a
// checkpoint falls between parts, and has no state.
type sequence struct {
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
func (s *sequence) complete(last tiles.Step, counted *census) error {
	if !last.ClosesPart {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.early[last.Part] = donePart{last.Unit + 1, counted.take()}
	for part, arrived := s.early[s.next]; arrived; part, arrived = s.early[s.next] {
		delete(s.early, s.next)
		s.pass.run.census.add(part.census)
		close(s.moved)
		s.next, s.moved = s.next+1, make(chan struct{})
		if err := s.pass.completed(part.end); err != nil {
			return err
		}
	}
	return nil
}

// tableEnd waits for the parts before that one, and returns the bytes that they have appended to an output.
func (s *sequence) tableEnd(ctx context.Context, part, output int) (int64, error) {
	for {
		s.mu.Lock()
		next, moved, end := s.next, s.moved, s.pass.run.census[output].Bytes
		s.mu.Unlock()
		if next == part {
			return end, nil
		}
		if _, _, err := receive(ctx, moved); err != nil {
			return 0, err
		}
	}
}
