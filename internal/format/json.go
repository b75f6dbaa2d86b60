package format

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/array"
	"github.com/icad-project/icad/internal/format/decimal"
	"github.com/icad-project/icad/internal/format/delimited"
)

var jsonFormat = &Format{
	Name:       "json",
	MediaTypes: []string{"application/json"},
	Extensions: []string{".json"},
	Recognize:  func(head []byte) bool { return jsonStart.Match(withoutBOM(head)) },
	Takes:      RowsOption,
	Read:       readJSON,
	Write: func(ctx context.Context, w io.Writer, _ string, table *dataset.Table) error {
		return writeJSON(ctx, w, table, "\n")
	},
	WriteBundle: writeJSONBundle,
}

// jsonStart tells JSON from a table whose first line is [Header] or [s]. It also
// takes in JSON after a comment or a code fence, so that the error names those.
var jsonStart = regexp.MustCompile("^\\s*((//|```).*\\s*)*(\\{|\\[\\s*($|[\\[\\]{\"]|(null|NaN|-?\\d[\\d.eE+-]*)\\s*[,\\]]))")

// jsonReader scans the rows itself, to keep their digits and to hold only a window
// of the text. It hands every other value to encoding/json.
type jsonReader struct {
	r io.Reader
	// text is the part of the file that is in view, at the place in it, and before the bytes that came before it.
	text, storage []byte
	at            int
	before        int64
	err           error

	values     *spool
	pending    []float64
	rows, cols int
	rounding   []decimal.Rounding
}

// jsonFields are what an object may say beside its data. Downloads have columns and shape.
type jsonFields struct {
	names, rowNames []string
	shape           []int
	rate            float64
}

const (
	// jsonLookahead is the text that is in view for each token, and so bounds a number's length.
	jsonLookahead = 1024
	maxJSONField  = 64 << 20
)

func readJSON(ctx context.Context, main File, _ []File, opts Options) (*dataset.Table, error) {
	r := &jsonReader{r: delimited.Decode(main.SectionReader), storage: make([]byte, 2*jsonLookahead+min(main.Size(), 256<<10)), values: opts.newSpool()}
	var fields jsonFields
	var err error
	if r.peek() == '{' {
		err = r.readObject(ctx, &fields)
	} else {
		err = r.readRows(ctx)
	}
	if err == nil && (r.peek() != 0 || len(r.window()) > 0) {
		err = r.unexpected("the end of the file")
	}
	if r.err != nil && !errors.Is(r.err, io.EOF) {
		return nil, r.err
	}
	if err != nil {
		return nil, err
	}
	return r.table(&fields, opts.Rows)
}

func (r *jsonReader) table(fields *jsonFields, rows string) (*dataset.Table, error) {
	values, err := array.New(r.values.Section(), array.Layout{Type: array.Float64, Rows: r.rows, Cols: r.cols})
	if err != nil {
		return nil, err
	}
	if fields.shape != nil && !slices.Equal(fields.shape, []int{r.rows, r.cols}) {
		return nil, fault.Invalidf("", "shape says %v, but data has %d rows of %d", fields.shape, r.rows, r.cols)
	}
	axis := "columns"
	if rows == "channels" {
		for _, other := range r.rounding[1:] {
			r.rounding[0].Merge(other)
		}
		r.rounding = slices.Repeat(r.rounding[:1], r.cols)
		if len(fields.names) == r.rows && fields.rowNames == nil {
			fields.names, fields.rowNames = nil, fields.names
		}
		axis = "columns and rows=channels"
	}
	if fields.names != nil && len(fields.names) != r.cols {
		return nil, fault.Invalidf("", "channel_names has %d names, but data has %d rows, %d %s; name each channel, and if each row is one, add rows=channels",
			len(fields.names), r.rows, r.cols, axis)
	}
	if fields.rowNames != nil && len(fields.rowNames) != r.rows {
		return nil, fault.Invalidf("", "row_names has %d names, but data has %d rows", len(fields.rowNames), r.rows)
	}
	meta := dataset.Meta{Channels: make([]dataset.Channel, r.cols), RowNames: fields.rowNames, SampleRate: fields.rate, LayoutAssumed: fields.names == nil}
	for j := range meta.Channels {
		meta.Channels[j].Step, meta.Channels[j].RelativeStep = r.rounding[j].Steps()
	}
	for j, name := range fields.names {
		meta.Channels[j].Name = name
	}
	return &dataset.Table{Meta: meta, Values: values}, nil
}

func (r *jsonReader) readObject(ctx context.Context, fields *jsonFields) error {
	targets := map[string]any{
		"channel_names": &fields.names, "columns": &fields.names, "row_names": &fields.rowNames, "sample_rate": &fields.rate, "shape": &fields.shape,
	}
	seen := map[string]bool{}
	r.take('{')
	for more := r.peek() != '}'; more; more = r.take(',') {
		var key string
		if r.peek() != '"' {
			return r.unexpected("a field's name in double quotes")
		}
		if err := r.decode(&key, "a field's name"); err != nil {
			return err
		}
		var err error
		switch target := targets[key]; {
		case !r.take(':'):
			err = r.unexpected("a colon")
		case seen[key]:
			err = fault.Invalidf("", "the JSON object has %q twice", key)
		case key == "data":
			err = r.readRows(ctx)
		case target != nil:
			err = r.decode(target, key)
		default:
			err = fault.Invalidf("", `the JSON object has the unknown field %.40q; send {"data": [[...]], "channel_names": [...], "sample_rate": ...}, or just the array of rows`, key)
		}
		if seen[key] = true; err != nil {
			return err
		}
	}
	switch {
	case !r.take('}'):
		return r.unexpected("a comma or }")
	case !seen["data"]:
		return fault.Invalidf("", `the JSON object has no "data"; it is an array of rows`)
	case fields.rate < 0:
		return fault.Invalidf("", "sample_rate is %v, and must be a positive number of hertz", fields.rate)
	}
	return nil
}

