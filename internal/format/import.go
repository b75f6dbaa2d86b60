package format

import (
	"context"
	"io"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
)

// MaxChannels bounds the columns of a dataset, each of which has a name and a summary.
const MaxChannels = 1 << 21

// Import reads the files of one recording. It writes the values to matrix, as a file
// for dataset.OpenMatrix, and the cells of any IgnoredColumns to ignored, as
// dataset.Table.OpenIgnored gives them. After an error, discard both.
func Import(ctx context.Context, files []File, opts Options, matrix, ignored io.Writer) (*dataset.Meta, error) {
	if err := opts.Check(); err != nil {
		return nil, err
	}
	opts, release := opts.withWorkspace()
	defer release()
	table, err := readTable(ctx, files, opts)
	if err != nil {
		return nil, err
	}
	if err := dataset.WriteUpload(ctx, matrix, table); err != nil {
		return nil, err
	}
	if table.OpenIgnored != nil {
		cells, err := table.OpenIgnored()
		if err != nil {
			return nil, err
		}
		defer cells.Close()
		if _, err := io.Copy(ignored, cells); err != nil {
			return nil, err
		}
	}
	meta := table.Meta // A copy, which does not keep the values alive.
	return &meta, nil
}

// Check refuses options that are wrong whatever the file, so that an upload need not be received first.
func (o Options) Check() error {
	if o.Rows != "" && o.Rows != "samples" && o.Rows != "channels" {
		return fault.Invalidf("rows", "%q is neither samples nor channels", o.Rows)
	}
	if o.Join != "" && o.Join != "channels" {
		return fault.Invalidf("join", "%q is not channels; to join recordings in time, give a job several dataset_ids", o.Join)
	}
	if o.SampleRate < 0 || math.IsNaN(o.SampleRate) || math.IsInf(o.SampleRate, 0) {
		return fault.Invalidf("sample_rate", "%v is not a positive number of hertz", o.SampleRate)
	}
	if f, ok := Lookup(o.Format); o.Format != "" && (!ok || f.Read == nil) {
		return fault.Invalidf("format", "icad reads no format called %q; leave it out, or use one of: %s", o.Format, readableNames())
	}
	return nil
}

func readTable(ctx context.Context, files []File, opts Options) (table *dataset.Table, err error) {
	if len(files) == 0 {
		return nil, fault.Invalidf("", "the upload holds no file; send one as the body, or as multipart parts named file")
	}
	files = slices.Clone(files)
	for i := range files {
		if files[i], err = gunzip(ctx, files[i], opts); err != nil {
			return nil, err
		}
	}
	if opts.Join != "" || len(files) > 1 && allWAV(files) {
		return readSideBySide(ctx, files, opts)
	}
	return readRecording(ctx, files, opts)
}

func allWAV(files []File) bool {
	return !slices.ContainsFunc(files, func(f File) bool {
		head, err := f.head()
		return err != nil || !isWAV(head)
	})
}

func readRecording(ctx context.Context, files []File, opts Options) (table *dataset.Table, err error) {
	at, format, err := chooseMain(ctx, files, opts)
	if err != nil {
		return nil, err
	}
	if err := format.refuseIgnored(opts); err != nil {
		return nil, err
	}
	if table, err = format.Read(ctx, files[at], slices.Concat(files[:at], files[at+1:]), opts); err != nil {
		return nil, err
	}
	if table.Format == "" {
		table.Format = format.Name
	}
	return table, complete(table, opts)
}

// refuseIgnored refuses the options that would have no effect.
func (f *Format) refuseIgnored(opts Options) error {
	switch {
	case opts.Rows == "channels" && f.Takes&RowsOption == 0:
		return fault.Invalidf("rows", "%s files say which way they lie; leave it out", f.Name)
	case opts.Variable != "" && f.Takes&VariableOption == 0:
		return fault.Invalidf("variable", "%s files hold one matrix, so there is nothing to pick; leave it out", f.Name)
	case opts.IndexColumn != "" && f.Takes&IndexColumnOption == 0:
		return fault.Invalidf("index_column", "every column of %s files is a channel; leave it out, and use a job's exclude_channels", f.Name)
	}
	return nil
}

