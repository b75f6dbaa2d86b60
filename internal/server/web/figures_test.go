package web_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"math"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/icad-project/icad/internal/daemon"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/server/web/figure"
)

func viewOf(t *testing.T, s *icadtest.Server, jobID string) (view figure.View) {
	t.Helper()
	if err := json.Unmarshal(s.Get("/v1/jobs/"+jobID+"/figures"), &view); err != nil {
		t.Fatal(err)
	}
	return view
}

type drawing struct {
	Width  float64 `xml:"width,attr"`
	Height float64 `xml:"height,attr"`
	Paths  []struct {
		Data string `xml:"d,attr"`
		Fill string `xml:"fill,attr"`
	} `xml:"path"`
	Images []struct {
		Data string `xml:"href,attr"`
	} `xml:"image"`
	Text []string `xml:"text"`
}

func draw(t *testing.T, s *icadtest.Server, jobID, figureAndQuery string) (d drawing) {
	t.Helper()
	if err := xml.Unmarshal(s.Get("/v1/jobs/"+jobID+"/figures/"+figureAndQuery), &d); err != nil {
		t.Fatalf("%s: %v", figureAndQuery, err)
	}
	return d
}

var coordinate = regexp.MustCompile(`-?\d*\.?\d+`)

// hotSpot returns where a scalp map's last and reddest band begins, from the drawing's centre, with y up.
func (d drawing) hotSpot() (x, y float64) {
	for _, path := range d.Paths {
		if strings.HasPrefix(path.Fill, "#") {
			start := coordinate.FindAllString(path.Data, 2)
			x, _ = strconv.ParseFloat(start[0], 64)
			y, _ = strconv.ParseFloat(start[1], 64)
		}
	}
	return 2*x/d.Width - 1, 1 - 2*y/d.Height
}

func TestMapsHaveTheNoseUpAndLeftOnTheLeft(t *testing.T) {
	s := icadtest.Start(t)
	recording := simulateEEG(60)
	job := s.Run("ica", s.Upload(encode(t, &recording.Table, "edf"), "").ID, icadtest.Params{"components": 24, "algorithm": "picard"})
	sources := s.Matrix(job.ID, "sources", "")
	hotSpot := func(signal []float64) (x, y float64) {
		component, _ := closest(sources, signal)
		return draw(t, s, job.ID, fmt.Sprintf("thumbnail?width=300&height=300&component=%d", component)).hotSpot()
	}
	if x, y := hotSpot(recording.blink); y < 0.5 || math.Abs(x) > 0.55 {
		t.Errorf("the blink peaks at (%.2f, %.2f), want the top", x, y)
	}
	if x, y := hotSpot(recording.muscle); x > -0.5 || math.Abs(y) > 0.3 {
		t.Errorf("the muscle under T7 peaks at (%.2f, %.2f), want the left", x, y)
	}
}

func TestLoadingsInSmallUnitsCanBeSeen(t *testing.T) {
	s := icadtest.Start(t)
	x := changed(mixture(2000, 60), func(_, j int, v float64) float64 { return []float64{1e-13, 1e-5}[j%2] * v })
	job := s.Run("ica", s.UploadMatrix(x, "").ID, icadtest.Params{"components": 4})
	leading := strings.Join(draw(t, s, job.ID, "leading-mixing").Text, " ")
	if !regexp.MustCompile(`ch\d*[02468]\b`).MatchString(leading) {
		t.Errorf("none of the small channels leads: %s", leading)
	}
}

func TestAReplysSizeDoesNotGrowWithTheWindow(t *testing.T) {
	s := icadtest.Start(t)
	job := s.Run("ica", s.UploadMatrix(simulateEEG(600).values, "sample_rate=128").ID, icadtest.Params{"components": 4, "algorithm": "fastica"})
	for _, end := range []int{100, 5000, 70_000, 76_800} {
		svg := s.Get(fmt.Sprintf("/v1/jobs/%s/figures/course?width=500&end=%d", job.ID, end))
		if len(svg) > 12_000 || !bytes.Contains(svg, []byte("Time (s)")) {
			t.Errorf("%d samples came as %d bytes: %.200s", end, len(svg), svg)
		}
	}
}

