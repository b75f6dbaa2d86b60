package daemon_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/store/storetest"
)

// keyring is a tokens file.
type keyring struct {
	t    *testing.T
	path string
}

func newKeyring(t *testing.T) keyring { return keyring{t, filepath.Join(t.TempDir(), "tokens")} }

func (k keyring) use(c *daemon.Config) { c.TokensFile = k.path }

func (k keyring) issue(grant daemon.Grant) string {
	token, err := daemon.CreateToken(k.path, grant)
	must(k.t, err)
	return token
}

// The routes come from the specification, so a new one cannot be forgotten.
func TestEveryRouteWithEveryToken(t *testing.T) {
	onBoth(t, func(t *testing.T, place storetest.Place) {
		keys := newKeyring(t)
		aliceToken, bobToken, adminToken := keys.issue(daemon.Grant{Owner: "alice"}), keys.issue(daemon.Grant{Owner: "bob"}), keys.issue(daemon.Grant{Owner: "root", Admin: true})
		n := start(t, place, nil, keys.use)
		alice, bob, admin := n.As(aliceToken), n.As(bobToken), n.As(adminToken)
		data := alice.UploadMatrix(noise(small), "").ID
		job := alice.Run(probe, data, nil).ID

		var spec struct{ Paths map[string]map[string]any }
		must(t, yaml.Unmarshal(n.Get("/openapi.yaml"), &spec))
		if len(spec.Paths) < 15 {
			t.Fatalf("the specification has only %d paths", len(spec.Paths))
		}
		fill := strings.NewReplacer("datasets/{id}", "datasets/"+data, "jobs/{id}", "jobs/"+job, "{name}", "sources", "{index}", "0")
		for pattern, operations := range spec.Paths {
			for method := range operations {
				method, path := strings.ToUpper(method), fill.Replace(pattern)
				t.Log(method, pattern)
				if path == "/healthz" || path == "/readyz" {
					mustAnswer(t, n.Do(method, path, nil), http.StatusOK)
					continue
				}
				mustRefuse(t, n.Do(method, path, nil), http.StatusUnauthorized, "needs a token")
				mustRefuse(t, n.As(aliceToken+"x").Do(method, path, nil), http.StatusUnauthorized, "unknown")
				if strings.Contains(pattern, "{id}") {
					mustRefuse(t, bob.Do(method, path, nil), http.StatusNotFound, "there is no")
				}
			}
		}

		own := bob.UploadMatrix(noise(small), "").ID
		for _, body := range [][]byte{jobBody(data, nil), jobBody(own, icadtest.Params{"mask_dataset_id": data}), jobBody(own, icadtest.Params{"init_job_id": job})} {
			mustRefuse(t, bob.Do(post, "/v1/jobs", body), http.StatusNotFound, "there is no")
		}
		if seen := count(t, bob, "/v1/datasets") + count(t, bob, "/v1/jobs") + count(t, bob, "/v1/jobs?dataset_id="+data); seen != 1 {
			t.Errorf("bob's listings hold %d records, want only his dataset", seen)
		}
		if seen := count(t, admin, "/v1/datasets") + count(t, admin, "/v1/jobs"); seen != 3 {
			t.Errorf("the admin's listings hold %d records, want 3", seen)
		}
		admin.Matrix(job, "sources", "")
		alice.Matrix(job, "sources", "")
		mustAnswer(t, alice.Do(post, "/v1/jobs", jobBody(data, nil), "Idempotency-Key", "k"), http.StatusAccepted)
		mustAnswer(t, bob.Do(post, "/v1/jobs", jobBody(own, nil), "Idempotency-Key", "k"), http.StatusAccepted)
	})
}

func TestTokensChangeWithoutARestart(t *testing.T) {
	t.Parallel()
	keys := newKeyring(t)
	old := keys.issue(daemon.Grant{Owner: "lab"})
	n := start(t, storetest.Local(t), nil, keys.use)
	path := "/v1/datasets/" + n.As(old).UploadMatrix(noise(small), "").ID

	must(t, os.WriteFile(keys.path, []byte("# revoked\nnot a token line"), 0o600))
	fresh := keys.issue(daemon.Grant{Owner: "lab"})
	n.As(fresh).Get(path)
	mustRefuse(t, n.As(old).Do(get, path, nil), http.StatusUnauthorized, "revoked")
	if stored, _ := os.ReadFile(keys.path); strings.Contains(string(stored), fresh) {
		t.Error("the file holds the token itself")
	}
	must(t, os.Remove(keys.path))
	mustRefuse(t, n.As(fresh).Do(get, path, nil), http.StatusUnauthorized, "unknown")
	mustRefuse(t, n.Do(get, path, nil), http.StatusUnauthorized, "needs a token")
}

func TestWithoutTokensOtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	n, file := start(t, storetest.Local(t), nil), icadtest.NPY(noise(small))
	for _, host := range []string{"attacker.example", "localhost.attacker.example:8080", "127.0.0.1.attacker.example"} {
		mustRefuse(t, n.Do(get, "/v1/datasets", nil, "Host", host), http.StatusForbidden, "localhost")
	}
	for _, host := range []string{"localhost:9000", "[::1]:8080", "127.0.0.1"} {
		mustAnswer(t, n.Do(get, "/v1/datasets", nil, "Host", host), http.StatusOK)
	}
	for _, header := range [][]string{{"Origin", "http://attacker.example"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}} {
		mustRefuse(t, n.Do(post, "/v1/datasets", file, header...), http.StatusForbidden, "another site")
	}
	mustAnswer(t, n.Do(post, "/v1/datasets", file, "Origin", n.URL, "Sec-Fetch-Site", "same-origin"), http.StatusCreated)
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	t.Parallel()
	inUse := storetest.Local(t)
	start(t, inUse, nil)
	empty := filepath.Join(t.TempDir(), "empty")
	must(t, os.WriteFile(empty, nil, 0o600))
	for words, change := range map[string]option{
		"there are no tokens":     func(c *daemon.Config) { c.Listen = ":0" },
		"holds no token":          func(c *daemon.Config) { c.TokensFile = empty },
		"in use by another":       func(c *daemon.Config) { c.DataDir = inUse.DataDir },
		"certificate and its key": func(c *daemon.Config) { c.TLSCert = empty },
		"--database-url":          workerOnly,
		"database URL":            func(c *daemon.Config) { c.DatabaseURL = "postgres://user:se cret@%/x" },
		"blob URL":                func(c *daemon.Config) { c.BlobURL = "s3://key:se cret@%/x" },
	} {
		_, err := daemon.Start(t.Context(), configAt(storetest.Local(t), nil, change))
		if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "cret") {
			t.Errorf("got %v, want %q and no secret", err, words)
		}
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	donor := httptest.NewTLSServer(nil) // For its certificate, and a client that trusts it.
	defer donor.Close()
	pair := pemFile(t, donor.TLS.Certificates[0])
	n := start(t, storetest.Local(t), nil, func(c *daemon.Config) { c.TLSCert, c.TLSKey = pair, pair })
	n.Client.HTTP = donor.Client()
	if !strings.HasPrefix(n.URL, "https://") {
		t.Errorf("the URL is %s", n.URL)
	}
	n.Run(probe, n.UploadMatrix(noise(small), "").ID, nil)
}

func pemFile(t *testing.T, certificate tls.Certificate) string {
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	must(t, err)
	path := filepath.Join(t.TempDir(), "pair.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	must(t, os.WriteFile(path, text, 0o600))
	return path
}

func TestFilesArePrivateAndLogsHoldNoSecrets(t *testing.T) {
	t.Parallel()
	keys, place := newKeyring(t), storetest.Place{DataDir: filepath.Join(t.TempDir(), "new folder?#%")}
	token := keys.issue(daemon.Grant{Owner: "lab"})
	n := start(t, place, nil, keys.use)
	lab := n.As(token)
	job := lab.Run(probe, lab.UploadMatrix(noise(large), "name=PATIENT").ID, nil)
	refused := lab.Do(post, "/v1/datasets", []byte("a,b\n1,2\n3,PATIENT\n5,6\n"))
	mustRefuse(t, refused, http.StatusUnprocessableEntity, "PATIENT")
	n.Do(get, "/v1/jobs/"+token+"?token="+token, nil)

	eventually(t, "the ids in the log", func() bool {
		log := n.log.String()
		return strings.Contains(log, "request_id="+refused.Header.Get("X-Request-Id")) && strings.Contains(log, "job_id="+job.ID) && strings.Contains(log, "status=401")
	})
	if log := n.log.String(); strings.Contains(log, token) || strings.Contains(log, "PATIENT") {
		t.Error("the log holds a token or a user's data")
	}
	for _, root := range []string{place.DataDir, keys.path} {
		must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
				t.Errorf("%s has the mode %v", path, info.Mode())
			}
			return err
		}))
	}
}
