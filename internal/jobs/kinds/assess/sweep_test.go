package assess_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/reliability"
	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
)

func TestCollinearSourcesMergeAtALowOrderAndSplitAtTheRightOne(t *testing.T) {
	s, r := start(t), simulate.Rand(1)
	sources, mixing := simulate.Sources(r, 10_000, laplace(4)...), simulate.Noise(r, 12, 4)
	for i := range 12 {
		mixing.Set(i, 1, mixing.At(i, 0)+0.15*mixing.At(i, 1))
	}
	id := s.UploadMatrix(simulate.AddNoise(r, simulate.Mix(sources, mixing), 0.02), "").ID
	for _, algorithm := range []string{"adaptive", "gaussian_moments"} {
		job := s.Run("sweep", id, params{"orders": []int{5, 3, 4, 3}, "algorithm": algorithm})
		got := icadtest.Result[struct {
			Orders []int              `json:"orders"`
			Links  []reliability.Link `json:"links"`
		}](t, job)
		var relations []string
		var parts []int
		for _, link := range got.Links {
			if relations = append(relations, fmt.Sprint(link.FromOrder, link.Relation)); link.Relation == "split" {
				parts = append(parts, link.To)
			}
		}
		slices.Sort(relations)
		if want := "[3 4 5] [3same 3same 3split 3split 4same 4same 4same 4same]"; fmt.Sprint(got.Orders, relations) != want {
			t.Fatalf("%s: orders %v and links %v, want %s", algorithm, got.Orders, got.Links, want)
		}
		twins := sources.Slice(0, 10_000, 0, 2)
		split := score.Recovery(s.Matrix(job.ID, "sources", fmt.Sprintf("order=4&components=%d,%d", parts[0], parts[1])), twins)
		if merged := score.Recovery(s.Matrix(job.ID, "sources", "order=3"), twins); floats.Max(merged) > 0.8 || floats.Min(split) < 0.99 {
			t.Errorf("%s: the twins correlate %.3f at order 3 and %.3f at order 4", algorithm, merged, split)
		}
		alone := s.Run("ica", id, params{"components": 3, "algorithm": algorithm})
		if !mat.EqualApprox(s.Matrix(job.ID, "unmixing", "order=3"), s.Matrix(alone.ID, "unmixing", ""), 1e-3) || len(s.Components(job.ID)) != 12 {
			t.Errorf("%s: the sweep's model of order 3 is not an ica job's", algorithm)
		}
		if reply := s.Do(http.MethodGet, "/v1/jobs/"+job.ID+"/matrices/sources?order=2", nil); reply.Status != http.StatusUnprocessableEntity {
			t.Errorf("an order that was not fitted gave status %d", reply.Status)
		}
	}
	wantRefused(t, s, "sweep", id, nil, "orders")
	wantRefused(t, s, "sweep", id, params{"orders": []int{3, 3}}, "orders", "two or more")
	wantRefused(t, s, "sweep", id, params{"orders": []int{3, 13}}, "orders", "rank is at most 12")
	wantRefused(t, s, "sweep", id, params{"orders": []int{3, 4}, "components": 4}, "components")
}
