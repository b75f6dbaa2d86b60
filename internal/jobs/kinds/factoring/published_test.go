package factoring_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/engine/score"
	"github.com/icad-project/icad/internal/icadtest"
	"github.com/icad-project/icad/internal/icadtest/realdata"
)

// Brunet et al. 2004: rank 2 tells ALL from AML, and rank 3 also B cells from T cells.
func TestLeukaemiaConsensusFindsTheDiagnoses(t *testing.T) {
	file := realdata.Read(t, "nmf/ALL_AML_data.txt")
	s := icadtest.Start(t)
	job := s.Run("nmf_rank", s.Upload(file, "").ID, params{"ranks": []int{2, 3}})
	diagnoses := map[int][]int{2: {27, 11}, 3: {19, 8, 11}}
	for _, r := range icadtest.Result[rankResult](t, job).Ranks {
		var truth []int
		for diagnosis, patients := range diagnoses[r.Rank] {
			truth = append(truth, slices.Repeat([]int{diagnosis}, patients)...)
		}
		table, agreed := mat.NewDense(r.Rank, r.Rank, nil), 0.0
		for i, patient := range r.LeafOrder {
			table.RawRowView(r.Clusters[i])[truth[patient]]++
		}
		for cluster, diagnosis := range score.Assign(table) {
			agreed += table.At(cluster, diagnosis)
		}
		if t.Log(r.Rank, agreed, r.Cophenetic); agreed < 36 || r.Cophenetic < 0.95 || r.Perplexity == 0 {
			t.Errorf("rank %d puts %g of 38 patients with their diagnosis: %+v", r.Rank, agreed, r)
		}
	}
	if consensus := s.Matrix(job.ID, "consensus", "rank=2"); consensus.RawMatrix().Cols != 38 || mat.Trace(consensus) != 38 || consensus.At(0, 37) > 0.1 {
		t.Errorf("the consensus at rank 2 is\n%v", mat.Formatted(consensus, mat.Excerpt(3)))
	}
}

func TestFacesComeApartIntoLocalParts(t *testing.T) {
	file := realdata.Read(t, "nmf/CBCL_Face.mat")
	s := icadtest.Start(t)
	job := s.Run("nmf", s.Upload(file, "rows=channels").ID, params{"components": 49})
	mixing, pixels := s.Matrix(job.ID, "mixing", ""), 0.0
	for c := range 49 { // For a unit column, the squared sum is the number of pixels that it covers.
		pixels += math.Pow(mat.Sum(mixing.ColView(c)), 2) / 49
	}
	// scikit-learn reaches 0.0845.
	if result := icadtest.Result[fitResult](t, job); result.RelativeError > 0.0845 || pixels > 361.0/4 {
		t.Errorf("%+v, with parts of %.0f pixels", result, pixels)
	}
}

// mutualInformation is normalised by the mean of the two entropies, as scikit-learn's is.
func mutualInformation(a, b []int) float64 {
	entropy := func(key func(i int) [2]int) (h float64) {
		shares := map[[2]int]float64{}
		for i := range a {
			shares[key(i)] += 1 / float64(len(a))
		}
		for _, p := range shares {
			h -= p * math.Log(p)
		}
		return h
	}
	apart := entropy(func(i int) [2]int { return [2]int{a[i]} }) + entropy(func(i int) [2]int { return [2]int{b[i]} })
	return 2 * (apart - entropy(func(i int) [2]int { return [2]int{a[i], b[i]} })) / apart
}

func TestReutersTopicsFollowTheLabels(t *testing.T) {
	counts, labelled := realdata.Read(t, "nmf/reuters21578.mtx.gz"), realdata.Read(t, "nmf/Reuters21578.mat")
	s := icadtest.Start(t)
	var labels, topics []int
	for _, label := range s.Data(s.Upload(labelled, "variable=gnd").ID).RawMatrix().Data {
		labels = append(labels, int(label))
	}
	job := s.Run("nmf", s.Upload(counts, "").ID, params{"components": 20})
	sources := s.Matrix(job.ID, "sources", "")
	for i := range labels {
		topics = append(topics, floats.MaxIdx(sources.RawRowView(i)))
	}
	// scikit-learn's KL fit ends at a loss of 1,477,448, and its topics, at unit length, score 0.534.
	result, agreement := icadtest.Result[fitResult](t, job), mutualInformation(labels, topics)
	if t.Log(agreement); result.Loss != "kl" || result.LossValue > 1_477_448 || agreement < 0.534 {
		t.Errorf("%+v, with mutual information %.3f", result, agreement)
	}
}

func TestSignaturesRefitToTheSameExposures(t *testing.T) {
	file := realdata.Read(t, "nmf/breast21_SBS96.mat")
	s := icadtest.Start(t)
	data := s.Upload(file, "")
	for k := 2; k <= 6; k++ {
		job := s.Run("nmf", data.ID, params{"components": k})
		signatures := s.Get("/v1/jobs/" + job.ID + "/matrices/sources?format=csv")
		if leading := s.Components(job.ID)[0].LeadingSamples[0].Name; !strings.Contains(leading, "C>") || len(job.Warnings) > 0 {
			t.Errorf("the leading mutation type is %q, and the warnings %v", leading, job.Warnings)
		}
		refit := s.Run("nmf", data.ID, params{"dictionary_dataset_id": s.Upload(signatures, "").ID})
		t.Log(k, distance(s.Matrix(refit.ID, "mixing", ""), s.Matrix(job.ID, "mixing", "")))
		requireNear(t, "the refitted exposures", s.Matrix(refit.ID, "mixing", ""), s.Matrix(job.ID, "mixing", ""), 1e-3)
	}
}
