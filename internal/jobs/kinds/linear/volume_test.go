package linear_test

import (
	"encoding/binary"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine/simulate"
	"github.com/icad-project/icad/internal/icadtest"
)

const side, voxels, volumes = 16, side * side * side, 60

func distance(voxel int, centre [3]float64) float64 {
	return math.Hypot(math.Hypot(float64(voxel%side)-centre[0], float64(voxel/side%side)-centre[1]), float64(voxel/side/side)-centre[2])
}

func inHead(voxel int) bool { return distance(voxel, [3]float64{7.5, 7.5, 7.5}) < 8.5 }

// plantedMaps returns five blobs inside the head.
func plantedMaps() *mat.Dense {
	centres := [][3]float64{{4, 5, 5}, {11, 5, 6}, {5, 11, 6}, {10, 11, 10}, {6, 6, 12}}
	return mapped(mat.NewDense(voxels, 5, nil), func(v, c int, _ float64) float64 {
		if !inHead(v) {
			return 0
		}
		return math.Exp(-math.Pow(distance(v, centres[c]), 2) / 5)
	})
}

// scan returns a series with smooth noise, a textured baseline and a dim background, and its time courses.
func scan(seed uint64, maps *mat.Dense) (series, courses *mat.Dense) {
	r := simulate.Rand(seed)
	courses = simulate.Sources(r, volumes, simulate.Repeat(simulate.Laplace, 5)...)
	noise := simulate.Smooth(simulate.Noise(r, voxels, volumes), [3]int{side, side, side}, 1)
	return mapped(simulate.Mix(maps, courses), func(v, t int, signal float64) float64 {
		if !inHead(v) {
			return 20 + 5*math.Abs(noise.At(v, t))
		}
		return 1000 + 200*math.Sin(float64(v)) + 30*signal + 4*noise.At(v, t)
	}), courses
}

func nifti(t *testing.T, s *icadtest.Server, x *mat.Dense, options string) string {
	t.Helper()
	header := make([]byte, 352)
	for offset, field := range map[int]any{
		0: int32(348), 40: []int16{4, side, side, side, int16(x.RawMatrix().Cols), 1, 1, 1}, 70: []int16{64, 64}, // Doubles,
		76: []float32{1, 2, 2, 2, 2, 0, 0, 0, 352}, 123: byte(2 | 8), 344: []byte("n+1\x00"), // 2 mm and 2 s apart.
	} {
		if _, err := binary.Encode(header[offset:], binary.LittleEndian, field); err != nil {
			t.Fatal(err)
		}
	}
	return s.Upload(append(header, dataset.AsBytes(mat.DenseCopyOf(x.T()).RawMatrix().Data)...), options).ID
}

func TestPlantedMapsAreRecovered(t *testing.T) {
	s, maps := start(t), plantedMaps()
	series, courses := scan(50, maps)
	id := nifti(t, s, series, "")
	x, job := s.Data(id), s.Run("ica", id, nil)
	if k := result(t, job).Components; k < 5 || k > 7 {
		t.Fatalf("kept %d components (%s), want about 5", k, result(t, job).ComponentsReason)
	}
	sources, cleaned := s.Matrix(job.ID, "sources", ""), s.Matrix(job.ID, "cleaned", "exclude=0")
	wantRecovered(t, sources, maps, 0.9)
	wantRecovered(t, s.Matrix(job.ID, "mixing", ""), courses, 0.95)
	wantClose(t, "prepared maps", s.Matrix(job.ID, "sources", "prepared=true"), sources, 1e-9)
	for v := range voxels {
		before, after := x.RowView(v), cleaned.RowView(v)
		if outside := !inHead(v); outside != (sources.At(v, 0) == 0) || outside != mat.Equal(before, after) || math.Abs(mat.Sum(before)-mat.Sum(after)) > 1e-6 {
			t.Fatalf("voxel %d (in the head: %v) has source %g, and its mean went from %g to %g", v, inHead(v), sources.At(v, 0), mat.Sum(before)/volumes, mat.Sum(after)/volumes)
		}
	}
	if saved := s.Upload(s.Get("/v1/jobs/"+job.ID+"/matrices/sources?format=nii"), ""); saved.Samples != voxels || saved.Channels != result(t, job).Components {
		t.Errorf("the maps were saved as %+v", saved)
	}

	half := nifti(t, s, column(voxels, func(v int) float64 { return float64(1 - v/(voxels/2)) }), "")
	if n := result(t, s.Run("ica", id, params{"mask_dataset_id": half, "components": 3})).FittedSamples; n != voxels/2 {
		t.Errorf("fitted %d voxels under a mask of %d", n, voxels/2)
	}
	for _, p := range []params{{"decimate": 2}, {"algorithm": "sobi"}, {"temporal_whitening": 1}} {
		wantText(t, s.SubmitRefused("ica", id, p).Detail, "across voxels")
	}
	wantText(t, s.SubmitRefused("ica", id, params{"mask_dataset_id": id}).Detail, "one volume")

	temporal := s.Run("ica", nifti(t, s, series, "rows=channels"), params{"components": 5})
	if result(t, temporal).FittedChannels != result(t, job).FittedSamples {
		t.Errorf("temporal ICA fitted %d voxels, and spatial ICA %d", result(t, temporal).FittedChannels, result(t, job).FittedSamples)
	}
	wantRecovered(t, s.Matrix(temporal.ID, "sources", ""), courses, 0.7)
	s.Get("/v1/jobs/" + temporal.ID + "/matrices/mixing?format=nii")
}

