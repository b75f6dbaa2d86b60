package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/icad-project/icad/internal/client"
	"github.com/icad-project/icad/internal/format"
	"github.com/icad-project/icad/internal/jobs/kind"
	"github.com/icad-project/icad/internal/jobs/param"
)

type saveFlags struct {
	Exclude      string   `short:"x" placeholder:"LIST" help:"Also save the recording without these components: numbers such as 0,3, or suggested."`
	Save         []string `placeholder:"NAME" help:"Matrices to save, or none. The default is all but cleaned and reconstruction, which are as large as the input, and the sources of a sweep."`
	OutputFormat string   `placeholder:"FORMAT" help:"Format of the matrices that are as long as the recording: csv, tsv, json, npy, npz, mat, mtx, wav, edf, bdf, set, vhdr or nii. The default follows the input."`
	Report       bool     `default:"true" negatable:"" help:"Save report.html."`
}

// check refuses what would otherwise fail only after the fit, and spells the format as an extension.
func (f *saveFlags) check() error {
	if f.OutputFormat != "" {
		chosen, ok := format.Lookup(f.OutputFormat)
		if !ok || chosen.Write == nil {
			return fmt.Errorf("--output-format is %q, which icad does not write; --help lists those that it does", f.OutputFormat)
		}
		f.OutputFormat = cmp.Or(likeInput[chosen.Name].recording, chosen.Name)
	}
	if f.Exclude == "" {
		return nil
	}
	for item := range strings.SplitSeq(f.Exclude, ",") {
		if _, ok := param.SplitIntegers(item); !ok && item != "suggested" {
			return fmt.Errorf("--exclude is %q, but it must be component numbers such as 0,3, or suggested", f.Exclude)
		}
	}
	return nil
}

// download is one file to save.
type download struct {
	// name is the file's path in the results folder, without the extension that its format gives.
	name  string
	path  string
	query url.Values
	// formats lists the formats to ask for, best first. It is empty when name is complete.
	formats []string
}

// save writes a finished job's files to dir and returns their names. One that fails does not stop the rest.
func (b *batch) save(ctx context.Context, t task, o *outcome, dir string) ([]string, error) {
	downloads := b.listDownloads(t, o)
	saved, failures := make([]string, len(downloads)), make([]error, len(downloads))
	var group errgroup.Group
	group.SetLimit(4)
	for i, d := range downloads {
		group.Go(func() error {
			saved[i], failures[i] = b.fetch(ctx, d, dir)
			return failures[i]
		})
	}
	if group.Wait() != nil {
		return nil, errors.Join(slices.CompactFunc(failures, sameMessage)...)
	}
	return saved, b.checkAskedFor(o.job)
}

func sameMessage(a, b error) bool { return a != nil && b != nil && a.Error() == b.Error() }

// checkAskedFor reports a matrix that the flags name and the job does not have.
func (b *batch) checkAskedFor(job *client.Job) error {
	asked := slices.DeleteFunc(slices.Clone(b.Save), func(name string) bool { return name == "none" })
	if b.Exclude != "" {
		asked = append(asked, "cleaned")
	}
	for _, name := range asked {
		if !slices.ContainsFunc(job.Matrices, func(m kind.MatrixInfo) bool { return m.Name == name }) {
			return fmt.Errorf("the job has no matrix %q to save; job.json lists those that it has", name)
		}
	}
	return nil
}

func (b *batch) listDownloads(t task, o *outcome) []download {
	root := "/v1/jobs/" + o.job.ID
	var downloads []download
	for _, m := range o.job.Matrices {
		if b.wants(m) {
			downloads = append(downloads, b.matrixDownloads(t, o, m)...)
		}
	}
	if slices.ContainsFunc(o.job.Matrices, func(m kind.MatrixInfo) bool { return m.InModel && m.Order == 0 }) {
		downloads = append(downloads, download{name: "model", path: root + "/model", formats: []string{"npz"}})
	}
	if len(o.components) > 0 {
		downloads = append(downloads, download{name: "components.json", path: root + "/components"})
	}
	downloads = append(downloads, download{name: "job.json", path: root})
	if b.Report {
		downloads = append(downloads, download{name: "report.html", path: root + "/report"})
	}
	return downloads
}

func (b *batch) wants(m kind.MatrixInfo) bool {
	switch {
	case m.Name == "cleaned" && b.Exclude != "":
		return true
	case len(b.Save) > 0:
		return slices.Contains(b.Save, m.Name)
	default:
		return !isRecording(m.Name) && (m.Order == 0 || !isSignal(m.Name))
	}
}

// isRecording reports whether a matrix has the input's own samples and channels.
func isRecording(name string) bool {
	return name == "cleaned" || strings.HasPrefix(name, "reconstruction")
}

