package server

import (
	"io"
	"log/slog"
	"mime"
	"mime/multipart"
	"net/http"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/jobs"
)

// UploadOptions are what an upload may say about itself.
type UploadOptions struct {
	Name        string  `query:"name" doc:"A name for the dataset. The default is the first file's."`
	Format      string  `query:"format" doc:"The upload's format, if it should not be recognised from the content."`
	Rows        string  `query:"rows" enum:"samples,channels" doc:"What the rows of a bare matrix are."`
	SampleRate  float64 `query:"sample_rate" exclusiveMinimum:"0" doc:"In hertz."`
	Variable    string  `query:"variable" doc:"The variable of a MAT or npz file, or the sheet of a workbook."`
	IndexColumn string  `query:"index_column" doc:"The column that holds times or row names. With none, every numeric column is a channel."`
	Join        string  `query:"join" enum:"channels" doc:"Put several recordings of one length and rate side by side. Send each header before its other files."`
}

// multipartSlack is more than the boundaries and headers of an honest multipart body take.
const multipartSlack = 2 << 20

// upload stores the body of a request as a dataset.
func (s *server) upload(r *http.Request, in *UploadOptions) (*jobs.Dataset, error) {
	upload := jobs.Upload{
		Name:    in.Name,
		Options: format.Options{Format: in.Format, Rows: in.Rows, SampleRate: in.SampleRate, Variable: in.Variable, IndexColumn: in.IndexColumn, Join: in.Join},
		AtLeast: r.ContentLength,
		Next:    wholeBody(in.Name, r.Body),
	}
	if mediaType, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType == "multipart/form-data" {
		upload.AtLeast -= multipartSlack
		upload.Next = fileParts(r.Body, params["boundary"])
	}
	call := callOf(r.Context())
	d, err := s.Service.Upload(r.Context(), call.actor, upload)
	if err == nil {
		call.created = append(call.created, slog.String("dataset_id", d.ID))
	}
	return d, err
}

func wholeBody(name string, body io.Reader) func() (string, io.Reader, error) {
	given := false
	return func() (string, io.Reader, error) {
		if given {
			return "", nil, io.EOF
		}
		given = true
		return name, body, nil
	}
}

func fileParts(body io.Reader, boundary string) func() (string, io.Reader, error) {
	form := multipart.NewReader(body, boundary)
	return func() (string, io.Reader, error) {
		part, err := form.NextRawPart()
		switch {
		case err == io.EOF: // A wrapped EOF is a body that was cut short.
			// net/http notices a client's leaving only once the body has been read to its end.
			_, _ = io.CopyN(io.Discard, body, multipartSlack)
			return "", nil, io.EOF
		case err != nil:
			return "", nil, badMultipart(err)
		case part.FormName() != "file":
			return "", nil, fault.Invalidf("", "the multipart body has a part named %.60q; name each file's part file, and put options in the query", part.FormName())
		}
		return part.FileName(), partReader{part}, nil
	}
}

type partReader struct{ *multipart.Part }

func (p partReader) Read(buffer []byte) (int, error) {
	n, err := p.Part.Read(buffer)
	if err != nil && err != io.EOF { //nolint:errorlint // As io.Reader has it.
		err = badMultipart(err)
	}
	return n, err
}

func badMultipart(err error) error {
	if fault.CodeOf(err) != "" {
		return err
	}
	return fault.Invalidf("", "the multipart body is malformed or cut short (%.100v); send the file itself as the body, or use curl -F file=@PATH", err)
}
