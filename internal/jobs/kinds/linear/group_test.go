package linear_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/icadtest"
)

// recording uploads x as BDF, with one unit for the named channels.
func recording(t *testing.T, s *icadtest.Server, x *mat.Dense, unit string, names ...string) string {
	t.Helper()
	meta := dataset.Meta{SampleRate: 100}
	for _, name := range names {
		meta.Channels = append(meta.Channels, dataset.Channel{Name: name, Unit: unit})
	}
	return s.Upload(file(t, "bdf", x, meta), "").ID
}

func TestApplyMatchesNamesAndConvertsUnits(t *testing.T) {
	s, x := start(t), times(base().X, 20)
	model := s.Run("ica", recording(t, s, x, "uV", letters(6)...), nil)
	apply := params{"model_job_id": model.ID}
	other := times(columns(x, 5, 0, 0, 3, 1, 2, 4), 1e-3)
	job := s.Run("apply", recording(t, s, other, "mV", "f", "extra", "a", "d", "b", "c", "e"), apply)
	wantClose(t, "sources", s.Matrix(job.ID, "sources", ""), s.Matrix(model.ID, "sources", ""), 1e-4)
	cleaned := s.Matrix(job.ID, "cleaned", "exclude=1,2")
	wantClose(t, "cleaned", times(columns(cleaned, 2, 4, 5, 3, 6, 0), 1e3), s.Matrix(model.ID, "cleaned", "exclude=1,2"), 1e-4)
	wantClose(t, "the extra channel", columns(cleaned, 1), columns(other, 1), 1e-5)
	for i, c := range s.Components(job.ID) {
		if want := s.Components(model.ID)[i]; math.Abs(c.Kurtosis-want.Kurtosis) > 1e-3 || math.Abs(c.ExplainedVariance-want.ExplainedVariance) > 1e-4 {
			t.Errorf("component %+v, want %+v", c, want)
		}
	}
	wantText(t, s.SubmitRefused("apply", recording(t, s, x, "uV", "a", "b", "c", "Cz", "e", "f"), apply).Detail, "lacks", ": d.")
	wantText(t, s.SubmitRefused("apply", recording(t, s, x, "fT", letters(6)...), apply).Detail, "fT", "converted")
	wantWarning(t, s.Run("apply", s.Upload(csv(x, -1, letters(6)...), "").ID, apply), "units_assumed")

	whitening := s.Run("whiten", model.DatasetID, params{"components": 3})
	applied := s.Run("apply", job.DatasetID, params{"model_job_id": whitening.ID})
	wantClose(t, "applied whitening", s.Matrix(applied.ID, "sources", ""), s.Matrix(whitening.ID, "whitened", ""), 1e-4)
}

func TestRecordingsAreJoinedByName(t *testing.T) {
	s, truth := start(t), laplace(40, 6000, 4, 4)
	first := recording(t, s, rowsOf(truth.X, 0, 2000), "uV", "a", "b", "c", "d")
	late := times(columns(rowsOf(truth.X, 2000, 6000), 3, 2, 1, 0), 1e-3)
	second := recording(t, s, late, "mV", "d", "c", "b", "a")
	job := s.RunGroup("ica", []string{first, second}, nil)
	if len(job.Warnings) > 0 {
		t.Errorf("warnings %v", job.Warnings)
	}
	sources := s.Matrix(job.ID, "sources", "")
	wantRecovered(t, sources, truth.Sources, 0.99)
	wantClose(t, "the second's sources", s.Matrix(job.ID, "sources", "dataset_id="+second), rowsOf(sources, 2000, 6000), 1e-12)
	wantClose(t, "the second, cleaned", s.Matrix(job.ID, "cleaned", "exclude=1&dataset_id="+second),
		times(columns(rowsOf(s.Matrix(job.ID, "cleaned", "exclude=1"), 2000, 6000), 3, 2, 1, 0), 1e-3), 1e-10)

	shifted := recording(t, s, mapped(late, func(_, j int, v float64) float64 { return v + 0.01*float64(j) }), "mV", "d", "c", "b", "a")
	job = s.RunGroup("ica", []string{first, shifted}, nil)
	if wantWarning(t, job, "offsets_differ"); score.Amari(s.Matrix(job.ID, "unmixing", ""), truth.Mixing) > 0.02 {
		t.Errorf("the step between the recordings spoiled the fit")
	}

	short := recording(t, s, columns(late, 0, 1, 2), "mV", "d", "c", "b")
	reply := s.Do("POST", "/v1/jobs", []byte(`{"kind":"ica","dataset_ids":["`+first+`","`+short+`"]}`), "Content-Type", "application/json")
	wantText(t, string(reply.Body), "lacks", ": a.")
	wantComponents(t, s.RunGroup("ica", []string{first, short}, params{"exclude_channels": []any{"a"}}), 3)
}
