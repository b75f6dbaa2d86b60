package delimited

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/decimal"
)

// role says what becomes of a column.
type role uint8

const (
	// channelRole columns are the matrix.
	channelRole role = iota
	// asideRole columns are times, indices and whatever the user or the device sets aside.
	asideRole
	// textRole columns are set aside because they hold text, which must stay true of the whole file.
	textRole
	// emptyRole columns have no name and no cells.
	emptyRole
)

type column struct {
	name, unit string
	kind       dataset.ChannelType
	role       role
	// unsure is true if text further down would make this a text column, not an error.
	unsure bool
	// events marks a column whose cells become annotations too.
	events bool
}

// layout is everything that parsing the rows needs to know.
type layout struct {
	dialect
	// offset and line locate the first row.
	offset, line int
	columns      []column
	runs         []run
	// probed holds what the sample says of each column's rounding.
	probed []decimal.Rounding
	// nameColumn and time are positions in columns, or -1.
	nameColumn, time int
	// timeUnit is in seconds, and 0 if the file does not say. Clock is true for times such as 12:00:01.5.
	timeUnit float64
	clock    bool
	// rate is the sample rate that the file states, or 0.
	rate float64
	// ragged is true if the cells that a row lacks are missing, and no error.
	ragged bool
	// device is set for the exports of known recording programs.
	device   device
	warnings []fault.Warning
}

var (
	nameAndUnit = regexp.MustCompile(`^(.*?)\s*[(\[]\s*([^()\[\]]*?)\s*[)\]]$`)
	timeName    = regexp.MustCompile(`(?i)^(?:(?:elapsed|rel|relative|abs|absolute|unix|lsl|system|local|sample)[ _.-]?)?(?:times?|time[ _.-]?stamps?|date[ _.-]?time|zeit|temps|tiempo|tijd)(?:[ _.,/-]*(?:in[ _])?(s|secs?|seconds|ms|msec|millis|milliseconds|us|µs|ns|min|minutes|h|hours|utc))?\.?$`)
	// A short name such as t could be a channel, so its column must also rise.
	shortTimeName  = regexp.MustCompile(`(?i)^(?:(?:t|ts|elapsed|tempo|tid|latency|onset|x_value|time:.*)(?:[ _./-]+(s|sec|ms|us))?|(secs?|seconds|ms|msec|millis|milliseconds|min|minutes))$`)
	indexName      = regexp.MustCompile(`(?i)^(index|idx|date|unnamed: 0|rownames|row\.names|\.\.\.1|#|id|\w+[ _.]id|(sample|row|frame|packet|time)[ _.-]?(index|idx|number|num|no\.?|nr|id|#|count|counter|point)|sample|row|frame)$`)
	shortIndexName = regexp.MustCompile(`(?i)^(x|i|n|no\.?|nr\.?|samples|count|counter|obs)$`)
	epochName      = regexp.MustCompile(`(?i)^(epoch|trial|segment)([ _.-]?(index|idx|number|num|no\.?|nr))?$`)
	// Genes and probes often have numbers for names.
	featureName = regexp.MustCompile(`(?i)^((gene|entrez|probe|feature|otu|tax|subject|patient|cell)(gene|set)?s?[ _.-]?(id)?|id_ref|name)$`)
	remarkName  = regexp.MustCompile(`(?i)^(comments?|notes?|remarks?|labels?|annotations?|events?|markers?|description|condition|class|group|chr|chrom|chromosome)$`)

	secondsPerUnit = map[string]float64{
		"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 1e-3, "msec": 1e-3, "millis": 1e-3, "milliseconds": 1e-3,
		"us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9, "min": 60, "minutes": 60, "h": 3600, "hours": 3600,
	}
)

// splitUnit takes "Fz (µV)" apart.
func splitUnit(name string) (bare, unit string) {
	if strings.HasSuffix(name, ")") || strings.HasSuffix(name, "]") {
		if m := nameAndUnit.FindStringSubmatch(name); m != nil {
			return m[1], m[2]
		}
	}
	return name, ""
}

func isIndexName(name string) bool {
	bare, _ := splitUnit(name)
	return timeName.MatchString(bare) || shortTimeName.MatchString(bare) || indexName.MatchString(bare)
}

