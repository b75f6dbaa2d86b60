package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"

	"github.com/icad-project/icad/internal/client"
)

// The server joins only mono WAV files as channels. Any other recordings are joined
// here, from their text, which holds their values exactly.

const rowNamesColumn = "row_name"

// joinChannels stores one dataset that has the channels of all the parts.
func joinChannels(ctx context.Context, api *client.Client, recordings []recording, parts []*client.Dataset) (*client.Dataset, error) {
	whole, err := describeJoin(recordings, parts)
	if err != nil {
		return nil, err
	}
	options := url.Values{"format": {"csv"}, "rows": {"samples"}, "index_column": {"none"}}
	if whole.SampleRate > 0 {
		options.Set("sample_rate", fmt.Sprint(whole.SampleRate))
	}
	if len(whole.RowNames) > 0 {
		options.Set("index_column", rowNamesColumn)
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(writeJoin(ctx, api, writer, whole, parts)) }()
	return api.Upload(ctx, options, client.File{Name: "joined.csv", Body: reader})
}

// describeJoin checks that the parts have the same samples, and names their channels apart.
func describeJoin(recordings []recording, parts []*client.Dataset) (*client.Dataset, error) {
	whole := &client.Dataset{Samples: parts[0].Samples}
	uses := map[string]int{}
	for i, part := range parts {
		path := recordings[i].path
		switch {
		case part.Samples != whole.Samples:
			return nil, fmt.Errorf("%s has %d samples and %s has %d, so they cannot be joined as channels", path, part.Samples, recordings[0].path, whole.Samples)
		case part.SampleRate > 0 && whole.SampleRate > 0 && part.SampleRate != whole.SampleRate:
			return nil, fmt.Errorf("%s is sampled at %g Hz and an earlier file at %g Hz, so they cannot be joined as channels", path, part.SampleRate, whole.SampleRate)
		case len(part.RowNames) > 0 && len(whole.RowNames) > 0 && !slices.Equal(part.RowNames, whole.RowNames):
			return nil, fmt.Errorf("%s has other row names than an earlier file, or has them in another order", path)
		case len(part.RowNames) > 0:
			whole.RowNames = part.RowNames
		}
		whole.SampleRate = max(whole.SampleRate, part.SampleRate)
		for _, name := range part.ChannelNames {
			uses[name]++
		}
	}
	for i, part := range parts {
		for _, name := range part.ChannelNames {
			// A number in the header would be read as a value.
			if _, err := strconv.ParseFloat(name, 64); err == nil || uses[name] > 1 {
				name = recordings[i].name + "_" + name
			}
			whole.ChannelNames = append(whole.ChannelNames, name)
		}
	}
	return whole, nil
}

func writeJoin(ctx context.Context, api *client.Client, w io.Writer, whole *client.Dataset, parts []*client.Dataset) error {
	readers := make([]*csv.Reader, len(parts))
	for i, part := range parts {
		body, err := api.Open(ctx, "/v1/datasets/"+part.ID+"/data", url.Values{"format": {"csv"}})
		if err != nil {
			return err
		}
		defer body.Close()
		readers[i] = csv.NewReader(body)
		if _, err := readers[i].Read(); err != nil {
			return err
		}
	}
	row := slices.Clone(whole.ChannelNames)
	if len(whole.RowNames) > 0 {
		row = slices.Insert(row, 0, rowNamesColumn)
	}
	out := csv.NewWriter(w)
	for sample := range whole.Samples {
		if err := out.Write(row); err != nil {
			return err
		}
		if row = row[:0]; len(whole.RowNames) > 0 {
			row = append(row, whole.RowNames[sample])
		}
		for i, reader := range readers {
			cells, err := reader.Read()
			if err != nil {
				return fmt.Errorf("reading back %s: %w", parts[i].Name, err)
			}
			// Times and other labels come before the values.
			row = append(row, cells[max(0, len(cells)-parts[i].Channels):]...)
		}
	}
	return out.WriteAll([][]string{row})
}
