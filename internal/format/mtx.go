package format

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/array"
	"github.com/icad-project/icad/internal/format/decimal"
	"github.com/icad-project/icad/internal/format/delimited"
)

// A Matrix Market file has a banner, comments, a line of sizes, and one entry on each
// line: "row column value" counted from 1 (coordinate), or values by columns (array).
const mtxBanner = "%%matrixmarket"

var mtxFormat = &Format{
	Name:       "mtx",
	MediaTypes: []string{"text/x-matrix-market"},
	Extensions: []string{".mtx", ".mm"},
	Recognize:  func(head []byte) bool { return bytes.Contains(bytes.ToLower(withoutBOM(head)), []byte(mtxBanner)) },
	Takes:      RowsOption,
	Companions: tenXCompanions,
	Read:       readMTX,
	Write:      writeMTX,
}

type mtxHeader struct {
	coordinate, pattern bool
	// mirror is 1 if the upper triangle repeats the lower, -1 if it negates it, and else 0.
	mirror              float64
	rows, cols, entries int
	lines               int
}

func readMTXHeader(r *bufio.Reader) (h mtxHeader, err error) {
	var banner, sizes []string
	for len(sizes) == 0 {
		line, err := r.ReadSlice('\n')
		if err != nil && len(line) == 0 || errors.Is(err, bufio.ErrBufferFull) {
			return h, damaged("the Matrix Market header", err)
		}
		if h.lines++; h.lines == 1 {
			banner = strings.Fields(strings.ToLower(string(line)))
		} else if line[0] != '%' {
			sizes = strings.Fields(string(line))
		}
	}
	if len(banner) != 5 || banner[0] != mtxBanner || banner[1] != "matrix" || banner[2] != "coordinate" && banner[2] != "array" {
		return h, fault.Invalidf("", "line 1 is not a Matrix Market banner such as %q", "%%MatrixMarket matrix coordinate real general")
	}
	h.coordinate, h.pattern = banner[2] == "coordinate", banner[3] == "pattern"
	mirror, known := map[string]float64{"general": 0, "symmetric": 1, "hermitian": 1, "skew-symmetric": -1}[banner[4]]
	if h.mirror = mirror; !known || !slices.Contains([]string{"real", "double", "integer", "unsigned-integer", "pattern"}, banner[3]) || h.pattern && !h.coordinate {
		return h, fault.Invalidf("", "line 1 says that the matrix is %.20s and %.20s; icad reads real, integer and pattern matrices that are general or symmetric", banner[3], banner[4])
	}
	return h, h.setSizes(sizes)
}

func (h *mtxHeader) setSizes(sizes []string) error {
	targets := []*int{&h.rows, &h.cols, &h.entries}
	if !h.coordinate {
		targets = targets[:2]
	}
	ok := len(sizes) == len(targets)
	for i := 0; ok && i < len(sizes); i++ {
		n, err := strconv.ParseUint(sizes[i], 10, 40)
		*targets[i], ok = int(n), err == nil
	}
	if !ok || max(h.rows, h.cols) > math.MaxInt32 || h.mirror != 0 && h.rows != h.cols {
		return fault.Invalidf("", "line %d must give the %d sizes of the matrix, which is square if it is symmetric, but has %.60q", h.lines, len(targets), strings.Join(sizes, " "))
	}
	switch {
	case h.coordinate:
	case h.mirror == 0:
		h.entries = h.rows * h.cols
	default:
		h.entries = h.rows * (h.rows + int(h.mirror)) / 2
	}
	return nil
}

// mtxPart is what one chunk of entries holds. Problem describes the line after its last good one.
type mtxPart struct {
	cells    []cell
	ends     []int32
	rounding [1]decimal.Rounding
	lines    int
	problem  string
}

func (h *mtxHeader) parse(p *mtxPart, text []byte) {
	// The cells are kept until all have been read, so each chunk gets new ones.
	*p = mtxPart{cells: make([]cell, 0, bytes.Count(text, []byte("\n"))), ends: decimal.CellEnds(p.ends, text, ' ')}
	for i, ends := 0, p.ends; i < len(text); p.lines++ {
		if len(ends) >= 3 && len(p.cells) >= decimal.Probes && h.parsePlain(p, text, i, [3]int32(ends)) {
			i, ends = int(ends[2])+1, ends[3:]
			continue
		}
		line, _, _ := bytes.Cut(text[i:], []byte("\n"))
		for i += len(line) + 1; len(ends) > 0 && int(ends[0]) < i; {
			ends = ends[1:]
		}
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '%' {
			if p.problem = h.parseEntry(p, line); p.problem != "" {
				return
			}
		}
	}
}

