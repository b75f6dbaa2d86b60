package format

import (
	"context"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/fault"
)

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
	return nil, fault.Invalidf("", "%s is in no format that icad recognises (%s); if it is the data file of a header such as .vhdr or .set, send the two together, and if it is text, save it as UTF-8",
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
	}
	return 0, nil, severalRecordings(files[0], files[1])
}

// checkCompanions refuses a file that is a recording in its own right. Others are left
// to the reader, because people rename files without changing the header that names them.
func checkCompanions(ctx context.Context, files []File, found []*Format, main int, format *Format, opts Options) error {
	names, err := format.companionsOf(ctx, files[main], opts)
	if err != nil {
		return err
	}
	for i, f := range files {
		isText := found[i] != nil && found[i].Name == "csv"
		if i != main && !f.isOneOf(names) && (len(names) == 0 || found[i] != nil && !isText) {
			return severalRecordings(files[main], f)
		}
	}
	return nil
}

func severalRecordings(a, b File) error {
	return fault.Invalidf("", "%s and %s are not parts of one recording; add join=channels to put them side by side, or upload each by itself and give a job several dataset_ids",
		a.label(), b.label())
}
