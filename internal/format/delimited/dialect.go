package delimited

import (
	"bytes"

	"github.com/icad-project/icad/internal/format/decimal"
)

// dialect is how a file writes its cells. Its methods take text that ends with a line end.
type dialect struct {
	// separator is ' ' for any run of spaces and tabs.
	separator byte
	// mark is the decimal mark. It is a guess when markSeen is false.
	mark     byte
	markSeen bool
	// grouped allows the other mark between thousands.
	grouped bool
}

// maxQuoted bounds a quoted cell, so that a stray quote cannot swallow a file.
const maxQuoted = 64 << 10

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// skipPadding returns the first position from i on that is not a blank within a cell.
func (d *dialect) skipPadding(b []byte, i int) int {
	for b[i] == ' ' || b[i] == '\t' && d.separator != '\t' {
		i++
	}
	return i
}

// afterCell steps over what ends the cell whose text stops at end. It fails if the cell goes on.
func (d *dialect) afterCell(b []byte, end int) (next int, last, ok bool) {
	i := d.skipPadding(b, end)
	switch c := b[i]; {
	case c == d.separator:
		return i + 1, false, true
	case isLineEnd(c):
		return afterLineEnd(b, i), true, true
	}
	return i, false, d.separator == ' ' && i > end
}

func afterLineEnd(b []byte, i int) int {
	if b[i] == '\r' && i+1 < len(b) && b[i+1] == '\n' {
		return i + 2
	}
	return i + 1
}

// lineAt returns the line that starts at i, without its end, and the start of the next.
func lineAt(b []byte, i int) (line []byte, next int) {
	end := i + bytes.IndexAny(b[i:], "\r\n")
	return b[i:end], afterLineEnd(b, end)
}

func countLines(b []byte) int {
	return bytes.Count(b, []byte("\n")) + bytes.Count(b, []byte("\r")) - bytes.Count(b, []byte("\r\n"))
}

// closingQuote returns the position of the quote that closes the one at b[open], or -1.
func closingQuote(b []byte, open int) int {
	b = b[:min(len(b), open+maxQuoted)]
	for i := open + 1; i < len(b); i += 2 {
		n := bytes.IndexByte(b[i:], '"')
		if n < 0 {
			break
		}
		if i += n; i+1 == len(b) || b[i+1] != '"' {
			return i
		}
	}
	return -1
}

// cell returns the trimmed text of the cell at i, where the next begins, and whether
// it was its record's last. Quotes that do not enclose a whole cell are plain text.
func (d *dialect) cell(b []byte, i int) (text []byte, next int, last bool) {
	i = d.skipPadding(b, i)
	if b[i] == '"' {
		if end := closingQuote(b, i); end >= 0 {
			if next, last, ok := d.afterCell(b, end+1); ok {
				if text = b[i+1 : end]; bytes.IndexByte(text, '"') >= 0 {
					text = bytes.ReplaceAll(text, []byte(`""`), []byte(`"`))
				}
				return bytes.TrimSpace(text), next, last
			}
		}
	}
	end := i
	for c := b[end]; c != d.separator && !isLineEnd(c) && (c != '\t' || d.separator != ' '); c = b[end] {
		end++
	}
	next, last, _ = d.afterCell(b, end)
	return withoutSingleQuotes(bytes.TrimSpace(b[i:end])), next, last
}

// withoutSingleQuotes undoes the quoting of PhysioNet's exports, and leaves AppendText's apostrophe.
func withoutSingleQuotes(text []byte) []byte {
	if n := len(text); n > 2 && text[0] == '\'' && text[n-1] == '\'' && len(unescape(text)) == n {
		return text[1 : n-1]
	}
	return text
}

// split returns the cells of the record at i, and the start of the next.
func (d *dialect) split(b []byte, i int) (cells [][]byte, next int) {
	for last := false; !last; {
		var text []byte
		text, i, last = d.cell(b, i)
		cells = append(cells, text)
	}
	return cells, i
}

// emptyRecord reports whether the record at i holds nothing, and if so how many separators it has.
func (d *dialect) emptyRecord(b []byte, i int) (next, separators int, ok bool) {
	for ; !isLineEnd(b[i]); i++ {
		switch c := b[i]; {
		case c == d.separator && c != ' ':
			separators++
		case c != ' ' && c != '\t' && c != '"' && c != endOfFile:
			return 0, 0, false
		}
	}
	return afterLineEnd(b, i), separators, true
}

// endOfFile is the byte with which DOS programs end a text.
const endOfFile = 0x1a

// commentMarks begin a comment line. The last is the fence around a table pasted from Markdown.
var commentMarks = []string{"#", "%", "//", "!", "```"}

// isComment reports whether the line at i starts like a comment.
func (d *dialect) isComment(b []byte, i int) bool {
	i = d.skipPadding(b, i)
	for _, mark := range commentMarks {
		if b[i] == mark[0] && bytes.HasPrefix(b[i:], []byte(mark)) {
			return !spreadsheetError.Match(b[i:min(len(b), i+16)])
		}
	}
	return false
}

// number reads a whole cell, in any spelling that the dialect leaves unambiguous.
func (d *dialect) number(text []byte) (n decimal.Number, kind cellKind) {
	n, end := decimal.Parse(text, 0, d.mark)
	switch {
	case len(text) == 0:
		return n, missingCell
	case end == len(text):
		return n, numberCell
	case isMissing(text):
		return n, missingCell
	case end == 0 && text[0] < 0x80:
		return infinityOrText(text)
	}
	plain := d.respell(text)
	if n, end = decimal.Parse(plain, 0, d.mark); end == len(plain) {
		return n, numberCell
	}
	return n, textCell
}
