package store

import (
	"context"
	"errors"
	"os"
)

// reserveSize is disk space that is held back for deletions. SQLite must write to its log
// before anything is freed, so without it a full disk could never be emptied through the API.
const reserveSize = 2 << 20

// keepReserve takes the space, or as much as there is.
func (d *dataDir) keepReserve() {
	if info, err := os.Stat(d.reserve); d.reserve != "" && (err != nil || info.Size() < reserveSize) {
		_ = os.WriteFile(d.reserve, make([]byte, reserveSize), privateFile)
	}
}

// erase is write for a deletion, which may use the reserve.
func (s *Store) erase(ctx context.Context, body func(context.Context, *tx) error) error {
	err := s.write(ctx, body)
	if errors.Is(err, errDiskFull) && os.Remove(s.dir.reserve) == nil {
		err = s.write(ctx, body)
	}
	s.dir.keepReserve()
	return err
}
