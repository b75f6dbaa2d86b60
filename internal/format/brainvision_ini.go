package format

import (
	"bytes"
	"cmp"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/edf"
)

// ini holds a file's values by section and key, both in lower case, and its markers in order.
type ini struct {
	values  map[[2]string]string
	markers []string
}

const maxINISize = 64 << 20

func readINI(file File) (ini, error) {
	parsed := ini{values: map[[2]string]string{}}
	if file.Size() > maxINISize {
		return parsed, fault.Newf(fault.TooLarge, "%s is over %d MiB, too large for a BrainVision header or marker file", file.label(), maxINISize>>20)
	}
	content, err := io.ReadAll(file.stream())
	section := ""
	for raw := range bytes.FieldsFuncSeq(withoutBOM(content), func(r rune) bool { return r == '\n' || r == '\r' }) {
		line := strings.TrimSpace(edf.DecodeText(raw))
		key, value, isPair := strings.Cut(line, "=")
		switch {
		case strings.HasPrefix(line, "["):
			section = strings.ToLower(strings.Trim(line, "[] "))
		case !isPair || strings.HasPrefix(line, ";") || section == "comment":
		case section == "marker infos":
			parsed.markers = append(parsed.markers, value)
		default:
			parsed.values[[2]string{section, strings.ToLower(strings.TrimSpace(key))}] = strings.TrimSpace(value)
		}
	}
	return parsed, err
}

func (h ini) get(section, key string) string {
	return h.values[[2]string{strings.ToLower(section), strings.ToLower(key)}]
}

func (h ini) common(key string) string { return h.get("Common Infos", key) }

// count reads a whole number that is 0 when absent.
func (h ini) count(section, key string) (int, error) {
	n, err := strconv.ParseInt(cmp.Or(h.get(section, key), "0"), 10, 48)
	if err != nil || n < 0 {
		return 0, badKey(key, h.get(section, key), "a whole number")
	}
	return int(n), nil
}

func badKey(key, value, due string) error {
	return fault.Invalidf("", "the BrainVision header's %s is %.60q, where icad needs %s", key, value, due)
}

// splitEntry returns at least n comma-separated fields, in which \1 stands for a comma.
func splitEntry(entry string, n int) []string {
	fields := append(strings.Split(entry, ","), make([]string, n)...)
	for i, f := range fields {
		fields[i] = strings.ReplaceAll(f, `\1`, ",")
	}
	return fields
}

func finiteNumber(text string) (float64, bool) {
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return v, err == nil && math.Abs(v) < 1e100
}
