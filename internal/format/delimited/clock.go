package delimited

import (
	"bytes"
	"math"
	"time"

	"github.com/icad-project/icad/internal/format/decimal"
)

const secondsPerDay = 86400

// parseClock reads [date] [h:]m:s[.f] [AM|PM] [zone] as seconds: since 1970 if the
// date begins with its year, else since midnight. Other dates are skipped, because
// 01/02/2024 has two readings and a rate needs neither. A failure gives NaN.
func parseClock(text []byte) (seconds float64, ok bool) {
	colon := bytes.IndexByte(text, ':')
	if colon < 1 {
		return math.NaN(), false
	}
	start := bytes.LastIndexAny(text[:colon], " T") + 1
	date, rest := bytes.TrimRight(text[:start], " T"), text[start:]
	var fields []float64
	for fields = make([]float64, 0, 3); len(fields) < 3; rest = rest[1:] {
		n, end := decimal.Parse(rest, 0, '.')
		if end < len(rest) && rest[end] == ',' {
			n, end = decimal.Parse(rest, 0, ',')
		}
		if end == 0 || n.Value < 0 || len(fields) > 0 && n.Value >= 61 || n.Value > 1e6 {
			return math.NaN(), false
		}
		if fields, rest = append(fields, n.Value), rest[end:]; len(rest) == 0 || rest[0] != ':' {
			break
		}
	}
	switch {
	case len(fields) == 3:
		seconds = 3600*fields[0] + 60*fields[1] + fields[2]
	case len(fields) == 2 && len(date) > 0:
		seconds = 3600*fields[0] + 60*fields[1]
	case len(fields) == 2 && bytes.ContainsAny(text, ".,"): // Without a fraction, 12:30 could be hours or minutes.
		seconds = 60*fields[0] + fields[1]
	default:
		return math.NaN(), false
	}
	shift, ok := clockSuffix(bytes.TrimSpace(rest), fields[0])
	if !ok {
		return math.NaN(), false
	}
	if len(date) == 10 && (date[4] == '-' || date[4] == '/') {
		if day, err := time.Parse("2006"+string(date[4])+"01"+string(date[4])+"02", string(date)); err == nil {
			shift += float64(day.Unix())
		}
	}
	return seconds + shift, true
}

// clockSuffix returns the seconds that AM, PM or a zone adds to a time.
func clockSuffix(suffix []byte, hour float64) (shift float64, ok bool) {
	switch string(suffix) {
	case "", "Z", "UTC":
		return 0, true
	case "AM", "am":
		return -3600 * 12 * math.Floor(hour/12), true
	case "PM", "pm":
		return 3600 * 12 * (1 - math.Floor(hour/12)), true
	}
	for _, form := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.Parse(form, string(suffix)); err == nil {
			_, offset := t.Zone()
			return -float64(offset), true
		}
	}
	return 0, false
}
