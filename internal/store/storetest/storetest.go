// Package storetest gives tests an empty store on each back end, and a way to cut them off from it.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Place says where a store lives. Its URLs are empty for SQLite and a folder.
type Place struct {
	DataDir, DatabaseURL, BlobURL string
}

// OnBoth runs a test on SQLite with a folder, and on PostgreSQL with S3.
func OnBoth(t *testing.T, test func(*testing.T, Place)) {
	t.Run("sqlite", func(t *testing.T) { test(t, Local(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Shared(t)) })
}

// Local returns an empty folder.
func Local(t testing.TB) Place { return Place{DataDir: t.TempDir()} }

// Shared makes an empty database for the test, or skips it. The bucket needs no
// emptying, because a store keeps its blobs apart from any other's.
func Shared(t testing.TB) Place {
	t.Helper()
	server, bucket := os.Getenv("ICAD_TEST_DATABASE_URL"), os.Getenv("ICAD_TEST_BLOB_URL")
	if server == "" || bucket == "" {
		t.Skip("needs PostgreSQL and S3 in ICAD_TEST_DATABASE_URL and ICAD_TEST_BLOB_URL; .ci/with-services provides them")
	}
	name := "test_" + strings.ToLower(rand.Text())
	Exec(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { Exec(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	database := parse(t, server)
	database.Path = "/" + name
	return Place{DataDir: t.TempDir(), DatabaseURL: database.String(), BlobURL: bucket}
}

// Exec runs one statement in a PostgreSQL database.
func Exec(t testing.TB, databaseURL, statement string) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	conn, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		t.Fatal(err)
	}
}

func parse(t testing.TB, text string) *url.URL {
	t.Helper()
	parsed, err := url.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}
