package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/format"
)

// recording is the files that make one dataset.
type recording struct {
	// path is what the user named, and name is the folder for its results.
	path, name string
	// files has the header first.
	files []string
	// err says why the files could not be listed. It fails this recording alone.
	err error
}

// task is the input of one job.
type task struct {
	// label stands for the task in messages, and name is the folder for its results.
	label, name string
	recordings  []recording
}

func (t task) files() []string {
	var files []string
	for _, r := range t.recordings {
		files = append(files, r.files...)
	}
	return files
}

// planTasks groups the paths on a command line into jobs.
func planTasks(ctx context.Context, paths []string, join string) []task {
	recordings := findRecordings(ctx, paths)
	all := task{label: recordings[0].path, recordings: recordings}
	if len(recordings) > 1 {
		all.label += fmt.Sprintf(" and %d more", len(recordings)-1)
	}
	if join == "channels" {
		// They go in one upload, which the server joins.
		joined := recording{path: all.label, files: all.files()}
		for _, r := range recordings {
			joined.err = cmp.Or(joined.err, r.err)
		}
		all.recordings = []recording{joined}
	}
	if join != "none" {
		return []task{all}
	}
	tasks := make([]task, len(recordings))
	for i, r := range recordings {
		tasks[i] = task{label: r.path, name: r.name, recordings: []recording{r}}
	}
	return tasks
}

// findRecordings counts each recording once, although study/* names every one of its files.
func findRecordings(ctx context.Context, paths []string) []recording {
	var found []recording
	for _, path := range paths {
		found = append(found, findRecording(ctx, path))
	}
	var recordings []recording
	for i, r := range found {
		// A file yields to a recording that holds it and more, and to an earlier mention.
		covered := slices.ContainsFunc(found, func(other recording) bool {
			return len(other.files) > len(r.files) && slices.Contains(other.files, r.path)
		}) || slices.ContainsFunc(found[:i], func(other recording) bool { return other.path == r.path })
		if !covered {
			recordings = append(recordings, r)
		}
	}
	nameRecordings(recordings)
	return recordings
}

func findRecording(ctx context.Context, path string) recording {
	path = filepath.Clean(path)
	files, err := format.RecordingFiles(ctx, path)
	return recording{path: path, files: files, err: err}
}

// nameRecordings gives each recording the plainest name that tells them all apart,
// even where the file system ignores case.
func nameRecordings(recordings []recording) {
	for _, name := range []func(i int, path string) string{
		func(_ int, path string) string { return stem(path) },
		func(_ int, path string) string { return stem(path) + strings.ReplaceAll(filepath.Ext(path), ".", "_") },
		func(_ int, path string) string { return filepath.Base(filepath.Dir(path)) + "_" + stem(path) },
		func(i int, path string) string { return fmt.Sprintf("%d_%s", i+1, stem(path)) },
	} {
		distinct := map[string]bool{}
		for i, r := range recordings {
			path, err := filepath.Abs(r.path)
			if err != nil {
				path = r.path
			}
			recordings[i].name = name(i, path)
			distinct[strings.ToLower(recordings[i].name)] = true
		}
		if len(distinct) == len(recordings) {
			return
		}
	}
}

// stem is a file's name without its folder, its extension or .gz.
func stem(path string) string {
	name := filepath.Base(path)
	bare := strings.TrimSuffix(name, ".gz")
	if bare = strings.TrimSuffix(bare, filepath.Ext(bare)); strings.Trim(bare, ".") == "" {
		return name
	}
	return bare
}

// upload sends the recording, and reports the share of its bytes that have gone.
func (r recording) upload(ctx context.Context, api *client.Client, options url.Values, report func(float64)) (*client.Dataset, error) {
	if r.err != nil {
		return nil, r.err
	}
	counter := &byteCounter{report: report}
	files := make([]client.File, len(r.files))
	for i, path := range r.files {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		counter.total += info.Size()
		files[i] = client.File{Name: filepath.Base(path), Body: io.TeeReader(file, counter)}
	}
	return api.Upload(ctx, options, files...)
}

type byteCounter struct {
	done, total int64
	report      func(float64)
}

func (c *byteCounter) Write(p []byte) (int, error) {
	c.done += int64(len(p))
	// A pipe has no size.
	c.report(float64(c.done) / float64(max(c.total, c.done, 1)))
	return len(p), nil
}