// decode reads one value with encoding/json.
func (r *jsonReader) decode(target any, what string) error {
	window := bytes.NewReader(r.window())
	decoder := json.NewDecoder(io.LimitReader(io.MultiReader(window, r.r), maxJSONField))
	if err := decoder.Decode(target); err != nil {
		if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
			return fault.Invalidf("", "%s has the wrong type; names are arrays of strings, shape is two whole numbers, and sample_rate is a number", what)
		}
		return damaged(fmt.Sprintf("the JSON of %s, from byte %d,", what, r.offset()), err)
	}
	var err error
	r.before, r.at = r.offset()+decoder.InputOffset(), 0
	r.text, err = io.ReadAll(io.MultiReader(decoder.Buffered(), window))
	return err
}

// readRows reads an array of rows, or a flat array as one channel.
func (r *jsonReader) readRows(ctx context.Context) error {
	if !r.take('[') {
		return r.unexpected("an array of rows")
	}
	flat := r.peek() != '['
	for more := r.peek() != ']'; more; more = r.take(',') {
		if err := r.readRow(flat); err != nil {
			return err
		}
		if r.rows++; len(r.pending) >= 32<<10 {
			if err := errors.Join(ctx.Err(), r.flush()); err != nil {
				return err
			}
		}
	}
	if !r.take(']') {
		return r.unexpected("a comma or ]")
	}
	return r.flush()
}

func (r *jsonReader) flush() error {
	_, err := r.values.Write(dataset.AsBytes(r.pending))
	r.pending = r.pending[:0]
	return err
}

func (r *jsonReader) readRow(flat bool) error {
	if !flat && !r.take('[') {
		return r.unexpected(fmt.Sprintf("row %d (from 0), as an array of numbers", r.rows))
	}
	col := 0
	for more := true; more; more = !flat && r.take(',') {
		if r.rows == 0 {
			r.rounding, r.cols = append(r.rounding, decimal.Rounding{}), col+1
			if err := checkChannelCount(r.cols); err != nil {
				return err
			}
		}
		if err := r.readNumber(col); err != nil {
			return err
		}
		if col++; col > r.cols {
			return fault.Invalidf("", "row %d (from 0) has more than the %d values of the first row", r.rows, r.cols)
		}
	}
	if !flat && !r.take(']') {
		return r.unexpected(fmt.Sprintf("a comma or ] in row %d (from 0)", r.rows))
	}
	if col < r.cols {
		return fault.Invalidf("", "row %d (from 0) has %d values, but the first row has %d; write null for a missing value", r.rows, col, r.cols)
	}
	return nil
}

// missingWords are JSON's null, and what Python and R write in its place.
var missingWords = []string{"null", "NaN", `"NaN"`, `"NA"`}

func (r *jsonReader) readNumber(col int) error {
	r.peek()
	if n, end := decimal.Parse(r.window(), 0, '.'); end > 0 && end < jsonLookahead {
		rounding := &r.rounding[min(col, r.cols-1)]
		if rounding.Add(n); r.rows < decimal.Probes {
			rounding.Probe(n)
		}
		r.pending = append(r.pending, n.Value)
		r.skip(end)
		return nil
	}
	for _, word := range missingWords {
		if bytes.HasPrefix(r.window(), []byte(word)) {
			r.pending = append(r.pending, math.NaN())
			r.skip(len(word))
			return nil
		}
	}
	return r.unexpected(fmt.Sprintf("a finite number without quotes, or null, for row %d, column %d (from 0)", r.rows, col))
}

func (r *jsonReader) skip(n int) { r.at += n }

// window returns the text that has been read and not yet scanned.
func (r *jsonReader) window() []byte { return r.text[r.at:] }

func (r *jsonReader) offset() int64 { return r.before + int64(r.at) }

// peek skips white space, and returns the next byte, or 0 at the end.
func (r *jsonReader) peek() byte {
	for ; ; r.at++ {
		if len(r.text)-r.at < jsonLookahead && r.err == nil {
			r.refill()
		}
		if r.at == len(r.text) {
			return 0
		}
		if c := r.text[r.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
}

func (r *jsonReader) refill() {
	kept := copy(r.storage, r.window())
	n, err := io.ReadFull(r.r, r.storage[kept:])
	r.text, r.at, r.before = r.storage[:kept+n], 0, r.offset()
	if r.err = err; errors.Is(err, io.ErrUnexpectedEOF) {
		r.err = io.EOF
	}
}

func (r *jsonReader) take(c byte) bool {
	if r.peek() != c {
		return false
	}
	r.skip(1)
	return true
}

func (r *jsonReader) unexpected(wanted string) error {
	if r.peek(); len(r.window()) == 0 {
		return fault.Invalidf("", "the JSON is cut short: it ends where it needs %s", wanted)
	}
	found, _, _ := bytes.Cut(r.window()[:min(len(r.window()), 24)], []byte("\n"))
	return fault.Invalidf("", "the JSON has %q at byte %d, where it needs %s", found, r.offset(), wanted)
}
