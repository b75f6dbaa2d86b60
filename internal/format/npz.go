package format

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zip"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/array"
)

// An NPZ file is a zip archive of NPY files.
var npzFormat = &Format{
	Name:        "npz",
	MediaTypes:  []string{"application/x-npz"},
	Extensions:  []string{".npz"},
	Recognize:   func(head []byte) bool { return strings.HasSuffix(firstZipMember(head), ".npy") },
	Takes:       RowsOption | VariableOption,
	Read:        readNPZ,
	Write:       writeNPZ,
	WriteBundle: writeNPZBundle,
}

const zipMagic = "PK\x03\x04"

func firstZipMember(head []byte) string {
	const nameAt = 30
	if len(head) < nameAt || !bytes.HasPrefix(head, []byte(zipMagic)) {
		return ""
	}
	return string(head[nameAt:min(len(head), nameAt+int(binary.LittleEndian.Uint16(head[26:])))])
}

// npzArchive is an open NPZ file. Names lists its arrays in order.
type npzArchive struct {
	file    File
	opts    Options
	names   []string
	members map[string]npzMember
}

type npzMember struct {
	*zip.File
	npyHeader
}

func openNPZ(f File, opts Options) (*npzArchive, error) {
	const mostArrays = 10_000
	directory, err := zip.NewReader(f, f.Size())
	if err != nil {
		return nil, damaged("the NPZ archive", err)
	}
	if len(directory.File) > mostArrays {
		return nil, fault.Invalidf("", "the NPZ archive has %d arrays, and the limit is %d; save the one matrix by itself", len(directory.File), mostArrays)
	}
	a := &npzArchive{file: f, opts: opts, members: map[string]npzMember{}}
	for _, member := range directory.File {
		name, isArray := strings.CutSuffix(member.Name, ".npy")
		if !isArray {
			continue
		}
		r, err := member.Open()
		if err != nil {
			return nil, damaged("the NPZ archive", err)
		}
		header, err := readNPYHeader(r)
		if _ = r.Close(); err != nil {
			return nil, err
		}
		a.names, a.members[name] = append(a.names, name), npzMember{member, header}
	}
	return a, nil
}

// contents returns a member's bytes, checked against its CRC. One that is not compressed is read where it lies.
func (a *npzArchive) contents(ctx context.Context, name string) (*io.SectionReader, error) {
	member, what := a.members[name], "the array "+strconv.Quote(name)
	if member.File == nil {
		return nil, fault.Invalidf("", "the NPZ archive lacks %s", what)
	}
	r, err := member.Open()
	if err != nil {
		return nil, damaged(what, err)
	}
	defer r.Close()
	if member.Method != zip.Store {
		return a.opts.unpack(ctx, r, what)
	}
	size, err := io.Copy(io.Discard, io.LimitReader(r, a.file.Size()))
	if err != nil {
		return nil, damaged(what, err)
	}
	start, err := member.DataOffset()
	return io.NewSectionReader(a.file, start, size), err
}

func (a *npzArchive) matrix(ctx context.Context, name string) (*array.Matrix, error) {
	contents, err := a.contents(ctx, name)
	if err != nil {
		return nil, err
	}
	return openNPY(contents)
}

func (a *npzArchive) numbers(ctx context.Context, name string) ([]float64, error) {
	m, err := a.matrix(ctx, name)
	if err != nil {
		return nil, err
	}
	rows, cols := m.Dims()
	values := make([]float64, rows*cols)
	return values, m.ReadRows(values, 0)
}

// texts reads an array of fixed-width strings: bytes (S) or UTF-32 (U). For any other array it gives nil.
func (a *npzArchive) texts(ctx context.Context, name string) ([]string, error) {
	h := a.members[name].npyHeader
	code := h.code()
	width, _ := strconv.ParseUint(strings.TrimLeft(code, "SU"), 10, 16)
	if width == 0 || len(h.shape) > 1 || h.count() > MaxChannels || a.members[name].UncompressedSize64 > 256<<20 {
		return nil, nil
	}
	contents, err := a.contents(ctx, name)
	if err != nil {
		return nil, err
	}
	raw := make([]byte, width)
	if code[0] == 'U' {
		raw = make([]byte, 4*width)
	}
	var texts []string
	for i := range h.count() {
		if n, err := contents.ReadAt(raw, h.size+int64(i*len(raw))); n < len(raw) {
			return nil, damaged("the array "+strconv.Quote(name), err)
		}
		text := string(raw)
		if code[0] == 'U' {
			for char := range slices.Chunk(raw, 4) {
				if h.descr[0] == '>' {
					slices.Reverse(char)
				}
			}
			text = string(dataset.FromBytes[rune](raw))
		}
		texts = append(texts, strings.ToValidUTF8(strings.TrimRight(text, "\x00"), "\uFFFD"))
	}
	return texts, nil
}

// count returns the number of values in the array, up to a bound beyond any real one.
func (h npyHeader) count() int {
	count := 1.0
	for _, n := range h.shape {
		count = min(count*float64(n), 1<<50)
	}
	return int(count)
}

