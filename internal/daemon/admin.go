package daemon

import (
	"context"
	"errors"
	"io"

	"github.com/icad-project/icad/internal/server/token"
	"github.com/icad-project/icad/internal/store"
)

// Grant is what a token allows. A Quota of zero means the daemon's.
type Grant = store.Actor

// CreateToken adds the hash of a new token to a tokens file, and returns the token.
func CreateToken(path string, grant Grant) (string, error) { return token.Create(path, grant) }

// Backup writes the store that config names to w as one archive. A daemon may be running on it.
func Backup(ctx context.Context, config Config, w io.Writer) error {
	options := config.storeOptions()
	options.Guest = true
	st, err := store.Open(ctx, options)
	if err != nil {
		return err
	}
	return errors.Join(st.Backup(ctx, w), st.Close())
}

// Restore fills the empty store that config names from an archive that Backup wrote.
func Restore(ctx context.Context, config Config, r io.Reader) error {
	return store.Restore(ctx, config.storeOptions(), r)
}
