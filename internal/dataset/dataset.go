// Package dataset is icad's one description of a recording or a result: a matrix
// of samples × channels with its names, units and timing. Readers make a Table,
// jobs take and make Tables, and writers encode one.
package dataset

import (
	"io"
	"slices"
	"time"

	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
)

// Table is a matrix with what is known about it.
type Table struct {
	Meta
	Values engine.Matrix
	// OpenIgnored streams the cells of IgnoredColumns as CSV with no header, one
	// record a sample. It is nil when there are none.
	OpenIgnored func() (io.ReadCloser, error)
}

// Meta describes a Table. It is stored as JSON, so its tags are a stored format.
type Meta struct {
	// Format is the name of the file format that the table was read from.
	Format   string    `json:"format,omitempty"`
	Samples  int       `json:"samples"`
	Channels []Channel `json:"channels"`
	// NamedChannels is false when the file names no channel and icad numbered them.
	NamedChannels bool `json:"named_channels,omitempty"`
	// RowNames names the samples (genes, documents, mutation types), or is empty.
	RowNames []string `json:"row_names,omitempty"`
	// SampleRate is in hertz; 0 means unknown. With a Volume it is the rate of the volumes.
	SampleRate float64 `json:"sample_rate,omitempty"`
	// LayoutAssumed is true for a bare matrix uploaded without the rows option.
	LayoutAssumed bool `json:"layout_assumed,omitempty"`
	// Transposed is true when the file's rows are the channels.
	Transposed bool `json:"transposed,omitempty"`
	// Missing counts the NaN cells.
	Missing int64 `json:"missing,omitempty"`
	// Sparse is true when Values is an engine.SparseMatrix.
	Sparse bool `json:"sparse,omitempty"`
	// IgnoredColumns names the columns that are not channels: times, indices, row names, text.
	IgnoredColumns []string     `json:"ignored_columns,omitempty"`
	Annotations    []Annotation `json:"annotations,omitempty"`
	// Segments lists each epoch or stretch after the first, in order. No filter or
	// lag reaches across the start of one.
	Segments []Segment `json:"segments,omitempty"`
	// EpochStart is set when the segments are equal epochs, and is the seconds from
	// each one's event to its first sample.
	EpochStart *float64 `json:"epoch_start,omitempty"`
	// Start is the clock time of the first sample, or zero.
	Start    time.Time       `json:"start,omitzero"`
	Volume   *Volume         `json:"volume,omitempty"`
	Warnings []fault.Warning `json:"warnings,omitempty"`
}

// Channel describes one column.
type Channel struct {
	// Name is never empty, and is unique within its table.
	Name string      `json:"name"`
	Type ChannelType `json:"type,omitempty"`
	Unit string      `json:"unit,omitempty"`
	// Step is the spacing of the values that the file could hold, in the channel's
	// unit, for integer codes and fixed decimals. It is 0 for other files.
	Step float64 `json:"step,omitempty"`
	// RelativeStep is that spacing as a share of a value's size, for floating-point
	// types and text with fixed significant digits.
	RelativeStep float64 `json:"relative_step,omitempty"`
	// Rate is the rate at which the file holds this channel, if that is not SampleRate.
	Rate float64 `json:"rate,omitempty"`
	// Position is the electrode's place: x to the right ear, y to the nose, z up, in any unit.
	Position *[3]float64 `json:"position,omitempty"`
	// Min, Max and Missing summarise the stored values of an upload.
	Min     float64 `json:"min,omitempty"`
	Max     float64 `json:"max,omitempty"`
	Missing int64   `json:"missing,omitempty"`
}

// ChannelType says what a channel measures. It is empty when the file does not say.
type ChannelType string

// The channel types.
const (
	EEG   ChannelType = "eeg"
	MEG   ChannelType = "meg"
	EOG   ChannelType = "eog"
	ECG   ChannelType = "ecg"
	EMG   ChannelType = "emg"
	Audio ChannelType = "audio"
	Misc  ChannelType = "misc"
	// Trigger covers status and marker channels too. They are not fitted unless named.
	Trigger ChannelType = "trigger"
)

// Annotation is an event or a span. Times are seconds from the first sample,
// counted over the stored samples, so gaps between segments take no time.
type Annotation struct {
	Onset    float64 `json:"onset"`
	Duration float64 `json:"duration,omitempty"`
	Text     string  `json:"text"`
	// Bad marks a span that the file says to leave out of a fit.
	Bad bool `json:"bad,omitempty"`
	// Fields is a JSON object of whatever else the file says of the event, or empty.
	Fields string `json:"fields,omitempty"`
}

// Segment is the start of an epoch, or of a stretch after a gap.
type Segment struct {
	Sample int `json:"sample"`
	// Gap is the seconds that passed unrecorded before it, if the file says.
	Gap float64 `json:"gap,omitempty"`
}

// Volume places one axis of a table on a NIfTI grid, with x running fastest.
type Volume struct {
	Shape [3]int `json:"shape"`
	// VoxelsAreChannels is true for temporal ICA; by default voxels are samples.
	VoxelsAreChannels bool `json:"voxels_are_channels,omitempty"`
	// Affine maps voxel indices to millimetres.
	Affine [3][4]float64 `json:"affine"`
	// Header is the file's own header, from which a writer copies the geometry.
	Header []byte `json:"header,omitempty"`
}

// Clone returns a copy whose lists can be changed.
func (m Meta) Clone() Meta {
	m.Channels, m.RowNames, m.IgnoredColumns = slices.Clone(m.Channels), slices.Clone(m.RowNames), slices.Clone(m.IgnoredColumns)
	m.Annotations, m.Segments, m.Warnings = slices.Clone(m.Annotations), slices.Clone(m.Segments), slices.Clone(m.Warnings)
	return m
}

// ChannelNames lists the channels' names in order.
func (m *Meta) ChannelNames() []string {
	names := make([]string, len(m.Channels))
	for i, c := range m.Channels {
		names[i] = c.Name
	}
	return names
}
