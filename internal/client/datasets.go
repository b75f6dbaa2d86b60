package client

import (
	"context"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"time"

	"github.com/icad-project/icad/internal/fault"
)

// Dataset is a stored upload.
type Dataset struct {
	ID             string          `json:"id"`
	Name           string          `json:"name"`
	Format         string          `json:"format"`
	Samples        int             `json:"samples"`
	Channels       int             `json:"channels"`
	ChannelNames   []string        `json:"channel_names"`
	ChannelTypes   []string        `json:"channel_types"`
	Units          []string        `json:"units"`
	RowNames       []string        `json:"row_names"`
	SampleRate     float64         `json:"sample_rate"`
	Missing        int64           `json:"missing"`
	IgnoredColumns []string        `json:"ignored_columns"`
	Warnings       []fault.Warning `json:"warnings"`
	CreatedAt      time.Time       `json:"created_at"`
}

// File is one file of an upload.
type File struct {
	Name string
	Body io.Reader
}

// Upload streams files that form one recording, with the upload options.
func (c *Client) Upload(ctx context.Context, options url.Values, files ...File) (*Dataset, error) {
	query := url.Values{}
	maps.Copy(query, options)
	var body io.Reader
	contentType := "application/octet-stream"
	if len(files) == 1 {
		body = files[0].Body
		if files[0].Name != "" && !query.Has("name") {
			query.Set("name", files[0].Name)
		}
	} else {
		reader, writer := io.Pipe()
		defer reader.Close()
		form := multipart.NewWriter(writer)
		go func() { writer.CloseWithError(writeParts(form, files)) }()
		body, contentType = reader, form.FormDataContentType()
	}
	req, err := c.NewRequest(ctx, http.MethodPost, withQuery("/v1/datasets", query), body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", contentType)
	var dataset Dataset
	if err := c.decode(req, &dataset); err != nil {
		return nil, err
	}
	return &dataset, nil
}

func writeParts(form *multipart.Writer, files []File) error {
	for _, file := range files {
		part, err := form.CreateFormFile("file", file.Name)
		if err != nil {
			return err
		}
		if _, err := io.Copy(part, file.Body); err != nil {
			return err
		}
	}
	return form.Close()
}

// DeleteDataset deletes a dataset and every job that uses it.
func (c *Client) DeleteDataset(ctx context.Context, id string) error {
	return c.Call(ctx, http.MethodDelete, "/v1/datasets/"+id+"?cascade=true", nil, nil)
}