// newLayout gives each column its role.
func newLayout(t *top, opts *Options, lessons *lessons) (*layout, error) {
	l := &layout{dialect: t.dialect, offset: t.offset, line: t.line, nameColumn: -1, time: -1, ragged: opts.Ragged, warnings: t.warnings}
	if err := l.recognizeDevice(t); err != nil {
		return nil, err
	}
	if err := t.fitNames(); err != nil {
		return nil, err
	}
	l.columns = make([]column, t.width)
	for j := range l.columns {
		l.describe(t, j, lessons)
	}
	if t.names == nil { // Without names, only the empty columns at the edges are no channels.
		first := slices.IndexFunc(l.columns, func(c column) bool { return c.role != emptyRole })
		for j, inside := t.width-1, false; j > first; j-- {
			if inside = inside || l.columns[j].role != emptyRole; inside && l.columns[j].role == emptyRole {
				l.columns[j].role = channelRole
			}
		}
	}
	for j := range min(t.width, opts.LabelColumns) {
		l.columns[j].role, l.nameColumn = asideRole, 0
	}
	if opts.IndexColumn != "none" && opts.LabelColumns == 0 {
		l.setAsideIndices(t)
		l.setAsideForDevice()
	}
	if err := l.setAsideChosen(opts.IndexColumn); err != nil {
		return nil, err
	}
	if opts.IndexColumn == "" && !opts.Transposed {
		l.warnOfRisingChannel(t)
	}
	l.findLabels(t)
	l.runs, l.probed = l.findRuns(), t.probe()
	if !slices.ContainsFunc(l.columns, func(c column) bool { return c.role == channelRole }) {
		return nil, fault.Invalidf("", "every column is text, a time or an index, so there are no channels; index_column=none keeps every numeric column")
	}
	return l, nil
}

// fitNames matches the header with the rows, allowing for R's short header and for trailing separators.
func (t *top) fitNames() error {
	filled := 0
	for _, r := range t.rows {
		filled = max(filled, min(r.filled(), t.width))
	}
	if t.names == nil {
		return nil
	}
	named := len(t.names)
	for named > 0 && t.names[named-1] == "" {
		named--
	}
	if len(t.names) == t.width-1 && named == filled-1 {
		first := make([][]byte, len(t.rows))
		for i, r := range t.rows {
			first[i] = r.cells[0]
		}
		// R's row names are unique, and are text or whole numbers.
		if t.shortHeader = !repeats(first) && !slices.ContainsFunc(t.columnValues(t.rows, 0), isFraction); t.shortHeader {
			t.names, t.units = slices.Insert(t.names, 0, ""), slices.Insert(t.units, 0, "")
		}
	}
	if len(t.names) < filled {
		return fault.Invalidf("", "the header names %d columns, but line %d has %d cells; name every column, and if commas are decimal marks, separate the cells with semicolons",
			len(t.names), t.rows[0].line, filled)
	}
	t.width = max(t.width, named)
	return nil
}

func (t *top) probe() []decimal.Rounding {
	rounding := make([]decimal.Rounding, t.width)
	for i := 0; i < len(t.rows); i += 1 + len(t.rows)/decimal.Probes {
		for j, text := range t.rows[i].cells[:min(t.width, len(t.rows[i].cells))] {
			n, _ := decimal.Parse(text, 0, t.mark)
			rounding[j].Probe(n)
		}
	}
	return rounding
}

// describe sets a column's name and unit, and its role as far as its cells tell.
func (l *layout) describe(t *top, j int, lessons *lessons) {
	c := &l.columns[j]
	if j < len(t.names) {
		c.name = t.names[j]
	}
	if _, unit := splitUnit(c.name); unit != "" && unitCell.MatchString(unit) {
		c.unit = unit
	}
	if j < len(t.units) && strings.Trim(t.units[j], "-*") != "" {
		c.unit = strings.Trim(t.units[j], "[]() ")
	}
	numbers, words, written := 0, 0, 0
	for i := range t.rows {
		text, kind := t.rows[i].at(j)
		written += len(text)
		if kind == numberCell || kind == textCell && j > 0 && looksMeasured(text) {
			numbers++
		} else if kind == textCell {
			words++
		}
	}
	isRemark := len(c.name) < 16 && remarkName.MatchString(c.name)
	c.unsure = numbers == 0 || isRemark
	switch {
	case lessons.text[j] || words > 10*numbers || words > numbers && j == 0:
		c.role = textRole
		if isRemark || j == 0 {
			c.role = asideRole
		}
	case words > 0 && isRemark:
		c.role = asideRole
	case written == 0 && c.name == "" && !lessons.filled[j]:
		c.role = emptyRole
	case written == 0 && isRemark:
		c.role = asideRole
	}
}

