package figure

import (
	"container/list"
	"context"
	"sync"
)

// Cache keeps what is slow to derive from finished jobs, which never change: envelopes,
// excerpts and scalp layouts. It drops the least recently used to stay under its limit.
// It grants no access, since a job must be opened before its keys can be asked for.
type Cache struct {
	mu          sync.Mutex
	limit, used int
	entries     map[cacheKey]*cacheEntry
	recent      list.List // Of the keys of finished entries, the latest first.
}

type cacheKey struct {
	job, what   string
	order, part int
}

type cacheEntry struct {
	ready chan struct{}
	value any
	bytes int
	place *list.Element
}

// NewCache returns a cache of at most the given number of bytes.
func NewCache(limit int) *Cache { return &Cache{limit: limit, entries: map[cacheKey]*cacheEntry{}} }

// cached returns the value under key. Callers that ask together wait for one of them to
// compute it. If that one fails, perhaps because its client left, the next takes over.
func cached[T interface{ Bytes() int }](ctx context.Context, c *Cache, key cacheKey, compute func() (T, error)) (value T, err error) {
	for {
		entry, mine := c.claim(key)
		if mine {
			defer c.finish(key, entry)
			if value, err = compute(); err == nil {
				entry.value, entry.bytes = value, value.Bytes()+entryOverhead
			}
			return value, err
		}
		select {
		case <-ctx.Done():
			return value, ctx.Err()
		case <-entry.ready:
			if found, ok := entry.value.(T); ok {
				return found, nil
			}
		}
	}
}

// entryOverhead keeps the number of tiny entries bounded too.
const entryOverhead = 1024

func (c *Cache) claim(key cacheKey) (entry *cacheEntry, mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, found := c.entries[key]
	if !found {
		entry = &cacheEntry{ready: make(chan struct{})}
		c.entries[key] = entry
	} else if entry.place != nil {
		c.recent.MoveToFront(entry.place)
	}
	return entry, !found
}

func (c *Cache) finish(key cacheKey, entry *cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(entry.ready)
	if entry.value == nil {
		delete(c.entries, key)
		return
	}
	entry.place = c.recent.PushFront(key)
	for c.used += entry.bytes; c.used > c.limit; {
		oldest, _ := c.recent.Remove(c.recent.Back()).(cacheKey)
		c.used -= c.entries[oldest].bytes
		delete(c.entries, oldest)
	}
}