func TestReportStandsAlone(t *testing.T) {
	s := icadtest.Start(t, func(c *daemon.Config) { c.Version = "1.2.3" })
	file := encode(t, &simulateEEG(30).Table, "edf")
	job := s.Run("ica", s.Upload(file, "name=rest.edf").ID, icadtest.Params{"algorithm": "picard", "components": 6, "highpass_hz": 1, "max_iterations": 2})
	reply := s.Do(http.MethodGet, "/v1/jobs/"+job.ID+"/report", nil)
	report := string(reply.Body)
	for _, want := range []string{
		fmt.Sprintf("%x", sha256.Sum256(file)), "icad 1.2.3", "rest.edf", "<dt>highpass_hz</dt><dd>1</dd>", job.Warnings[0].Code,
		"high-pass filtered at 1 Hz", "had not converged", "(Ablin, Cardoso and Gramfort 2018)", "IEEE Transactions on Signal Processing 66",
		string(s.Get("/v1/jobs/" + job.ID + "/figures/spectrum?component=5&width=303")),
		string(s.Get("/v1/jobs/" + job.ID + "/figures/thumbnail?component=5&width=74")),
	} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %.80q", want)
		}
	}
	if outside := regexp.MustCompile(`<script|<link|url\(|(src|href)="[^#d]`).FindString(report); outside != "" {
		t.Errorf("the report reaches outside itself with %q", outside)
	}
	if policy := reply.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
}

func TestFiguresFollowTheAccessRules(t *testing.T) {
	tokens := filepath.Join(t.TempDir(), "tokens")
	tokenFor := func(owner string) string {
		token, err := daemon.CreateToken(tokens, daemon.Grant{Owner: owner})
		if err != nil {
			t.Fatal(err)
		}
		return token
	}
	ours, theirs := tokenFor("ours"), tokenFor("theirs")
	s := icadtest.Start(t, func(c *daemon.Config) { c.TokensFile = tokens }).As(ours)
	data := s.UploadMatrix(simulateEEG(10).values, "")
	job := "/v1/jobs/" + s.Run("ica", data.ID, icadtest.Params{"components": 3}).ID
	for _, path := range []string{
		job + "/report", job + "/figures", job + "/figures/course", job + "/figures/spectrum",
		"/v1/datasets/" + data.ID + "/preview", "/v1/datasets/" + data.ID + "/figures/channels",
	} {
		s.Get(path) // The owner goes first, so that the others meet a warm cache.
		for token, want := range map[string]int{"": http.StatusUnauthorized, theirs: http.StatusNotFound} {
			if got := s.As(token).Do(http.MethodGet, path, nil).Status; got != want {
				t.Errorf("%s answered %d, want %d", path, got, want)
			}
		}
	}
	page := s.As("").Do(http.MethodGet, "/", nil)
	if policy := page.Header.Get("Content-Security-Policy"); page.Status != http.StatusOK || !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the page answered %d with the policy %q", page.Status, policy)
	}
}

func TestBadFigureQueriesNameTheirFault(t *testing.T) {
	s := icadtest.Start(t)
	job := s.Run("ica", s.UploadMatrix(simulateEEG(10).values, "").ID, icadtest.Params{"components": 3})
	for query, want := range map[string]string{
		"course?component=3":        "component: is 3, but the components run from 0 to 2",
		"course?start=1280":         "start: is 1280",
		"course?start=9&end=9":      "end: is 9",
		"course?end=1281":           "at most 1280",
		"course?width=99999":        "width",
		"course?order=4":            "order: this job has no model of order 4",
		"spectrum?start=5":          "start: does not apply",
		"channels?exclude=7":        "there is no component 7",
		"channels?first_channel=33": "first_channel: is 33",
		"portrait":                  "no figure",
	} {
		reply := s.Do(http.MethodGet, "/v1/jobs/"+job.ID+"/figures/"+query, nil)
		if !slices.Contains([]int{http.StatusNotFound, http.StatusUnprocessableEntity}, reply.Status) || !strings.Contains(string(reply.Body), want) {
			t.Errorf("%s answered %d %.200s, want %q", query, reply.Status, reply.Body, want)
		}
	}
}