// setAsideIndices finds the numeric columns that count time or samples.
func (l *layout) setAsideIndices(t *top) {
	first := slices.IndexFunc(l.columns, func(c column) bool { return c.role != emptyRole })
	for j := range l.columns {
		c := &l.columns[j]
		if c.role != channelRole || c.name == "" && j != first || len(c.name) > 40 || t.width > 4096 && j >= 8 {
			continue
		}
		name, unit := splitUnit(c.name)
		long, short := timeName.FindStringSubmatch(name), shortTimeName.FindStringSubmatch(name)
		values := func() []float64 { return t.columnValues(t.rows, j) }
		switch {
		case t.commented && c.name != "" && !rises(values()):
		case long != nil && strings.HasPrefix(strings.ToLower(unit), "sample"):
			c.role = asideRole
		case long != nil || (short != nil || j == first && secondsPerUnit[c.unit] > 0) && rises(values()):
			c.role = asideRole
			if l.time < 0 {
				l.time = j
				for _, unit := range slices.Concat([]string{c.unit, unit}, long, short) {
					l.timeUnit = max(l.timeUnit, secondsPerUnit[strings.ToLower(unit)])
				}
			}
		case j == first && featureName.MatchString(name) && areIdentifiers(values()):
			c.role, l.nameColumn = asideRole, j
		case indexName.MatchString(name) || j == first && shortIndexName.MatchString(name) && counts(values()),
			epochName.MatchString(name) && !slices.ContainsFunc(values(), isFraction):
			c.role = asideRole
		case c.name == "" && (t.names != nil || t.risesAlone(j)):
			c.role = asideRole
			if slices.ContainsFunc(values(), isFraction) && rises(values()) {
				l.time = j
			}
		}
	}
}

// warnOfRisingChannel points out a first column that looks like a time, but has a name of its own or has gaps.
func (l *layout) warnOfRisingChannel(t *top) {
	if l.columns[0].role == channelRole && risesInEqualSteps(t.columnValues(t.rows, 0)) {
		l.warnings = append(l.warnings, fault.Warnf("rising_channel",
			"the first column rises in equal steps, but was read as a channel; if it is a time or an index, set it aside with index_column=0"))
	}
}

// setAsideChosen applies index_column: names or positions, separated by commas.
func (l *layout) setAsideChosen(option string) error {
	if option == "" || option == "none" {
		return nil
	}
	find := func(name string) int {
		return slices.IndexFunc(l.columns, func(c column) bool { return c.name == name })
	}
	chosen := []string{option}
	if find(option) < 0 {
		chosen = strings.Split(option, ",")
	}
	for _, name := range chosen {
		j := find(strings.TrimSpace(name))
		if n, err := strconv.Atoi(name); j < 0 && err == nil {
			j = n
		}
		if j < 0 || j >= len(l.columns) {
			return fault.Invalidf("index_column", "the file has no column %q; give a name from its header, a position from 0 to %d, or none", name, len(l.columns)-1)
		}
		if l.columns[j].role = asideRole; l.nameColumn < 0 && j != l.time {
			l.nameColumn = j
		}
	}
	return nil
}

// findLabels looks among the columns set aside for clock times and for the names of the rows.
func (l *layout) findLabels(t *top) {
	for j, c := range l.columns {
		if c.role != asideRole && c.role != textRole {
			continue
		}
		distinct, clocks := map[string]bool{}, 0
		for i := range t.rows {
			text, _ := t.rows[i].at(j)
			distinct[string(text)] = true
			if _, ok := parseClock(text); ok {
				clocks++
			}
		}
		values := t.columnValues(t.rows, j)
		isClock, isCounter := 10*clocks >= 9*len(t.rows), 2*len(values) > len(t.rows) && (rises(values) || j == l.time)
		switch {
		case isClock && l.time < 0:
			l.time, l.clock, l.timeUnit = j, true, 1
		case l.nameColumn == j && (isClock || counts(values)):
			l.nameColumn = -1
		case l.nameColumn < 0 && j < 2 && !isClock && !isCounter && 10*len(distinct) >= 9*len(t.rows) && l.device == noDevice:
			l.nameColumn = j
		}
	}
}

// label names column j for the list of ignored columns.
func (l *layout) label(j int) string {
	switch {
	case l.columns[j].name != "":
		return l.columns[j].name
	case j == l.time:
		return "time"
	case j == l.nameColumn:
		return "name"
	case j == 0:
		return "index"
	}
	return "column " + strconv.Itoa(j+1)
}
