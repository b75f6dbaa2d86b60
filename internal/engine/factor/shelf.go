package factor

import "sync"

// shelf keeps the scratch space of one parallel loop for the next, since a chain runs thousands.
type shelf[T any] struct {
	mu    sync.Mutex
	items []T
	taken int
}

func (s *shelf[T]) take(newItem func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken == len(s.items) {
		s.items = append(s.items, newItem())
	}
	s.taken++
	return s.items[s.taken-1]
}

// restock takes everything back, once the loop has ended.
func (s *shelf[T]) restock() { s.taken = 0 }