// parsePlain is a quick way through the usual line: three numbers with one space between them.
func (h *mtxHeader) parsePlain(p *mtxPart, text []byte, start int, ends [3]int32) bool {
	if !h.coordinate || h.pattern || text[ends[0]] != ' ' || text[ends[1]] != ' ' || text[ends[2]] != '\n' {
		return false
	}
	row, col := decimal.ParseIndex(text, start, int(ends[0])), decimal.ParseIndex(text, int(ends[0])+1, int(ends[1]))
	var value [1]float64
	if row < 1 || row > h.rows || col < 1 || col > h.cols || decimal.ParseCells(value[:], p.rounding[:], text, int(ends[1])+1, ends[2:], ' ', '.') == 0 {
		return false
	}
	p.cells = append(p.cells, cell{int32(row - 1), int32(col - 1), value[0]})
	return true
}

func (h *mtxHeader) parseEntry(p *mtxPart, line []byte) (problem string) {
	var place [2]int
	i := 0
	for axis := 0; axis < 2 && h.coordinate; axis++ {
		for ; i < len(line) && line[i]-'0' < 10 && place[axis] <= math.MaxInt32; i++ {
			place[axis] = 10*place[axis] + int(line[i]-'0')
		}
		if place[axis] < 1 || place[0] > h.rows || place[1] > h.cols || i < len(line) && line[i] > ' ' {
			return fmt.Sprintf("%.60q does not begin with a row from 1 to %d and a column from 1 to %d", line, h.rows, h.cols)
		}
		for i < len(line) && line[i] <= ' ' {
			i++
		}
	}
	n, end := decimal.Parse(line, i, '.')
	switch {
	case h.pattern && i == len(line):
		n.Value = 1
	case !h.pattern && end > i && end == len(line):
		if p.rounding[0].Add(n); len(p.cells) < decimal.Probes {
			p.rounding[0].Probe(n)
		}
	case bytes.EqualFold(line[i:], []byte("nan")) || string(line[i:]) == "NA":
		n.Value = math.NaN()
	default:
		return fmt.Sprintf("%.60q is not an entry with one finite value, of the kind that line 1 declares", line)
	}
	p.cells = append(p.cells, cell{int32(place[0] - 1), int32(place[1] - 1), n.Value})
	return ""
}

func readMTX(ctx context.Context, main File, others []File, opts Options) (*dataset.Table, error) {
	r := bufio.NewReaderSize(delimited.Decode(main.SectionReader), 64<<10)
	h, err := readMTXHeader(r)
	if err != nil {
		return nil, err
	}
	values, rounding, err := h.readEntries(ctx, r, opts)
	if err != nil {
		return nil, err
	}
	if err := checkChannelCount(h.cols); err != nil {
		return nil, err
	}
	var channel dataset.Channel
	if channel.Step, channel.RelativeStep = rounding.Steps(); h.coordinate {
		channel.Step = 0 // The cells that are not listed are exact.
	}
	table := &dataset.Table{Meta: dataset.Meta{LayoutAssumed: true, Channels: slices.Repeat([]dataset.Channel{channel}, h.cols)}, Values: values}
	return table, nameTenX(table, main, others)
}

func (h *mtxHeader) readEntries(ctx context.Context, r io.Reader, opts Options) (m engine.Matrix, rounding decimal.Rounding, err error) {
	var batches [][]cell
	dense, found, line := opts.newSpool(), 0, h.lines+1
	isDense := !h.coordinate && h.mirror == 0
	err = delimited.Pipeline(ctx, delimited.NewChunks(r), h.parse, func(p *mtxPart) error {
		if line += p.lines; p.problem != "" {
			return fault.Invalidf("", "line %d: %s", line, p.problem)
		}
		found += len(p.cells)
		rounding.Merge(p.rounding[0])
		if !isDense {
			batches = append(batches, p.cells)
			return nil
		}
		values := make([]float64, len(p.cells))
		for i, c := range p.cells {
			values[i] = c.value
		}
		_, err := dense.Write(dataset.AsBytes(values))
		return err
	})
	switch {
	case err != nil:
	case found != h.entries:
		err = fault.Invalidf("", "line %d promises %d entries but the file holds %d; it is cut short or damaged, so copy or export it again", h.lines, h.entries, found)
	case isDense:
		m, err = array.New(dense.Section(), array.Layout{Type: array.Float64, Rows: h.rows, Cols: h.cols, ColumnMajor: true})
	default:
		if err = checkSparseShape(h.rows, h.cols, found); err == nil {
			m = compress(h.rows, h.cols, h.addMirror(batches))
		}
	}
	return m, rounding, err
}

// addMirror completes a matrix of which one triangle was given.
func (h *mtxHeader) addMirror(batches [][]cell) [][]cell {
	if h.mirror == 0 {
		return batches
	}
	var mirrored []cell
	below := int32(1-h.mirror) / 2 // A skew-symmetric array leaves out its diagonal.
	row, col := below, int32(0)
	for _, batch := range batches {
		for i := range batch {
			c := &batch[i]
			if !h.coordinate {
				c.row, c.col = row, col
				if row++; int(row) == h.rows {
					row, col = col+1+below, col+1
				}
			}
			if c.row != c.col {
				mirrored = append(mirrored, cell{c.col, c.row, h.mirror * c.value})
			}
		}
	}
	return append(batches, mirrored)
}
