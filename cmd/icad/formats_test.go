package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/icadtest"
)

func TestCleanedRecordingsKeepTheirDescription(t *testing.T) {
	table := &dataset.Table{Values: engine.InMemory(inEmptyFolder(t).X), Meta: dataset.Meta{
		Samples: 2000, SampleRate: 100, Start: time.Date(2024, 3, 1, 10, 0, 0, 0, time.UTC),
		Channels:    []dataset.Channel{{Name: "Fz", Unit: "uV"}, {Name: "Cz", Unit: "uV"}, {Name: "EOG", Unit: "uV"}},
		Annotations: []dataset.Annotation{{Onset: 1.5, Text: "tone"}, {Onset: 4, Duration: 0.5, Text: "BAD_move", Bad: true}},
		Segments:    []dataset.Segment{{Sample: 1000, Gap: 2}},
	}}
	describe := func(path string) []any {
		content := read(t, path)
		file := format.File{SectionReader: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))}
		m, err := format.Import(t.Context(), []format.File{file}, format.Options{}, io.Discard, io.Discard)
		must(t, err)
		return []any{m.Format, m.Samples, m.SampleRate, m.Start, m.ChannelNames(), m.Channels[0].Unit, m.Annotations, m.Segments}
	}
	s := icadtest.Start(t)
	for _, extension := range []string{"edf", "bdf", "set", "mat", "npz"} {
		f, _ := format.Lookup(extension)
		var file bytes.Buffer
		must(t, f.Write(t.Context(), &file, "data", table))
		write(t, "in."+extension, file.Bytes())
		icad(t, 0, "separate -o out --exclude 0 --no-report --set highpass_hz=1 --server", s.URL, "in."+extension)
		if got, want := describe("out/cleaned."+extension), describe("in."+extension); !reflect.DeepEqual(got, want) {
			t.Errorf("the cleaned recording is %v, want %v", got, want)
		}

		problem := s.UploadRefused(file.Bytes()[:file.Len()-10], "")
		if problem.Status != http.StatusUnprocessableEntity || !strings.Contains(problem.Detail, "cut short") {
			t.Errorf("%s, cut short: %d %s", extension, problem.Status, problem.Detail)
		}
	}
}

func TestResultsHaveTheExtensionOfTheirFormat(t *testing.T) {
	m := inEmptyFolder(t)
	var text []byte
	for i := range 2000 {
		text = fmt.Appendf(text, "%g\t%g\n", m.X.At(i, 0), m.X.At(i, 1))
	}
	write(t, "in.tsv", text)
	icad(t, 0, "separate in.tsv -o out --save cleaned --no-report")
	wantText(t, string(read(t, "out/cleaned.tsv")), "ch0\tch1\n")
	icad(t, 0, "separate in.tsv -o out --save cleaned --no-report --set sample_rate=100 --output-format brainvision")
	wantText(t, string(read(t, "out/cleaned.vhdr")), "DataFile=cleaned.eeg")
	wantText(t, icad(t, exitFailure, "separate in.tsv -o out --output-format xlsx").log, "does not write")
}
