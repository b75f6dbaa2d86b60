package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
)

// uploadOptions are the names that --set passes to the upload and not to the job.
var uploadOptions = []string{"name", "format", "rows", "sample_rate", "variable", "index_column"}

type separateCommand struct{ jobFlags }

func (s *separateCommand) Run(ctx context.Context, c console) error { return s.run(ctx, c, "ica") }

type runCommand struct {
	Kind string `arg:"" help:"Kind of job; icad kinds lists them."`
	jobFlags
}

func (r *runCommand) Run(ctx context.Context, c console) error { return r.run(ctx, c, r.Kind) }

type jobFlags struct {
	Files  []string          `arg:"" name:"file" sep:"none" help:"Recordings. A header brings its data files along, and a 10x folder its three files."`
	Output string            `short:"o" required:"" placeholder:"DIR" help:"Folder for the results; with several jobs, DIR/<name>/ for each."`
	Set    map[string]string `short:"s" placeholder:"NAME=VALUE" help:"A job parameter (icad kinds KIND lists them) or an upload option: name, format, rows, sample_rate, variable, index_column. Repeat it, or separate pairs with semicolons."`
	Join   string            `enum:"none,channels,samples" default:"none" placeholder:"AXIS" help:"Make the files one job: channels (side by side) or samples (one model for the group)."`
	saveFlags
	Quiet bool `short:"q" help:"Print only warnings and errors."`
	serverFlags
	embeddedFlags
}

// batch is what the jobs of one command line share.
type batch struct {
	*jobFlags
	console
	api    *client.Client
	kind   string
	upload url.Values
	params map[string]any
	// inputs are all the files that the command reads, which no result may replace.
	inputs []string
}

func (f *jobFlags) run(ctx context.Context, c console, kind string) error {
	if err := f.check(); err != nil {
		return err
	}
	tasks := planTasks(ctx, f.Files, f.Join)
	return f.connect(ctx, c, f.embeddedFlags, func(api *client.Client) error {
		b := &batch{jobFlags: f, console: c, api: api, kind: kind}
		for _, t := range tasks {
			b.inputs = append(b.inputs, t.files()...)
		}
		if err := b.readSettings(ctx); err != nil {
			return err
		}
		if len(tasks) == 1 {
			return b.runTask(ctx, tasks[0], f.Output)
		}
		return b.runEach(ctx, tasks)
	})
}

// readSettings sorts --set into upload options and parameters, and checks the
// parameters before any time goes into an upload.
func (b *batch) readSettings(ctx context.Context) error {
	kinds, err := b.api.Kinds(ctx)
	if err != nil {
		return err
	}
	kind, err := findKind(kinds, b.kind)
	if err != nil {
		return err
	}
	if b.Join == "samples" && !kind.Groups {
		return fmt.Errorf("a job of kind %s takes one recording, so --join samples does not apply", kind.Name)
	}
	b.upload = url.Values{}
	if b.Join == "channels" {
		b.upload.Set("join", b.Join)
	}
	given := map[string]string{}
	for name, value := range b.Set {
		if slices.Contains(uploadOptions, name) {
			b.upload.Set(name, value)
		} else {
			given[name] = value
		}
	}
	if err := b.uploadNamedFiles(ctx, kind.Params, given); err != nil {
		return err
	}
	raw := param.FromText(kind.Params, given)
	b.params = make(map[string]any, len(raw))
	for name, value := range raw {
		b.params[name] = value
	}
	_, err = param.Parse(kind.Params, raw)
	return err
}

// uploadNamedFiles lets a file stand where a parameter takes a dataset's id.
func (b *batch) uploadNamedFiles(ctx context.Context, defs []param.Param, given map[string]string) error {
	for name, value := range given {
		if p, _ := param.Find(defs, name); !slices.Contains(p.Types, param.DatasetID) || uuid.Validate(value) == nil {
			continue
		}
		// Weights and masks lie as the data do.
		options := url.Values{}
		if rows := b.upload.Get("rows"); rows != "" && name != "dictionary_dataset_id" {
			options.Set("rows", rows)
		}
		named := findRecording(ctx, value)
		dataset, err := named.upload(ctx, b.api, options, func(float64) {})
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		given[name] = dataset.ID
		b.inputs = append(b.inputs, named.files...)
	}
	return nil
}

