package format

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const headSize = 4096

// head returns the first bytes of f, for recognition.
func (f File) head() ([]byte, error) {
	head := make([]byte, min(headSize, f.Size()))
	if n, err := f.ReadAt(head, 0); n < len(head) {
		return nil, fmt.Errorf("read upload: %w", err)
	}
	return head, nil
}

// stream returns a reader of f from its start, with a position of its own.
func (f File) stream() *io.SectionReader { return io.NewSectionReader(f.SectionReader, 0, f.Size()) }

// label names f in a message.
func (f File) label() string {
	if f.Name == "" {
		return "the file"
	}
	return fmt.Sprintf("%q", f.Name)
}

// baseName drops the folders, in either system's spelling, from a name that a client or a header gave.
func baseName(name string) string { return name[strings.LastIndexAny(name, `/\`)+1:] }

var gzipMagic = []byte{0x1f, 0x8b, 8}

// gunzip returns f without any gzip around it, and counts its size against MaxBytes.
func gunzip(ctx context.Context, f File, opts Options) (File, error) {
	// A second layer comes from a client that compresses whatever it sends.
	for layer := range 2 {
		head, err := f.head()
		switch {
		case err != nil:
			return f, err
		case !bytes.HasPrefix(head, gzipMagic) && layer == 0:
			return f, opts.charge(f.Size())
		case !bytes.HasPrefix(head, gzipMagic):
			return f, nil
		}
		what := "the gzip data of " + f.label()
		r, err := gzip.NewReader(f.stream())
		if err != nil {
			return f, damaged(what, err)
		}
		if f.SectionReader, err = opts.unpack(ctx, r, what); err != nil {
			return f, err
		}
		f.Name = withoutGz(f.Name)
	}
	return f, nil
}

// gunzipStart is gunzip for a look at a header: it unpacks no more than the first few megabytes.
func gunzipStart(f File) (File, error) {
	head, err := f.head()
	if err != nil || !bytes.HasPrefix(head, gzipMagic) {
		return f, err
	}
	var start []byte
	r, err := gzip.NewReader(f.stream())
	if err == nil {
		start, err = io.ReadAll(io.LimitReader(r, 4<<20))
	}
	if err != nil {
		return f, damaged("the gzip data of "+f.label(), err)
	}
	return File{Name: withoutGz(f.Name), SectionReader: io.NewSectionReader(bytes.NewReader(start), 0, int64(len(start)))}, nil
}

func withoutGz(name string) string {
	if ext := path.Ext(name); strings.EqualFold(ext, ".gz") {
		return strings.TrimSuffix(name, ext)
	}
	return name
}

func stem(name string) string {
	name = baseName(name)
	return strings.TrimSuffix(name, path.Ext(name))
}

// withoutBOM converts text that has a byte-order mark to UTF-8, and leaves any other as it is.
func withoutBOM(b []byte) []byte {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), b) // Bad units become U+FFFD.
	return decoded
}