func TestFiltersRunAlongTimeInASeries(t *testing.T) {
	s, maps := start(t), plantedMaps()
	series, _ := scan(51, maps)
	drifting := mapped(series, func(v, t int, value float64) float64 { return value + float64(t*(v%7))/10 })
	id := nifti(t, s, drifting, "")
	share := func(p params) float64 {
		r := result(t, s.Run("whiten", id, p))
		return r.Eigenvalues[0] / r.Eigenvalues[4]
	}
	job := s.Run("ica", id, params{"highpass_hz": 0.02, "components": 5})
	wantRecovered(t, s.Matrix(job.ID, "sources", "prepared=true"), maps, 0.9)
	wantRecovered(t, s.Matrix(job.ID, "sources", ""), maps, 0.85)
	if plain, filtered := share(nil), share(params{"highpass_hz": 0.02}); filtered > 0.8*plain {
		t.Errorf("the first eigenvalue is %.1f times the fifth with the filter, and %.1f times without", filtered, plain)
	}
}

func TestAGroupOfFiveAndDualRegression(t *testing.T) {
	s, maps := start(t), plantedMaps()
	var ids []string
	var courses []*mat.Dense
	for subject := range 5 {
		series, own := scan(uint64(60+subject), maps)
		ids, courses = append(ids, nifti(t, s, times(series, float64(1+subject)), "")), append(courses, own)
	}
	for _, p := range []params{{}, {"subject_components": 10}, {"subject_components": 8, "components": 5}} {
		job := s.RunGroup("ica", ids, p)
		if k := result(t, job).Components; k < 5 || k > 8 {
			t.Fatalf("%v: kept %d components (%s), want about 5", p, k, result(t, job).ComponentsReason)
		}
		wantRecovered(t, s.Matrix(job.ID, "sources", ""), maps, 0.95)
		wantRecovered(t, s.Matrix(job.ID, "mixing", "dataset_id="+ids[3]), courses[3], 0.95)
	}
	group := s.RunGroup("ica", ids, params{"components": 5})
	last := s.Matrix(group.ID, "cleaned", "exclude=0").Slice(0, voxels, 4*volumes, 5*volumes)
	wantClose(t, "one subject, cleaned", s.Matrix(group.ID, "cleaned", "exclude=0&dataset_id="+ids[4]), last, 1e-12)

	// A newcomer's first map lies one voxel to the side.
	moved := mapped(maps, func(v, c int, value float64) float64 {
		if c == 0 && inHead(v) {
			return maps.At(v-1, 0)
		}
		return value
	})
	series, own := scan(70, moved)
	job := s.Run("apply", nifti(t, s, series, ""), params{"model_job_id": group.ID})
	wantRecovered(t, s.Matrix(job.ID, "mixing", ""), own, 0.95)
	wantRecovered(t, s.Matrix(job.ID, "sources", ""), moved, 0.95)
	wantText(t, s.SubmitRefused("apply", s.UploadMatrix(base().X, "").ID, params{"model_job_id": group.ID}).Detail, "NIfTI")
}