func (b *batch) runEach(ctx context.Context, tasks []task) error {
	var failed []string
	for _, t := range tasks {
		err := b.runTask(ctx, t, filepath.Join(b.Output, t.name))
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			fmt.Fprintf(b.log, "icad: %s\n", printable(err.Error()))
			failed = append(failed, t.label)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("%d of %d jobs failed: %s", len(failed), len(tasks), strings.Join(failed, ", "))
	}
	return nil
}

// outcome is what became of a task, as far as it got.
type outcome struct {
	// datasets has one for each recording.
	datasets   []*client.Dataset
	job        *client.Job
	components []kind.Component
	saved      []string
}

func (b *batch) runTask(ctx context.Context, t task, dir string) error {
	started := time.Now()
	var o outcome
	bar := newProgress(b.log, t.label, b.Quiet)
	err := b.store(ctx, t, &o, bar)
	if err == nil {
		err = b.fit(ctx, &o, bar)
	}
	if err == nil {
		o.components, err = b.api.Components(ctx, o.job.ID)
	}
	if err == nil {
		bar.show("saving", 1)
		o.saved, err = b.save(ctx, t, &o, dir)
	}
	bar.clear()
	if err == nil && !b.Quiet {
		b.summarise(t, &o, dir, time.Since(started))
	}
	b.warn(t, &o)
	if b.Server == "" && b.Keep == "" {
		// A study's worth of uploads would fill the temporary folder, which goes at the end in any case.
		for _, dataset := range o.datasets {
			_ = b.api.DeleteDataset(ctx, dataset.ID)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.label, err)
	}
	return nil
}

// store uploads a task's recordings.
func (b *batch) store(ctx context.Context, t task, o *outcome, bar *progress) error {
	for _, r := range t.recordings {
		dataset, err := r.upload(ctx, b.api, b.upload, func(done float64) { bar.show("reading", done) })
		if err != nil && len(t.recordings) > 1 {
			return fmt.Errorf("%s: %w", r.path, err)
		} else if err != nil {
			return err
		}
		o.datasets = append(o.datasets, dataset)
	}
	return nil
}

// fit submits a task's job and sees it through.
func (b *batch) fit(ctx context.Context, o *outcome, bar *progress) error {
	request := client.JobRequest{Kind: b.kind, Params: b.params}
	for _, dataset := range o.datasets {
		request.DatasetIDs = append(request.DatasetIDs, dataset.ID)
	}
	if len(request.DatasetIDs) == 1 {
		request.DatasetID, request.DatasetIDs = request.DatasetIDs[0], nil
	}
	// An interrupt must not lose the id of a job that the server has taken.
	detached, cancel := outlive(ctx)
	defer cancel()
	queued, err := b.api.Submit(detached, request)
	if err != nil {
		return err
	}
	o.job, err = b.api.Follow(ctx, queued.ID, func(p client.Progress) { bar.show(p.Stage, p.Fraction) })
	switch {
	case ctx.Err() != nil:
		return errors.Join(ctx.Err(), b.api.Cancel(detached, queued.ID))
	case err != nil:
		return fmt.Errorf("lost track of job %s: %w", queued.ID, err)
	case o.job.Status == client.Succeeded:
		return nil
	case o.job.Error != nil:
		return o.job.Error
	default:
		return fmt.Errorf("job %s ended as %s", o.job.ID, o.job.Status)
	}
}

// outlive returns a context that ends a few seconds after ctx does.
func outlive(ctx context.Context) (context.Context, func()) {
	detached, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(3*time.Second, cancel) })
	return detached, func() { stop(); cancel() }
}

// isInput reports whether path is one of the files that the command reads.
func (b *batch) isInput(path string) bool {
	target, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(b.inputs, func(input string) bool {
		info, err := os.Stat(input)
		return err == nil && os.SameFile(info, target)
	})
}
