package labtest

import (
	"encoding/binary"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/icadtest"
)

func TestCleanedRecordingsKeepTheirTimingThroughTheDaemon(t *testing.T) {
	s := icadtest.Start(t)
	for name, share := range precision {
		t.Run(name, func(t *testing.T) {
			s, folder, files := s.For(t), t.TempDir(), write(t, name, eventful())
			input := read(t, files...)
			save(t, folder, "cleaned", files...)
			paths, err := format.RecordingFiles(t.Context(), filepath.Join(folder, "cleaned."+name))
			check(t, err)
			job := s.Run("ica", s.UploadFiles("", paths...).ID, icadtest.Params{"components": 2, "highpass_hz": 1})

			got := read(t, unpack(t, name, s.Get("/v1/jobs/"+job.ID+"/matrices/cleaned?exclude=0&format="+name))...)
			sameValues(t, values(t, got), s.Matrix(job.ID, "cleaned", "exclude=0"), relative(share))
			sameTiming(t, got, input, 1e-9)
			equal(t, "start and names", []any{got.Start, got.ChannelNames()}, []any{input.Start, input.ChannelNames()})
			equal(t, "triggers", column(t, got, 3), column(t, input, 3))
		})
	}
}

func TestTheDaemonRefusesFilesThatAreCutShort(t *testing.T) {
	s := icadtest.Start(t)
	whole := map[string][]byte{"nii": []byte(singleNIfTI(binary.LittleEndian, 3, 2, 1, 2))}
	for _, name := range []string{"edf", "bdf", "set", "mat"} {
		whole[name] = contents(t, write(t, name, eventful())[0])
	}
	for name, content := range whole {
		problem := s.UploadRefused(content[:len(content)-10], "")
		if problem.Status != http.StatusUnprocessableEntity || !strings.Contains(problem.Detail, "cut short") {
			t.Errorf("%s: %d %s", name, problem.Status, problem.Detail)
		}
	}
}
