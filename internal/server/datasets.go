package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/jobs"
	"github.com/icad-project/icad/internal/store"
)

// Dataset is a stored upload.
type Dataset struct {
	ID             string                `json:"id" format:"uuid"`
	Name           string                `json:"name"`
	Owner          string                `json:"owner"`
	Format         string                `json:"format"`
	Samples        int                   `json:"samples"`
	Channels       int                   `json:"channels"`
	ChannelNames   []string              `json:"channel_names"`
	ChannelTypes   []dataset.ChannelType `json:"channel_types" doc:"Empty for a channel of which the file does not say."`
	Units          []string              `json:"units" doc:"Empty for a channel of which the file does not say."`
	RowNames       []string              `json:"row_names"`
	SampleRate     *float64              `json:"sample_rate" doc:"In hertz, or null if it is unknown."`
	Missing        int64                 `json:"missing" doc:"The number of missing cells."`
	Sparse         bool                  `json:"sparse"`
	IgnoredColumns []string              `json:"ignored_columns" doc:"Times, indices and text, which are kept but are not channels."`
	Annotations    []dataset.Annotation  `json:"annotations"`
	Segments       []dataset.Segment     `json:"segments" doc:"The start of each epoch or stretch after the first."`
	Positions      map[string][3]float64 `json:"positions" doc:"Electrode positions by channel name: x to the right ear, y to the nose, z up."`
	VolumeShape    []int                 `json:"volume_shape,omitempty" doc:"The grid of a NIfTI image."`
	SHA256         string                `json:"sha256" doc:"Of the file as it came. For several files, of their digests in hexadecimal, each followed by a newline."`
	Files          []File                `json:"files"`
	Warnings       []fault.Warning       `json:"warnings"`
	CreatedAt      time.Time             `json:"created_at"`
}

// File is one file of an upload.
type File struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	URL    string `json:"url" doc:"Where to download it as it came."`
}

func datasetPath(id string) string { return "/v1/datasets/" + id }

func showDataset(d *jobs.Dataset) Dataset {
	meta := &d.Meta
	view := Dataset{
		ID: d.ID, Name: d.Name, Owner: d.Owner, Format: meta.Format, Samples: meta.Samples, Channels: len(meta.Channels),
		ChannelNames: meta.ChannelNames(), RowNames: orEmpty(meta.RowNames), SampleRate: orNull(meta.SampleRate),
		Missing: meta.Missing, Sparse: meta.Sparse, IgnoredColumns: orEmpty(meta.IgnoredColumns),
		Annotations: orEmpty(meta.Annotations), Segments: orEmpty(meta.Segments), Positions: map[string][3]float64{},
		SHA256: d.Files[0].SHA256, Warnings: orEmpty(meta.Warnings), CreatedAt: d.CreatedAt,
	}
	for _, c := range meta.Channels {
		view.ChannelTypes, view.Units = append(view.ChannelTypes, c.Type), append(view.Units, c.Unit)
		if c.Position != nil {
			view.Positions[c.Name] = *c.Position
		}
	}
	if meta.Volume != nil {
		view.VolumeShape = meta.Volume.Shape[:]
	}
	var digests []byte
	for i, f := range d.Files {
		view.Files = append(view.Files, File{f.Name, f.Part.Size, f.SHA256, fmt.Sprintf("%s/original?file=%d", datasetPath(d.ID), i)})
		digests = append(digests, f.SHA256+"\n"...)
	}
	if len(d.Files) > 1 {
		view.SHA256 = fmt.Sprintf("%x", sha256.Sum256(digests))
	}
	return view
}

// ByID is the path of one dataset or job.
type ByID struct {
	ID string `path:"id" doc:"A UUID."`
}

func (s *server) addDatasetRoutes() {
	op := func(method, path, id, summary, description string) huma.Operation {
		return huma.Operation{Method: method, Path: "/v1/datasets" + path, OperationID: id, Summary: summary, Description: description, Tags: []string{"Datasets"}}
	}
	create := op(http.MethodPost, "", "create-dataset", "Upload a dataset",
		"The body is the file itself, or multipart/form-data with parts named file that form one recording. The format is recognised from the content, and gzip is transparent.")
	create.DefaultStatus = http.StatusCreated
	route(s, create, s.createDataset)
	route(s, op(http.MethodGet, "", "list-datasets", "List datasets", "Newest first."), s.listDatasets)
	route(s, op(http.MethodGet, "/{id}", "get-dataset", "Describe a dataset", ""), s.getDataset)
	route(s, op(http.MethodDelete, "/{id}", "delete-dataset", "Delete a dataset", "One that jobs use is a 409, unless cascade is true."), s.deleteDataset)
	downloadRoute(s, op(http.MethodGet, "/{id}/data", "get-data", "Download the matrix", "The matrix as it was read, in any download format."), matrixTypes(), openData)
	downloadRoute(s, op(http.MethodGet, "/{id}/original", "get-original", "Download an uploaded file", "The bytes as they came."), []string{bytesType}, s.openOriginal)
}

type createdDataset struct {
	Location string `header:"Location"`
	Body     Dataset
}

func (s *server) createDataset(ctx context.Context, _ store.Actor, in *UploadOptions) (*createdDataset, error) {
	d, err := s.upload(callOf(ctx).request, in)
	if err != nil {
		return nil, err
	}
	return &createdDataset{datasetPath(d.ID), showDataset(d)}, nil
}

func (s *server) listDatasets(ctx context.Context, actor store.Actor, in *Paging) (*reply[Page[Dataset]], error) {
	list := func(page store.Page) ([]*jobs.Dataset, error) { return s.Service.Datasets(ctx, actor, page) }
	return listPage(*in, list, showDataset, func(d Dataset) string { return d.ID })
}

func (s *server) getDataset(ctx context.Context, actor store.Actor, in *ByID) (*reply[Dataset], error) {
	d, err := s.Service.Dataset(ctx, actor, in.ID)
	if err != nil {
		return nil, err
	}
	return &reply[Dataset]{showDataset(d)}, nil
}

type deleteDatasetInput struct {
	ByID
	Cascade bool `query:"cascade" doc:"Delete the jobs that use it too."`
}

func (s *server) deleteDataset(ctx context.Context, actor store.Actor, in *deleteDatasetInput) (*struct{}, error) {
	return &struct{}{}, s.Service.DeleteDataset(ctx, actor, in.ID, in.Cascade)
}

type dataInput struct {
	ByID
	FormatChoice
}

func openData(ctx context.Context, library *jobs.Library, in *dataInput) (*download, error) {
	d, err := library.Dataset(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	f, err := in.choose("format", writesTables)
	if err != nil {
		return nil, err
	}
	return tableDownload(f, "data", d.Table), nil
}

type originalInput struct {
	ByID
	File int `query:"file" minimum:"0" doc:"Its place in the dataset's files, from 0."`
}

func (s *server) openOriginal(ctx context.Context, library *jobs.Library, in *originalInput) (*download, error) {
	d, err := s.Service.Dataset(ctx, callOf(ctx).actor, in.ID)
	if err != nil {
		return nil, err
	}
	if in.File >= len(d.Files) {
		return nil, fault.Invalidf("file", "is %d, but the dataset's files are numbered from 0 to %d", in.File, len(d.Files)-1)
	}
	file := d.Files[in.File]
	content, err := library.Read(file.Part)
	return &download{mediaType: bytesType, filename: cmp.Or(file.Name, "original"), write: func(_ context.Context, w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	}}, err
}
