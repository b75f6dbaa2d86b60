package format

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zip"

	"github.com/icad-project/icad/internal/dataset"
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

func readNPZ(ctx context.Context, main File, _ []File, opts Options) (*dataset.Table, error) {
	a, err := openNPZ(main, opts)
	if err != nil {
		return nil, err
	}
	if opts.Variable == "" && a.has("format") && a.has("shape") && a.has("data") {
		values, err := a.readSparse(ctx)
		return &dataset.Table{Meta: dataset.Meta{LayoutAssumed: true}, Values: values}, err
	}
	name, err := a.choose(opts.Variable)
	if err != nil {
		return nil, err
	}
	values, err := a.matrix(ctx, name)
	if err != nil {
		return nil, err
	}
	var blank dataset.Channel
	blank.Step, blank.RelativeStep = values.Rounding()
	return describeMatrix(values, name, blank, a.siblings(ctx, name), opts)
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

func (a *npzArchive) siblings(ctx context.Context, matrix string) (siblings []sibling) {
	for _, name := range a.names {
		h := a.members[name].npyHeader
		scalar := func() (float64, bool, error) {
			if h.count() != 1 || npyTypes[h.code()] == 0 {
				return 0, false, nil
			}
			values, err := a.numbers(ctx, name)
			if err != nil {
				return 0, false, err
			}
			return values[0], true, nil
		}
		if name != matrix {
			siblings = append(siblings, sibling{name, h.count(), scalar, func() ([]string, error) { return a.texts(ctx, name) }})
		}
	}
	return siblings
}
