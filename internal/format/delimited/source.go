package delimited

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/fault"
)

const (
	// chunkBytes is the text that one core parses at a time.
	chunkBytes = 128 << 10
	// maxLine allows for a few million samples on one line.
	maxLine = 64 << 20
)

// Decode returns a file's text as UTF-8, from its start. A byte-order mark selects UTF-16.
func Decode(file *io.SectionReader) io.Reader {
	return transform.NewReader(bufio.NewReaderSize(io.NewSectionReader(file, 0, file.Size()), int(min(file.Size(), 64<<10))), unicode.BOMOverride(transform.Nop))
}

// Chunks cuts a text into runs of whole records, which can be parsed apart.
type Chunks struct {
	r io.Reader
	// separator is set if cells may be quoted, so that a line end may lie within one.
	separator byte
	rest      []byte
	done      bool
}

// NewChunks returns Chunks that may cut at any line end.
func NewChunks(r io.Reader) *Chunks { return &Chunks{r: r} }

// Next returns the next chunk, in buffer's storage. It ends with a line end, and is empty after the last.
func (c *Chunks) Next(buffer []byte) ([]byte, error) {
	b := append(buffer[:0], c.rest...)
	c.rest = c.rest[:0]
	if c.done {
		return b, nil
	}
	for {
		want := max(chunkBytes, len(b))
		b = slices.Grow(b, want+1)
		n, err := io.ReadFull(c.r, b[len(b):len(b)+want])
		b = b[:len(b)+n]
		if c.done = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); c.done {
			break
		}
		if err != nil {
			return nil, err
		}
		if cut := c.lastRecordEnd(b); cut > 0 {
			c.rest = append(c.rest, b[cut:]...)
			return b[:cut], nil
		}
		if len(b) >= maxLine {
			return nil, fault.Newf(fault.TooLarge, "a line is longer than the limit of %d MiB; save one sample on each line, or use a binary format", maxLine>>20)
		}
	}
	if len(b) > 0 && !isLineEnd(b[len(b)-1]) {
		b = append(b, '\n')
	}
	return b, nil
}

// lastRecordEnd returns the position after the last line end that is outside quotes, or 0.
func (c *Chunks) lastRecordEnd(b []byte) (cut int) {
	b = bytes.TrimSuffix(b, []byte("\r")) // Its \n may come next.
	for from := 0; ; {
		open := len(b)
		if n := bytes.IndexByte(b[from:], '"'); n >= 0 && c.separator != 0 {
			open = from + n
		}
		for i := open; i > from; i-- {
			if isLineEnd(b[i-1]) {
				cut = i
				break
			}
		}
		if open == len(b) {
			return cut
		}
		from = open + 1
		if open > 0 && b[open-1] != c.separator && b[open-1] > ' ' {
			continue // A quote in the middle of a cell opens nothing.
		}
		if end := closingQuote(b, open); end >= 0 {
			from = end + 1
		} else if len(b)-open < maxQuoted {
			return cut
		}
	}
}

var textBuffers dataset.Pool[byte]

// Pipeline parses chunks on all idle cores, and collects the results in order. While
// one batch is parsed, the caller collects the batch before it and reads the one after.
// Parts begin as zero values and are reused.
func Pipeline[P any](ctx context.Context, chunks *Chunks, parse func(part *P, text []byte), collect func(part *P) error) error {
	type slot struct {
		text *[]byte
		part P
	}
	size := max(6, min(3*parallel.Cores(), 48))
	parsed, unparsed := make([]slot, 0, size), make([]slot, 0, size)
	defer func() {
		for _, s := range slices.Concat(parsed[:size], unparsed[:size]) {
			if s.text != nil {
				textBuffers.Put(s.text)
			}
		}
	}()
	turnOver := func() error {
		for i := range parsed {
			if err := collect(&parsed[i].part); err != nil {
				return err
			}
		}
		parsed = parsed[:0]
		for held := 0; len(parsed) < size && held < 2*size*chunkBytes; {
			s := &parsed[:size][len(parsed)]
			if s.text == nil {
				s.text = textBuffers.Get(0)
			}
			var err error
			if *s.text, err = chunks.Next(*s.text); err != nil || len(*s.text) == 0 {
				return err
			}
			parsed, held = parsed[:len(parsed)+1], held+len(*s.text)
		}
		return nil
	}
	for first := true; first || len(parsed)+len(unparsed) > 0; first = false {
		err := parallel.For(ctx, 1+len(unparsed), func(task int) error {
			if task == 0 {
				return turnOver()
			}
			parse(&unparsed[task-1].part, *unparsed[task-1].text)
			return nil
		})
		if err != nil {
			return err
		}
		parsed, unparsed = unparsed, parsed
	}
	return nil
}
