package linear

import (
	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs/kind"
)

// MatchChannels finds a model's channels in d, by name. It returns their positions
// there, and the gains that take their values to the model's units.
func MatchChannels(model *dataset.Meta, channels []int, d *kind.Dataset) ([]int, []float64, []fault.Warning, error) {
	match, err := matchChannels(model, channels, d, modelJobID, "the model")
	return match.columns, match.gains, match.warnings, err
}

// ChannelsDown describes a mixing matrix: a row for each channel of meta, and the given columns.
func ChannelsDown(meta *dataset.Meta, components []dataset.Channel) dataset.Meta {
	return channelsDown(meta, components)
}

// ChannelKinds tells apart channels that measure different things.
func ChannelKinds(channels []dataset.Channel) []string { return channelKinds(channels) }
