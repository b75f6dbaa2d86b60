package store

import (
	"container/list"
	"errors"
	"io"
	"os"
	"sync"
)

// chunkSize is large enough to use S3's bandwidth, and small enough that a look at a
// header does not fetch a whole recording.
const chunkSize = 4 << 20

// chunkCache keeps pieces of remote blobs as files, and drops the least recently used
// to stay within its bound. Only chunks that are being read at that moment may pass it.
type chunkCache struct {
	dir   string
	bound int64

	mu     sync.Mutex
	size   int64
	chunks map[chunkKey]*list.Element
	recent list.List // Of *chunk, the most recently used first.
}

type chunkKey struct {
	blob   string
	offset int64
}

type chunk struct {
	key  chunkKey
	size int64
	// readers and dropped belong to the cache's lock.
	readers int
	dropped bool

	filling sync.Mutex
	path    string // Empty until it has been fetched.
}

// fetchFunc copies a stretch of a remote blob to w.
type fetchFunc func(w io.Writer, offset, length int64) error

func newChunkCache(dir string, bound int64) *chunkCache {
	return &chunkCache{dir: dir, bound: max(bound, chunkSize), chunks: map[chunkKey]*list.Element{}}
}

type cachedBlob struct {
	cache *chunkCache
	id    string
	size  int64
	fetch fetchFunc
}

func (c *chunkCache) open(id string, size int64, fetch fetchFunc) blobFile {
	return &cachedBlob{cache: c, id: id, size: size, fetch: fetch}
}

func (b *cachedBlob) Close() error { return nil }

func (b *cachedBlob) ReadAt(p []byte, offset int64) (int, error) {
	for n := 0; n < len(p); {
		at := offset + int64(n)
		if at >= b.size {
			return n, io.EOF
		}
		start := at - at%chunkSize
		ch := b.cache.acquire(chunkKey{b.id, start}, min(chunkSize, b.size-start))
		piece := p[n:][:min(int64(len(p)-n), start+ch.size-at)]
		err := ch.read(piece, at-start, b.cache.dir, b.fetch)
		b.cache.release(ch)
		if err != nil {
			return n, err
		}
		n += len(piece)
	}
	return len(p), nil
}

func (ch *chunk) read(p []byte, offset int64, dir string, fetch fetchFunc) error {
	file, err := ch.open(dir, fetch)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.ReadAt(p, offset)
	return err
}

// open fetches the chunk unless its file is there. Readers that want it meanwhile wait.
func (ch *chunk) open(dir string, fetch fetchFunc) (*os.File, error) {
	ch.filling.Lock()
	defer ch.filling.Unlock()
	if file, err := os.Open(ch.path); err == nil {
		return file, nil
	}
	file, err := os.CreateTemp(dir, "chunk")
	if err != nil {
		return nil, storageError(err)
	}
	if err := fetch(file, ch.key.offset, ch.size); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	ch.path = file.Name()
	return file, nil
}

func (c *chunkCache) acquire(key chunkKey, size int64) *chunk {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, ok := c.chunks[key]
	if !ok {
		for c.size+size > c.bound && c.recent.Len() > 0 {
			c.drop(c.recent.Back())
		}
		element = c.recent.PushFront(&chunk{key: key, size: size})
		c.chunks[key] = element
		c.size += size
	}
	c.recent.MoveToFront(element)
	ch, _ := element.Value.(*chunk)
	ch.readers++
	return ch
}

func (c *chunkCache) release(ch *chunk) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ch.readers--
	ch.removeIfUnused()
}

func (c *chunkCache) forget(blob string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, element := range c.chunks {
		if key.blob == blob {
			c.drop(element)
		}
	}
}

func (c *chunkCache) drop(element *list.Element) {
	ch, _ := c.recent.Remove(element).(*chunk)
	delete(c.chunks, ch.key)
	c.size -= ch.size
	ch.dropped = true
	ch.removeIfUnused()
}

func (ch *chunk) removeIfUnused() {
	if ch.dropped && ch.readers == 0 {
		_ = os.Remove(ch.path) // What stays goes with the scratch folder.
	}
}
