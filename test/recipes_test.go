//go:build unix

package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// These follow each language's recipes, and check what they left in their variables:
// the program's own result must be icad's, and the blinks must be gone.
const (
	checkPython = `
def agrees(job, ica, raw):
    def download(name):
        return np.load(io.BytesIO(call("GET", f"/jobs/{job['id']}/matrices/{name}format=npy").content)).T
    want, sources = download("cleaned?exclude=suggested&"), download("sources?")
    good = ~np.isnan(want[0])
    assert ica.exclude, "nothing was suggested"
    np.testing.assert_allclose(ica.apply(raw.copy()).get_data()[:, good], want[:, good], atol=1e-4)
    np.testing.assert_allclose(ica.get_sources(raw).get_data()[: len(sources), good], sources[:, good], atol=1e-4)

agrees(job, ica, raw)
agrees(job, mne.preprocessing.read_ica("icad-ica.fif"), raw)
for result in cleaned, without_artifacts:
    assert abs(np.corrcoef(result.get_data("Fp1"), raw.get_data("EOG"))[0, 1]) < 0.3
assert np.corrcoef(raw.get_data(["Fp1", "EOG"]))[0, 1] > 0.8
raw.info["bads"] = ["T7"]
raw.annotations.append(3, 2, "BAD_move")
reduced = fit(raw, highpass_hz=1, components=4)
agrees(reduced, as_mne_ica(reduced, raw), raw)
`
	checkR = `
stopifnot(length(artifacts) > 0, max(abs(cleaned - job_matrix(job, "cleaned?exclude=suggested"))) < 1e-4)
stopifnot(abs(cor(cleaned[, "Fp1"], x[, "EOG"])) < 0.3)
`
	checkOctave = `
assert(system(sprintf('%s -o want.mat "%s/jobs/%s/matrices/cleaned?exclude=suggested&format=mat"', curl, api, job.id)) == 0);
want = load('want.mat');
assert(isequal(model.channel_names, want.channel_names));
assert(numel(artifacts) > 0 && isequal({EEG.chanlocs.labels}', want.channel_names) && EEG.srate == 128);
activations = EEG.icaweights * EEG.icasphere * double(EEG.data(EEG.icachansind, :));
kept = setdiff(1:size(activations, 1), artifacts);
difference = EEG.icawinv(:, kept) * activations(kept, :) - want.cleaned';
assert(max(std(difference, 0, 2)) < 1e-3);
`
)

func TestRecipes(t *testing.T) {
	need(t, "bash", "curl", "jq")
	page, err := os.ReadFile(root + "/docs/recipes.md")
	must(t, err)
	dir, address, path := t.TempDir(), freeAddress(t), filepath.Dir(binary(t))
	must(t, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(root+"/examples")))
	command := func(argv ...string) *exec.Cmd {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = dir, environment("PATH="+path+":"+os.Getenv("PATH"))
		return cmd
	}
	start(t, command(binary(t), "serve", "--listen", address, "--data-dir", "data"), logFile(t)).awaitReady(t, address)

	run := func(t *testing.T, language, check string, argv ...string) {
		script := ""
		for _, block := range regexp.MustCompile("(?ms)^```"+language+" test\n(.*?)^```").FindAllSubmatch(page, -1) {
			script += strings.ReplaceAll(string(block[1]), "127.0.0.1:8080", address)
		}
		name := "recipe." + language
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(script+check), 0o600))
		if out, err := command(append(argv, name)...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	run(t, "sh", "", "bash", "-euo", "pipefail") // It makes the files that the others open.
	t.Run("Python", func(t *testing.T) {
		python := os.Getenv("ICAD_TEST_PYTHON")
		if python == "" {
			t.Skip("needs MNE: set ICAD_TEST_PYTHON to a Python that has it")
		}
		run(t, "python", checkPython, python)
	})
	t.Run("R", func(t *testing.T) {
		need(t, "Rscript")
		if exec.Command("Rscript", "-e", "library(curl); library(jsonlite)").Run() != nil {
			t.Skip("needs the R packages curl and jsonlite")
		}
		run(t, "r", checkR, "Rscript")
	})
	t.Run("Octave", func(t *testing.T) {
		need(t, "octave-cli")
		run(t, "matlab", checkOctave, "octave-cli", "--norc", "--no-history")
	})
}
