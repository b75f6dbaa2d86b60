package format

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/timeline"
)

// mixedFormats is the format of a dataset that was joined from files of several.
const mixedFormats = "mixed"

// member is one of the recordings that are joined as channels, with the file that leads it.
type member struct {
	*dataset.Table
	file File
}

// readSideBySide reads recordings of one length and rate as one. A header comes before its
// companions. Unless the upload asked for this, each recording must be a single channel.
func readSideBySide(ctx context.Context, files []File, opts Options) (*dataset.Table, error) {
	var members []member
	for len(files) > 0 {
		n, err := countOwnFiles(ctx, files, opts)
		if err != nil {
			return nil, err
		}
		table, err := readRecording(ctx, files[:n], opts)
		if e, ok := errors.AsType[*fault.Error](err); ok && !strings.Contains(e.Message, files[0].label()) {
			e.Message = files[0].label() + ": " + e.Message
		}
		if err != nil {
			return nil, err
		}
		members, files = append(members, member{table, files[0]}), files[n:]
	}
	if opts.Join == "" && slices.ContainsFunc(members, func(m member) bool { return len(m.Channels) > 1 }) {
		return nil, severalRecordings(members[0].file, members[1].file)
	}
	if len(members) == 1 {
		return members[0].Table, nil
	}
	return joinChannels(members, opts)
}

// countOwnFiles counts the first file and those right after it that it names.
func countOwnFiles(ctx context.Context, files []File, opts Options) (int, error) {
	format, err := recognize(files[0])
	if err != nil || format.Companions == nil {
		return 1, nil //nolint:nilerr // Reading the file reports it, unless the upload names a format.
	}
	names, err := format.companionsOf(ctx, files[0], opts)
	n := 1
	for n < len(files) && files[n].isOneOf(names) {
		n++
	}
	return n, err
}

func joinChannels(members []member, opts Options) (*dataset.Table, error) {
	first := members[0]
	whole := &dataset.Table{Meta: dataset.Meta{
		Format: first.Format, Samples: first.Samples, EpochStart: first.EpochStart, Transposed: first.Transposed, LayoutAssumed: true, Sparse: true,
	}}
	var parts sideBySide
	for _, m := range members {
		if err := checkJoin(whole, first.file, m); err != nil {
			return nil, err
		}
		addDescription(whole, m.Table)
		parts = append(parts, m.Values)
	}
	if err := checkChannelCount(len(whole.Channels)); err != nil {
		return nil, err
	}
	nameApart(whole.Channels, members)
	nameChannels(&whole.Meta)
	timeline.SetSegments(&whole.Meta, whole.Segments)
	slices.SortStableFunc(whole.Annotations, func(a, b dataset.Annotation) int { return cmp.Compare(a.Onset, b.Onset) })

	var err error
	if whole.Values = parts; whole.Sparse {
		whole.Values, err = parts.compress()
	} else if slices.ContainsFunc(members, func(m member) bool { return m.Sparse }) {
		err = opts.charge(4 * int64(whole.Samples) * int64(len(whole.Channels))) // Its zeros will be stored.
	}
	return whole, err
}

func checkJoin(whole *dataset.Table, first File, m member) error {
	switch {
	case m.Volume != nil:
		return fault.Invalidf("join", "%s is an image; upload each series by itself, and fit them as a group with dataset_ids or --join samples", m.file.label())
	case m.Samples != whole.Samples:
		return fault.Invalidf("", "%s has %d samples and %s has %d samples; the channels of one recording have the same length and rate, so cut them to match",
			first.label(), whole.Samples, m.file.label(), m.Samples)
	case m.SampleRate > 0 && whole.SampleRate > 0 && m.SampleRate != whole.SampleRate:
		return fault.Invalidf("", "%s is sampled at %g Hz and an earlier file at %g Hz; the channels of one recording have the same rate, so resample them to match",
			m.file.label(), m.SampleRate, whole.SampleRate)
	case len(m.RowNames) > 0 && len(whole.RowNames) > 0 && !slices.Equal(m.RowNames, whole.RowNames):
		return fault.Invalidf("", "%s has other row names than an earlier file, or has them in another order; give all the files the same rows", m.file.label())
	}
	return nil
}

// addDescription keeps the channels and events of every part, and the rest from the first that has it.
func addDescription(whole, part *dataset.Table) {
	if part.Format != whole.Format {
		whole.Format = mixedFormats
	}
	whole.Channels = append(whole.Channels, part.Channels...)
	whole.Segments = append(whole.Segments, part.Segments...)
	whole.Warnings = append(whole.Warnings, part.Warnings...)
	whole.SampleRate, whole.Start = cmp.Or(whole.SampleRate, part.SampleRate), cmp.Or(whole.Start, part.Start)
	whole.LayoutAssumed, whole.Sparse = whole.LayoutAssumed && part.LayoutAssumed, whole.Sparse && part.Sparse
	if len(whole.RowNames) == 0 {
		whole.RowNames = part.RowNames
	}
	if whole.OpenIgnored == nil {
		whole.IgnoredColumns, whole.OpenIgnored = part.IgnoredColumns, part.OpenIgnored
	}
	known := map[dataset.Annotation]bool{}
	for _, a := range whole.Annotations {
		known[a] = true
	}
	for _, a := range part.Annotations {
		if !known[a] {
			whole.Annotations = append(whole.Annotations, a)
		}
	}
}

// nameApart puts its file's name on each channel that has none of its own, or one that another has too.
func nameApart(channels []dataset.Channel, members []member) {
	uses := map[string]int{}
	for _, c := range channels {
		uses[c.Name]++
	}
	for _, m := range members {
		for j := range m.Channels {
			switch c, prefix := &channels[j], stem(m.file.Name); {
			case !m.NamedChannels && (len(m.Channels) == 1 || prefix == ""):
				c.Name = prefix
			case prefix != "" && (!m.NamedChannels || uses[c.Name] > 1):
				c.Name = prefix + "_" + c.Name
			}
		}
		channels = channels[len(m.Channels):]
	}
}

// sideBySide joins matrices that have the same rows.
type sideBySide []engine.Matrix

func (s sideBySide) Dims() (rows, cols int) {
	for _, m := range s {
		var width int
		rows, width = m.Dims()
		cols += width
	}
	return rows, cols
}

func (s sideBySide) ReadRows(dst []float64, start int) error {
	_, cols := s.Dims()
	rows, first := len(dst)/cols, 0
	buffer := rowBuffers.Get(len(dst))
	defer rowBuffers.Put(buffer)
	for _, m := range s {
		_, width := m.Dims()
		part := (*buffer)[:rows*width]
		if err := m.ReadRows(part, start); err != nil {
			return err
		}
		for i := range rows {
			for j, v := range part[i*width:][:width] {
				dst[i*cols+first+j] = v
			}
		}
		first += width
	}
	return nil
}

// compress joins matrices that are all sparse.
func (s sideBySide) compress() (*engine.CSR, error) {
	var cells []cell
	first := 0
	for _, m := range s {
		sparse, _ := m.(engine.SparseMatrix)
		err := dataset.EachSparseRow(sparse, func(row int, columns []int32, values []float64) {
			for p, col := range columns {
				cells = append(cells, cell{int32(row), int32(first) + col, values[p]})
			}
		})
		if err != nil {
			return nil, err
		}
		_, width := m.Dims()
		first += width
	}
	rows, cols := s.Dims()
	return compress(rows, cols, [][]cell{cells}), nil
}
