// Package token keeps bearer tokens in a file, as hashes. Each line is one JSON object:
//
//	{"sha256": "9f86d0…", "owner": "smith-lab", "admin": false, "quota": 1000000000}
//
// Blank lines, and lines that begin with #, are skipped. Deleting a line revokes its token.
package token

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/icad-project/icad/internal/store"
)

type entry struct {
	SHA256 string `json:"sha256"`
	store.Actor
}

var (
	ownerForm = regexp.MustCompile(`^[\pL\pN][\pL\pN._@ -]*$`)
	hashForm  = regexp.MustCompile(`^[0-9a-f]*$`)
)

func (e entry) check() error {
	switch {
	case len(e.SHA256) != 2*sha256.Size || !hashForm.MatchString(e.SHA256):
		return errors.New("sha256 must be 64 lower-case hexadecimal digits")
	case len(e.Owner) > 100 || !ownerForm.MatchString(e.Owner):
		return errors.New("an owner's name is 1 to 100 letters, digits, spaces or . _ @ -, and begins with a letter or a digit")
	case e.Quota < 0:
		return errors.New("a quota cannot be negative")
	}
	return nil
}

// A plain hash is enough, because a token is 128 random bits and not a password.
func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// Create adds a new token's hash to a file, and returns the token.
func Create(path string, actor store.Actor) (string, error) {
	token := "icad_" + rand.Text()
	e := entry{SHA256: hash(token), Actor: actor}
	if err := e.check(); err != nil {
		return "", err
	}
	line, err := json.Marshal(e)
	if err != nil {
		return "", err
	}
	if old, _ := os.ReadFile(path); len(old) > 0 && !bytes.HasSuffix(old, []byte("\n")) {
		line = append([]byte("\n"), line...)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	_, err = file.Write(append(line, '\n'))
	return token, errors.Join(err, file.Sync(), file.Close())
}

// File is a tokens file, which is read again whenever it changes.
type File struct {
	path string
	log  *slog.Logger

	mu     sync.Mutex
	read   os.FileInfo
	actors map[string]store.Actor // By hash.
}

// Open reads a tokens file, and refuses one that is empty or has a bad line.
func Open(path string, log *slog.Logger) (*File, error) {
	f := &File{path: path, log: log}
	if err := f.refresh(); err != nil {
		return nil, fmt.Errorf("reading the tokens file %s: %w", path, err)
	}
	if len(f.actors) == 0 {
		return nil, fmt.Errorf("the tokens file %s holds no token; make one with icad token", path)
	}
	return f, nil
}

// Lookup returns who holds a token.
func (f *File) Lookup(token string) (store.Actor, bool) {
	key := hash(token)
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.refresh(); err != nil {
		f.log.Error("reading the tokens file; only its good lines apply", "error", err)
	}
	actor, ok := f.actors[key]
	return actor, ok
}

// refresh never keeps a token that the file no longer shows, even after an error.
func (f *File) refresh() error {
	info, err := os.Stat(f.path)
	if err == nil && f.read != nil && os.SameFile(info, f.read) && info.ModTime().Equal(f.read.ModTime()) && info.Size() == f.read.Size() {
		return nil
	}
	f.read, f.actors = nil, nil
	text, err := os.ReadFile(f.path)
	if err != nil {
		return err
	}
	f.read = info
	f.actors, err = parse(string(text))
	return err
}

func parse(text string) (map[string]store.Actor, error) {
	var (
		actors = map[string]store.Actor{}
		quotas = map[string]int64{}
		errs   []error
	)
	for i, line := range strings.Split(strings.TrimPrefix(text, "\uFEFF"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		e, err := parseLine(line)
		if err != nil {
			errs = append(errs, fmt.Errorf("line %d: %w", i+1, err))
			continue
		}
		actors[e.SHA256] = e.Actor
		if e.Quota > 0 {
			quotas[e.Owner] = e.Quota
		}
	}
	// A quota belongs to the owner: the last one given applies to all the owner's tokens.
	for key, actor := range actors {
		actor.Quota = quotas[actor.Owner]
		actors[key] = actor
	}
	return actors, errors.Join(errs...)
}

func parseLine(line string) (e entry, err error) {
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.DisallowUnknownFields()
	// The decoder's own message could quote a token that was pasted in by mistake.
	if decoder.Decode(&e) != nil || decoder.More() {
		return e, errors.New("it is not one JSON object of sha256, owner, admin and quota")
	}
	return e, e.check()
}