func readNPZ(ctx context.Context, main File, _ []File, opts Options) (*dataset.Table, error) {
	a, err := openNPZ(main, opts)
	if err != nil {
		return nil, err
	}
	table := &dataset.Table{Meta: dataset.Meta{LayoutAssumed: true}}
	if opts.Variable == "" && a.has("format") && a.has("shape") && a.has("data") {
		table.Values, err = a.readSparse(ctx)
		return table, err
	}
	name, err := a.choose(opts.Variable)
	if err != nil {
		return nil, err
	}
	if table.Values, err = a.matrix(ctx, name); err != nil {
		return nil, err
	}
	return table, a.describe(ctx, table, name)
}

func (a *npzArchive) has(name string) bool { return a.members[name].File != nil }

// choose picks the array to read: the one named, or the only matrix.
func (a *npzArchive) choose(variable string) (string, error) {
	if variable != "" {
		if !a.has(variable) {
			return "", fault.Invalidf("variable", "the archive has no array %q; it has %s", variable, listSome(a.names))
		}
		return variable, nil
	}
	candidates := slices.DeleteFunc(slices.Clone(a.names), func(name string) bool {
		h := a.members[name].npyHeader
		return len(h.shape) < 2 || slices.Max(h.shape) == h.count() || npyTypes[h.code()] == 0
	})
	if len(candidates) == 0 {
		candidates = slices.DeleteFunc(slices.Clone(a.names), func(name string) bool {
			return a.members[name].count() < 2 && len(a.names) > 1 || strings.ContainsAny(a.members[name].code(), "SUO")
		})
	}
	if len(candidates) != 1 {
		return "", fault.Invalidf("variable", "the archive has no single matrix; set variable to one of its arrays: %s", listSome(a.names))
	}
	return candidates[0], nil
}

// describe adds what the arrays beside a matrix say about it.
func (a *npzArchive) describe(ctx context.Context, table *dataset.Table, name string) error {
	first := func(names ...string) string {
		if i := slices.IndexFunc(names, a.has); i >= 0 {
			return names[i]
		}
		return ""
	}
	if sibling := first("sample_rate", "sampling_rate", "sfreq", "srate", "fs"); sibling != "" && a.members[sibling].count() == 1 {
		rate, err := a.numbers(ctx, sibling)
		if err != nil {
			return err
		}
		if rate[0] > 0 && !math.IsInf(rate[0], 0) {
			table.SampleRate = rate[0]
		}
	}
	channels, err := a.texts(ctx, first(name+"_columns", "channel_names", "ch_names", "channels", "columns"))
	if err != nil {
		return err
	}
	rowNames, err := a.texts(ctx, first(name+"_rows", "row_names"))
	if err != nil {
		return err
	}
	rows, cols := table.Values.Dims()
	if len(channels) == rows && rowNames == nil && (rows != cols || a.opts.Rows == "channels") {
		// The names say that each row is a channel.
		if channels, rowNames = nil, channels; a.opts.Rows == "" {
			table.RowNames, table.LayoutAssumed = rowNames, false
			return transposeTable(table)
		}
	}
	if len(rowNames) == rows {
		table.RowNames = rowNames
	}
	if len(channels) == cols {
		table.Channels, table.LayoutAssumed = blankChannels(table.Values), false
		for j, channel := range channels {
			table.Channels[j].Name = channel
		}
	}
	return nil
}

// readSparse reads what scipy.sparse.save_npz writes.
func (a *npzArchive) readSparse(ctx context.Context) (engine.Matrix, error) {
	kind, err := a.texts(ctx, "format")
	if err != nil {
		return nil, err
	}
	layout := strings.Join(kind, "")
	names := map[string][]string{"csr": {"indptr", "indices"}, "csc": {"indptr", "indices"}, "coo": {"row", "col"}}[layout]
	if names == nil {
		return nil, fault.Invalidf("", "the sparse matrix is in SciPy's %.10q layout; convert it with tocsr()", layout)
	}
	var arrays [4][]float64
	for i, name := range append(names, "data", "shape") {
		if arrays[i], err = a.numbers(ctx, name); err != nil {
			return nil, err
		}
	}
	major, minor, values, shape := arrays[0], arrays[1], arrays[2], append(arrays[3], 0)
	rows, cols := int(shape[0]), int(shape[1])
	if err := checkSparseShape(rows, cols, len(values)); err != nil {
		return nil, err
	}
	if layout != "coo" {
		major = expandStarts(major, len(values))
	}
	if layout == "csc" {
		major, minor = minor, major
	}
	if len(major) != len(values) || len(minor) != len(values) {
		return nil, fault.Invalidf("", "the sparse matrix's indices do not match its %d values; save it again", len(values))
	}
	cells := make([]cell, len(values))
	for p, v := range values {
		if inside := major[p] >= 0 && major[p] < float64(rows) && minor[p] >= 0 && minor[p] < float64(cols); !inside {
			return nil, fault.Invalidf("", "the sparse matrix has an entry at (%v, %v), outside its shape of %d × %d", major[p], minor[p], rows, cols)
		}
		cells[p] = cell{int32(major[p]), int32(minor[p]), v}
	}
	return compress(rows, cols, [][]cell{cells}), nil
}

// expandStarts turns the starts of runs into the run that each of n values is in. It gives nil if they do not fit.
func expandStarts(starts []float64, n int) []float64 {
	if !slices.IsSorted(starts) || starts[0] != 0 || starts[len(starts)-1] != float64(n) {
		return nil
	}
	runs := make([]float64, 0, n)
	for run, end := range starts[1:] {
		for len(runs) < int(end) {
			runs = append(runs, float64(run))
		}
	}
	return runs
}
