package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	s3URLForm = "s3://KEY:SECRET@HOST:PORT/BUCKET/PREFIX?region=REGION&tls=false"
	// s3PartSize allows objects of 312 GiB in S3's 10,000 parts.
	s3PartSize = 32 << 20
	// s3Marker is the object that shows a store's folder to be there, since S3 has no empty ones.
	s3Marker = "icad-store"
)

// bucket keeps each blob as an object in S3, and reads it through a cache on disk.
type bucket struct {
	client               *minio.Client
	name, prefix, region string
	cache                *chunkCache
}

func newBucket(location *url.URL, storeID string, cache *chunkCache) (*bucket, error) {
	name, prefix, _ := strings.Cut(strings.Trim(location.Path, "/"), "/")
	options, err := s3Options(location)
	if err != nil || name == "" {
		return nil, errors.Join(err, errors.New("the blob URL must have the form "+s3URLForm))
	}
	client, err := minio.New(location.Host, options)
	if err != nil {
		return nil, fmt.Errorf("the blob URL's host: %w", err)
	}
	return &bucket{client: client, name: name, prefix: path.Join(prefix, storeID) + "/", region: options.Region, cache: cache}, nil
}

// s3Options takes credentials from the URL or the environment, and from nowhere else.
func s3Options(location *url.URL) (*minio.Options, error) {
	options := &minio.Options{Creds: credentials.NewEnvAWS(), Secure: true, MaxRetries: 3}
	if secret, ok := location.User.Password(); ok {
		options.Creds = credentials.NewStaticV4(location.User.Username(), secret, "")
	}
	for name, values := range location.Query() {
		switch value := values[0]; {
		case name == "region":
			options.Region = value
		case name == "tls" && (value == "true" || value == "false"):
			options.Secure = value == "true"
		default:
			return nil, fmt.Errorf("the blob URL's option %q is unknown, or has a wrong value", name)
		}
	}
	return options, nil
}

func (b *bucket) create(ctx context.Context) error {
	exists, err := b.client.BucketExists(ctx, b.name)
	if err == nil && !exists {
		err = b.client.MakeBucket(ctx, b.name, minio.MakeBucketOptions{Region: b.region})
	}
	// Another process may be making the bucket too, so only the write decides.
	if _, failed := b.client.PutObject(ctx, b.name, b.prefix+s3Marker, strings.NewReader(s3Marker), int64(len(s3Marker)), minio.PutObjectOptions{}); failed != nil {
		return fmt.Errorf("writing to the bucket %q: %w", b.name, cmp.Or(err, failed))
	}
	return nil
}

func (b *bucket) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	_, err := b.client.StatObject(ctx, b.name, b.prefix+s3Marker, minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).StatusCode == http.StatusNotFound {
		return fs.ErrNotExist
	}
	return err
}

func (b *bucket) put(ctx context.Context, id string, file *os.File, size int64) error {
	_, err := b.client.PutObject(ctx, b.name, b.prefix+id, io.NewSectionReader(file, 0, size), size,
		minio.PutObjectOptions{PartSize: s3PartSize, ContentType: "application/octet-stream"})
	return err
}

func (b *bucket) open(ctx context.Context, id string, size int64) (blobFile, error) {
	return b.cache.open(id, size, func(w io.Writer, offset, length int64) error {
		return b.download(ctx, w, id, offset, length)
	}), nil
}

func (b *bucket) download(ctx context.Context, w io.Writer, id string, offset, length int64) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+length-1); err != nil {
		return err
	}
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+id, options)
	switch code := minio.ToErrorResponse(err).Code; {
	case code == minio.NoSuchKey:
		return fs.ErrNotExist
	case code == minio.InvalidRange:
		return io.EOF
	case err != nil:
		return storageError(err) // A dropped connection wraps io.EOF, but is no short object.
	}
	defer body.Close()
	_, err = io.CopyN(w, body, length)
	return err
}

func (b *bucket) forget(id string) { b.cache.forget(id) }

func (b *bucket) remove(ctx context.Context, id string) error {
	b.forget(id)
	return b.client.RemoveObject(ctx, b.name, b.prefix+id, minio.RemoveObjectOptions{})
}

func (b *bucket) list(ctx context.Context, visit func(id string, written time.Time) error) error {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix}) {
		if object.Err != nil {
			return object.Err
		}
		if id := strings.TrimPrefix(object.Key, b.prefix); id != s3Marker {
			if err := visit(id, object.LastModified); err != nil {
				return err
			}
		}
	}
	return nil
}