// complete applies the options that all formats share, and fills in what the reader left blank.
func complete(t *dataset.Table, opts Options) error {
	if opts.Rows == "channels" && !t.Transposed {
		if err := transposeTable(t); err != nil {
			return err
		}
	}
	rows, cols := t.Values.Dims()
	if rows == 0 || cols == 0 {
		return fault.Invalidf("", "the matrix is empty: it has %d samples and %d channels", rows, cols)
	}
	if err := checkChannelCount(cols); err != nil {
		return err
	}
	t.Samples = rows
	_, t.Sparse = t.Values.(engine.SparseMatrix)
	t.LayoutAssumed = t.LayoutAssumed && opts.Rows == ""
	if len(t.Channels) == 0 {
		t.Channels = blankChannels(t.Values)
	}
	nameChannels(&t.Meta)
	applySampleRate(&t.Meta, opts.SampleRate)
	return nil
}

func checkChannelCount(n int) error {
	if n > MaxChannels {
		return fault.Newf(fault.TooLarge, "the matrix has %d channels, and the limit is %d; if it lies the other way, set rows accordingly", n, MaxChannels)
	}
	return nil
}

// transposeTable turns the rows of t into its channels.
func transposeTable(t *dataset.Table) error {
	rows, _ := t.Values.Dims()
	if err := checkChannelCount(rows); err != nil {
		return err
	}
	if t.Volume == nil && (len(t.Segments) > 0 || len(t.Annotations) > 0) {
		return fault.Invalidf("rows", "this file's events and epochs say that its rows are samples; leave it out")
	}
	// Each new channel takes a value from every old one, and so is as coarse as the coarsest.
	var coarsest dataset.Channel
	coarsest.Step, coarsest.RelativeStep = rounding(t.Values, 0)
	if len(t.Channels) > 0 {
		coarsest.Unit = t.Channels[0].Unit
	}
	for _, c := range t.Channels {
		coarsest.Step, coarsest.RelativeStep = max(coarsest.Step, c.Step), max(coarsest.RelativeStep, c.RelativeStep)
		if c.Unit != coarsest.Unit {
			coarsest.Unit = ""
		}
	}
	channels := slices.Repeat([]dataset.Channel{coarsest}, rows)
	for i, name := range t.RowNames {
		channels[i].Name = name
	}
	t.RowNames = nil
	if hasNames(t.Channels) && t.Volume == nil {
		t.RowNames = t.ChannelNames()
	}
	t.Channels, t.NamedChannels, t.Transposed = channels, false, true
	t.Values, t.IgnoredColumns, t.OpenIgnored = dataset.Transpose(t.Values), nil, nil
	if t.Volume != nil {
		t.Volume.VoxelsAreChannels = !t.Volume.VoxelsAreChannels
	}
	return nil
}

// applySampleRate overrides the file's rate. Events stay on the samples that they mark.
func applySampleRate(m *dataset.Meta, rate float64) {
	if rate == 0 {
		return
	}
	if m.SampleRate > 0 {
		stretch := m.SampleRate / rate
		if math.Abs(stretch-1) > 1e-3 {
			m.Warnings = append(m.Warnings, fault.Warnf("sample_rate_overridden", "the file's own rate is %.6g Hz; sample_rate replaced it with %.6g Hz", m.SampleRate, rate))
		}
		for i := range m.Annotations {
			m.Annotations[i].Onset *= stretch
			m.Annotations[i].Duration *= stretch
		}
		for i := range m.Channels {
			m.Channels[i].Rate /= stretch
		}
	}
	m.SampleRate = rate
}
