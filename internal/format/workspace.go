package format

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
)

// workspace holds one import's temporary files, and what is left of its allowance of unpacked bytes.
type workspace struct {
	folder      string
	limit, used int64
	files       []*spool
}

// withWorkspace returns options that readers can use, and the function that cleans up after them.
func (o Options) withWorkspace() (_ Options, release func()) {
	o.work = &workspace{folder: o.Scratch, limit: o.MaxBytes}
	if o.MaxBytes <= 0 {
		o.work.limit = math.MaxInt64 - 1
	}
	return o, func() {
		for _, s := range o.work.files {
			s.release()
		}
	}
}

// charge counts bytes against MaxBytes.
func (o Options) charge(n int64) error {
	if w := o.work; n < 0 || n > w.limit-w.used {
		return fault.Newf(fault.TooLarge, "the upload is larger than the limit of %s once unpacked; send less, or raise --max-upload",
			humanize.IBytes(uint64(w.limit)))
	}
	o.work.used += n
	return nil
}

// unpack copies a decompressing reader to scratch space, counting its bytes against
// MaxBytes. What names the packed thing in an error, as in "the gzip data".
func (o Options) unpack(ctx context.Context, r io.Reader, what string) (*io.SectionReader, error) {
	out, buffer := o.newSpool(), make([]byte, 64<<10)
	for {
		n, readErr := r.Read(buffer)
		if err := errors.Join(ctx.Err(), o.charge(int64(n))); err != nil {
			return nil, err
		}
		if _, err := out.Write(buffer[:n]); err != nil {
			return nil, err
		}
		if errors.Is(readErr, io.EOF) {
			return out.Section(), nil
		}
		if readErr != nil {
			return nil, damaged(what, readErr)
		}
	}
}

// damaged blames a decoder's error on the upload, unless the fault is the disk's or is already explained.
func damaged(what string, err error) error {
	if _, ours := errors.AsType[*fs.PathError](err); ours || fault.CodeOf(err) != "" ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.Invalidf("", "%s is cut short or damaged (%v); copy or export the file again", what, err)
}

// spoolMemory is how much a spool holds before it moves to a file.
const spoolMemory = 2 << 20

var spoolBuffers dataset.Pool[byte]

// spool is scratch space that is written once, in order, and then read. It lasts until the import ends.
type spool struct {
	folder string
	memory *[]byte
	file   *os.File
	size   int64
}

func (o Options) newSpool() *spool {
	s := &spool{folder: o.work.folder}
	o.work.files = append(o.work.files, s)
	return s
}

func (s *spool) Write(p []byte) (n int, err error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.size += int64(len(p))
	if s.size <= spoolMemory {
		if s.memory == nil {
			s.memory = spoolBuffers.Get(spoolMemory)
		}
		return copy((*s.memory)[s.size-int64(len(p)):], p), nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.folder, "icad-spool-"); err != nil {
			return 0, err
		}
		if held := s.size - int64(len(p)); held > 0 {
			if _, err := s.file.Write((*s.memory)[:held]); err != nil {
				return 0, err
			}
		}
	}
	return s.file.Write(p)
}

func (s *spool) ReadAt(p []byte, offset int64) (int, error) {
	if s.file != nil {
		return s.file.ReadAt(p, offset)
	}
	return copy(p, (*s.memory)[offset:]), nil // Section keeps reads within bounds.
}

// Section returns a reader of all that was written.
func (s *spool) Section() *io.SectionReader { return io.NewSectionReader(s, 0, s.size) }

func (s *spool) release() {
	if s.memory != nil {
		spoolBuffers.Put(s.memory)
	}
	if s.file != nil { // Failures only leave litter in a folder that the caller removes.
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
