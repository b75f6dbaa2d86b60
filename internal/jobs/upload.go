package jobs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/icad-project/icad/internal/engine/parallel"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/store"
)

const (
	maxFiles      = 4096
	maxNameLength = 1024
)

// Upload is a recording on its way in.
type Upload struct {
	Name    string
	Options format.Options
	// AtLeast is a lower bound on its bytes, by which it can be refused before it is read.
	AtLeast int64
	// Next returns each file in turn, and then io.EOF.
	Next func() (name string, body io.Reader, err error)
}

// Upload stores a recording as it came and as a matrix. After an error nothing is stored.
func (s *Service) Upload(ctx context.Context, actor store.Actor, upload Upload) (*Dataset, error) {
	if err := cmp.Or(checkName(upload.Name), upload.Options.Check(), s.checkSize(upload.AtLeast)); err != nil {
		return nil, err
	}
	originals, matrix, ignored := s.store.NewDraft(), s.store.NewDraft(), s.store.NewDraft()
	defer originals.Discard()
	defer matrix.Discard()
	defer ignored.Discard()

	var (
		manifest datasetManifest
		err      error
	)
	if manifest.Files, err = s.receive(ctx, actor, upload, originals); err != nil {
		return nil, err
	}
	if err := s.decode(ctx, &manifest, upload.Options, originals, matrix, ignored); err != nil {
		return nil, store.ExplainFullDisk(err)
	}
	encoded, err := json.Marshal(manifest)
	if err != nil {
		return nil, err
	}
	record, err := s.store.CreateDataset(ctx, actor, cmp.Or(upload.Name, manifest.Files[0].Name), encoded, originals, matrix, ignored)
	if err != nil {
		return nil, err
	}
	return &Dataset{Dataset: record, datasetManifest: manifest}, nil
}

func checkName(name string) error {
	if len(name) > maxNameLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fault.Invalidf("name", "%.60q is no use as a name, which is up to %d bytes of UTF-8 with no control characters", name, maxNameLength)
	}
	return nil
}

func (s *Service) checkSize(size int64) error {
	if size > s.config.MaxUpload {
		return fault.Newf(fault.TooLarge, "the upload is larger than the limit of %s; send a shorter recording, or have the operator raise --max-upload",
			humanize.IBytes(uint64(s.config.MaxUpload)))
	}
	return nil
}

// receive copies the upload's files to a draft, and stops as soon as they pass a limit.
func (s *Service) receive(ctx context.Context, actor store.Actor, upload Upload, originals *store.Draft) (files []File, err error) {
	room, err := s.store.Room(ctx, actor, max(1, upload.AtLeast))
	if err != nil {
		return nil, err
	}
	buffer := make([]byte, 64<<10)
	for {
		name, body, err := upload.Next()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is an upload that was cut short.
			return files, nil
		}
		if err = cmp.Or(err, checkName(name)); err != nil {
			return nil, err
		}
		if len(files) == maxFiles {
			return nil, fault.Newf(fault.TooLarge, "an upload holds at most %d files", maxFiles)
		}
		n, err := io.CopyBuffer(originals, io.LimitReader(body, min(room, s.config.MaxUpload)-originals.Size()+1), buffer)
		s.metrics.uploadBytes.Add(float64(n))
		if err = cmp.Or(err, s.checkSize(originals.Size())); err != nil {
			return nil, err
		}
		if originals.Size() > room {
			_, err := s.store.Room(ctx, actor, actor.Quota+1) // It words the refusal.
			return nil, err
		}
		files = append(files, File{Name: name, Part: originals.Cut()})
	}
}

// decode completes the manifest from the files that it lists.
func (s *Service) decode(ctx context.Context, manifest *datasetManifest, opts format.Options, originals, matrix, ignored *store.Draft) (err error) {
	if err := s.imports.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.imports.Release(1)
	defer parallel.Enter()()
	if opts.Scratch, err = s.store.NewScratch(); err != nil {
		return err
	}
	defer os.RemoveAll(opts.Scratch)
	opts.MaxBytes = s.config.MaxUpload

	files := make([]format.File, len(manifest.Files))
	for i, f := range manifest.Files {
		files[i].Name = f.Name
		if files[i].SectionReader, err = originals.Section(f.Part); err != nil {
			return err
		}
	}
	hashing, stopHashing := context.WithCancel(ctx)
	defer stopHashing()
	var hashes errgroup.Group
	hashes.Go(func() error { return hashFiles(hashing, files, manifest.Files) })
	meta, err := format.Import(ctx, files, opts, matrix, ignored)
	if err != nil {
		stopHashing()
	}
	if err := cmp.Or(err, hashes.Wait()); err != nil {
		return err
	}
	manifest.Meta, manifest.Values, manifest.Ignored = *meta, matrix.Cut(), ignored.Cut()
	return nil
}

func hashFiles(ctx context.Context, files []format.File, records []File) error {
	buffer := make([]byte, 128<<10)
	for i, f := range files {
		hash := sha256.New()
		for at := int64(0); at < f.Size(); at += int64(len(buffer)) {
			n, err := f.ReadAt(buffer, at)
			if (err != nil && !errors.Is(err, io.EOF)) || ctx.Err() != nil {
				return cmp.Or(ctx.Err(), err)
			}
			hash.Write(buffer[:n])
		}
		records[i].SHA256 = hex.EncodeToString(hash.Sum(nil))
	}
	return nil
}
