package format

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/icad-project/icad/internal/fault"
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

// findFile returns the file of the given name, ignoring folders and case, as Windows would.
func findFile(files []File, name string) (File, bool) {
	for _, f := range files {
		if strings.EqualFold(baseName(f.Name), baseName(name)) {
			return f, true
		}
	}
	return File{}, false
}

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

// recognize finds the format of f from its content. The error explains a file that icad does not read.
func recognize(f File) (*Format, error) {
	head, err := f.head()
	if err != nil {
		return nil, err
	}
	if len(head) == 0 {
		return nil, fault.Invalidf("", "%s is empty; with curl, send it as --data-binary @FILE", f.label())
	}
	if err := refuseForeign(f, head); err != nil {
		return nil, err
	}
	for _, format := range formats {
		if format.Read != nil && format.Recognize != nil && format.Recognize(head) {
			return format, nil
		}
	}
	return nil, fault.Invalidf("", "%s is in no format that icad recognises (%s); if it is the data file of a header such as .vhdr or .set, send the two together",
		f.label(), readableNames())
}

func readableNames() string {
	var names []string
	for _, f := range formats {
		if f.Read != nil {
			names = append(names, f.Name)
		}
	}
	return strings.Join(names, ", ")
}

// chooseMain picks the file that leads the recording, and its format.
func chooseMain(ctx context.Context, files []File, opts Options) (main int, format *Format, err error) {
	found := make([]*Format, len(files))
	var unrecognized error
	for i, f := range files {
		found[i], err = recognize(f)
		if err != nil && fault.CodeOf(err) == "" {
			return 0, nil, err
		}
		if unrecognized == nil {
			unrecognized = err
		}
	}
	main = max(0, slices.IndexFunc(found, func(f *Format) bool { return f != nil && f.Companions != nil }))
	format = found[main]
	if opts.Format != "" {
		format, _ = Lookup(opts.Format)
	}
	switch {
	case format == nil:
		return 0, nil, unrecognized
	case len(files) == 1:
		return main, format, nil
	case format.Companions != nil:
		return main, format, checkCompanions(ctx, files, found, main, format, opts)
	case format.Takes&SeveralFiles != 0 && !slices.ContainsFunc(found, func(f *Format) bool { return f != format }):
		return main, format, nil
	}
	return 0, nil, severalRecordings(files[0], files[1])
}

// checkCompanions refuses a file that is a recording in its own right. Others are left
// to the reader, because people rename files without changing the header that names them.
func checkCompanions(ctx context.Context, files []File, found []*Format, main int, format *Format, opts Options) error {
	// Looking at the header must not use up the allowance that reading it needs.
	opts, release := opts.withWorkspace()
	defer release()
	names, err := format.Companions(ctx, files[main], opts)
	if err != nil {
		return err
	}
	for i, f := range files {
		named := slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(baseName(name), baseName(f.Name)) })
		isText := found[i] != nil && found[i].Name == "csv"
		if i != main && !named && (len(names) == 0 || found[i] != nil && !isText) {
			return severalRecordings(files[main], f)
		}
	}
	return nil
}

func severalRecordings(a, b File) error {
	return fault.Invalidf("", "%s and %s are not parts of one recording; upload each by itself, and give a job several dataset_ids to fit them together",
		a.label(), b.label())
}
