package format

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/fault"
)

// RecordingFiles lists the files to upload for a path on this machine: the file itself,
// and then those beside it that its header names. A folder stands for the 10x matrix in it.
// What is wrong with the files, or missing from them, is left for Import to report.
func RecordingFiles(ctx context.Context, path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		if path, err = matrixInFolder(path); err != nil {
			return nil, err
		}
	} else if !info.Mode().IsRegular() {
		return []string{path}, nil // A pipe can be read only once.
	}
	names, err := companionNames(ctx, path)
	if err != nil && fault.CodeOf(err) == "" {
		return nil, err
	}
	paths := []string{path}
	if len(names) == 0 {
		return paths, nil
	}
	// Only the header's own folder is searched, so a header cannot have other files sent away.
	entries, err := os.ReadDir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		for _, match := range []func(string) bool{
			func(s string) bool { return s == baseName(name) },
			func(s string) bool { return strings.EqualFold(strings.TrimSuffix(s, ".gz"), baseName(name)) },
		} {
			if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() && match(e.Name()) }); i >= 0 {
				if found := filepath.Join(filepath.Dir(path), entries[i].Name()); found != filepath.Clean(path) && !slices.Contains(paths, found) {
					paths = append(paths, found)
				}
				break
			}
		}
	}
	return paths, nil
}

func matrixInFolder(folder string) (string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return "", err
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !strings.HasSuffix(strings.TrimSuffix(e.Name(), ".gz"), ".mtx") })
	if len(entries) != 1 {
		return "", fault.Invalidf("", "%s is a folder with %d .mtx files, where a 10x folder has one; name the files instead", folder, len(entries))
	}
	return filepath.Join(folder, entries[0].Name()), nil
}

func companionNames(ctx context.Context, path string) ([]string, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return nil, err
	}
	file := File{Name: filepath.Base(path), SectionReader: io.NewSectionReader(opened, 0, info.Size())}
	if file, err = gunzipStart(file); err != nil {
		return nil, err
	}
	format, err := recognize(file)
	if err != nil || format.Companions == nil {
		return nil, err
	}
	return format.companionsOf(ctx, file, Options{})
}

// withExtension names the file that shares a header's stem.
func withExtension(name, extension string) string {
	name = baseName(name)
	return strings.TrimSuffix(name, path.Ext(name)) + extension
}

// companionNamesOf lists the name that a header gives, and then the one that the file
// would have if it was renamed along with the header.
func companionNamesOf(header File, named string) []string {
	if named == "" {
		return nil
	}
	return slices.Compact([]string{baseName(named), withExtension(header.Name, path.Ext(baseName(named)))})
}

// findCompanion looks for a file by either of those names, and then takes the only
// one that was sent with its extension.
func findCompanion(header File, named string, others []File) (File, bool) {
	for _, name := range companionNamesOf(header, named) {
		if i := slices.IndexFunc(others, func(f File) bool { return f.isOneOf([]string{name}) }); i >= 0 {
			return others[i], true
		}
	}
	alike := slices.DeleteFunc(slices.Clone(others), func(f File) bool {
		return path.Ext(f.Name) != "" && !strings.EqualFold(path.Ext(f.Name), path.Ext(baseName(named)))
	})
	if len(alike) != 1 {
		return File{}, false
	}
	return alike[0], true
}

func missingCompanion(header File, named string) error {
	return fault.Invalidf("", "%s is only a header, and its values are in %q; send both in one upload, as in curl -F file=@HEADER -F file=@DATA",
		header.label(), baseName(named))
}

// isOneOf ignores folders and case, as Windows would.
func (f File) isOneOf(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(baseName(name), baseName(f.Name)) })
}

// companionsOf looks at a header without using up the allowance that reading it needs.
func (f *Format) companionsOf(ctx context.Context, header File, opts Options) ([]string, error) {
	opts, release := opts.withWorkspace()
	defer release()
	return f.Companions(ctx, header, opts)
}