// isSignal reports whether a matrix has a row for each sample.
func isSignal(name string) bool {
	return isRecording(name) || name == "whitened" || strings.HasPrefix(name, "sources")
}

// matrixDownloads lists the files for one matrix: a group has one of each signal for each member.
func (b *batch) matrixDownloads(t task, o *outcome, m kind.MatrixInfo) []download {
	d := download{name: m.Name, path: client.MatrixPath(o.job.ID, m.Name), query: url.Values{}}
	for key, value := range map[string]int{"order": m.Order, "rank": m.Rank} {
		if value != 0 {
			d.name += fmt.Sprintf("_%s%d", key, value)
			d.query.Set(key, strconv.Itoa(value))
		}
	}
	if m.Name == "cleaned" && b.Exclude != "" {
		d.query.Set("exclude", b.Exclude)
	}
	d.formats = b.formatsFor(m, o.datasets[0])
	// In spatial ICA the subjects share the maps, and each has its own time courses.
	spatial := o.datasets[0].Format == "nifti" && b.upload.Get("rows") != "channels"
	eachHasOne := isSignal(m.Name)
	if spatial {
		eachHasOne = isRecording(m.Name) || m.Name == "mixing"
	}
	if len(o.datasets) == 1 || !eachHasOne {
		return []download{d}
	}
	var downloads []download
	for i, dataset := range o.datasets {
		member := download{filepath.Join(t.recordings[i].name, d.name), d.path, maps.Clone(d.query), b.formatsFor(m, dataset)}
		member.query.Set("dataset_id", dataset.ID)
		downloads = append(downloads, member)
	}
	return downloads
}

// likeInput gives, for each format that icad reads, the formats for a cleaned recording
// and for sources. Formats that are missing here are tables, which become CSV.
var likeInput = map[string]struct{ recording, sources string }{
	"edf":         {"edf", "npy"},
	"bdf":         {"bdf", "npy"},
	"brainvision": {"vhdr", "npy"},
	"eeglab":      {"set", "npy"},
	"json":        {"json", "json"},
	"mat":         {"mat", "mat"},
	"nifti":       {"nii", "nii"},
	"npy":         {"npy", "npy"},
	"npz":         {"npz", "npz"},
	"tsv":         {"tsv", "tsv"},
	"wav":         {"wav", "wav"},
}

// formatsFor lists the formats to try. The last can hold any matrix.
func (b *batch) formatsFor(m kind.MatrixInfo, dataset *client.Dataset) []string {
	const mostCellsAsText = 1 << 20
	plain := "csv"
	if m.Shape[0]*m.Shape[1] > mostCellsAsText {
		plain = "npy"
	}
	input := dataset.Format
	if input == "csv" && strings.EqualFold(filepath.Ext(strings.TrimSuffix(dataset.Name, ".gz")), ".tsv") {
		input = "tsv"
	}
	like, ok := likeInput[input]
	switch {
	case input == "nifti" && strings.HasPrefix(m.Name, "mixing"):
		// Maps are the sources of spatial ICA, and the mixing matrix of temporal ICA.
		return []string{"nii", plain}
	case !isSignal(m.Name):
		return []string{plain}
	case b.OutputFormat != "":
		return []string{b.OutputFormat}
	case !ok:
		return []string{"csv"}
	case isRecording(m.Name):
		return []string{like.recording, plain}
	default:
		return []string{like.sources, plain}
	}
}

// fetch saves a download in the first format that can hold it.
func (b *batch) fetch(ctx context.Context, d download, dir string) (name string, err error) {
	if len(d.formats) == 0 {
		return d.name, b.fetchFile(ctx, d.path, nil, dir, d.name)
	}
	for _, extension := range d.formats {
		query := url.Values{"format": {extension}}
		maps.Copy(query, d.query)
		name = d.name + "." + extension
		err = b.fetchFile(ctx, d.path, query, dir, name)
		if problem, ok := errors.AsType[*client.Problem](err); !ok || problem.Status != http.StatusUnprocessableEntity {
			break
		}
	}
	return name, err
}

func (b *batch) fetchFile(ctx context.Context, path string, query url.Values, dir, name string) error {
	target := filepath.Join(dir, name)
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%q is no name for a result", name)
	}
	if b.isInput(target) {
		return fmt.Errorf("%s is an input, and a result would replace it; choose another --output", target)
	}
	body, err := b.api.Open(ctx, path, query)
	if err != nil {
		return fmt.Errorf("saving %s: %w", strings.TrimSuffix(name, filepath.Ext(name)), err)
	}
	defer body.Close()
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	if filepath.Ext(name) == ".vhdr" {
		return b.unpackBrainVision(body, target)
	}
	return writeWhole(target, 0o666, func(file *os.File) error {
		if _, err := io.Copy(file, body); err != nil {
			return fmt.Errorf("saving %s: %w", name, err)
		}
		return nil
	})
}
