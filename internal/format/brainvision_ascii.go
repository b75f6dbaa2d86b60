package format

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"strconv"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/array"
	"github.com/icad-project/icad/internal/format/delimited"
)

// asciiParser turns BrainVision's text data into float64 in the same order. A line is
// a sample or, in a vectorized file, a whole channel, so it is read word by word.
type asciiParser struct {
	file        File
	out         *bufio.Writer
	skipLines   int
	skipColumns int
	// perLine is the values that each line must have. If 0, the first line sets it.
	perLine int
	// line counts from 0, words counts within it, and full counts the lines of values.
	line, words, full int
	decimals          int
	exponents         bool
	value             [1]float64
}

// parseASCIIValues also returns the spacing of the decimals, or 0 if they have exponents.
func parseASCIIValues(ctx context.Context, h ini, data File, l array.Layout, opts Options) (values *io.SectionReader, step float64, err error) {
	const section = "ASCII Infos"
	parsed := opts.newSpool()
	p := asciiParser{file: data, out: bufio.NewWriterSize(parsed, 64<<10)}
	if p.skipLines, err = h.count(section, "SkipLines"); err != nil {
		return nil, 0, err
	}
	if p.skipColumns, err = h.count(section, "SkipColumns"); err != nil {
		return nil, 0, err
	}
	if !l.ColumnMajor {
		p.perLine = l.Cols
	}
	separators := " \t;,"
	if h.get(section, "DecimalSymbol") == "," {
		separators = " \t;"
	}
	words := bufio.NewScanner(delimited.Decode(data.SectionReader))
	words.Split(splitWords(separators))
	for n := 0; err == nil && words.Scan(); n++ {
		if err = p.take(words.Bytes()); err == nil && n%(1<<16) == 0 {
			err = ctx.Err()
		}
	}
	if err == nil && words.Err() != nil {
		err = damaged(data.label(), words.Err())
	}
	if err == nil {
		err = errors.Join(p.endLine(), p.out.Flush())
	}
	if err == nil && l.ColumnMajor && p.full != l.Cols {
		err = fault.Invalidf("", "%s has %d lines of values, where the header has %d channels, one a line", data.label(), p.full, l.Cols)
	}
	if !p.exponents {
		step = math.Pow10(-p.decimals)
	}
	return parsed.Section(), step, err
}

// splitWords yields each word, and each line's end as a newline: a word of its own.
func splitWords(separators string) bufio.SplitFunc {
	var ends [256]bool
	for _, c := range []byte(separators + "\r\n") {
		ends[c] = true
	}
	return func(data []byte, atEOF bool) (int, []byte, error) {
		start := 0
		for ; start < len(data) && ends[data[start]]; start++ {
			switch rest := data[start:]; {
			case string(rest) == "\r" && !atEOF:
				return start, nil, nil // A line feed may follow.
			case rest[0] == '\n' || (rest[0] == '\r' && !bytes.HasPrefix(rest, []byte("\r\n"))):
				return start + 1, []byte{'\n'}, nil
			}
		}
		end := start
		for end < len(data) && !ends[data[end]] {
			end++
		}
		if end > start && (end < len(data) || atEOF) {
			return end, data[start:end], nil
		}
		return start, nil, nil
	}
}

func (p *asciiParser) take(word []byte) error {
	if word[0] == '\n' {
		return p.endLine()
	}
	if p.line < p.skipLines {
		return nil
	}
	if p.words++; p.words <= p.skipColumns {
		return nil
	}
	point := bytes.IndexAny(word, ".,")
	if point >= 0 {
		word[point], p.decimals = '.', max(p.decimals, len(word)-point-1)
	}
	p.exponents = p.exponents || bytes.ContainsAny(word, "eE")
	var err error
	if p.value[0], err = strconv.ParseFloat(string(word), 64); err != nil {
		return fault.Invalidf("", "line %d of %s has %.40q in column %d, which is not a number; check the header's SkipLines, SkipColumns and DecimalSymbol",
			p.line+1, p.file.label(), word, p.words)
	}
	_, err = p.out.Write(dataset.AsBytes(p.value[:]))
	return err
}

func (p *asciiParser) endLine() error {
	values, blank := p.words-p.skipColumns, p.words == 0
	if p.line, p.words = p.line+1, 0; blank {
		return nil
	}
	if p.full++; p.perLine == 0 {
		p.perLine = values
	}
	if values != p.perLine {
		return fault.Invalidf("", "line %d of %s has %d values where %d are due; check the header's SkipColumns and DecimalSymbol",
			p.line, p.file.label(), max(0, values), p.perLine)
	}
	return nil
}
