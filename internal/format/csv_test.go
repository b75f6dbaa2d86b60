package format

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine/parallel"
)

const cleanText = "time,Fz,Cz\n0,1.25,-1234.5\n0.004,2,3.125\n0.008,-0.5,1000\n"

var cleanCells = []float64{1.25, -1234.5, 2, 3.125, -0.5, 1000}

func replace(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestTextAsPeopleSaveItGivesTheCleanResult(t *testing.T) {
	continental := replace(cleanText, ",", ";", ".", ",")
	for name, text := range map[string]string{
		"clean":                     cleanText,
		"tabs":                      replace(cleanText, ",", "\t"),
		"semicolons":                replace(cleanText, ",", ";"),
		"pipes":                     replace(cleanText, ",", "|"),
		"spaces":                    "  " + replace(cleanText, ",", "   ", "\n", " \n  "),
		"padded":                    replace(cleanText, ",", " , "),
		"CRLF":                      replace(cleanText, "\n", "\r\n"),
		"CR":                        replace(cleanText, "\n", "\r"),
		"CRCRLF":                    replace(cleanText, "\n", "\r\r\n"),
		"no final line end":         strings.TrimSpace(cleanText),
		"DOS end of file":           cleanText + "\x1a",
		"byte-order mark":           "\ufeff" + cleanText,
		"UTF-16":                    utf16(unicode.LittleEndian, replace(cleanText, ",", "\t", "\n", "\r\n")),
		"UTF-16 big-endian":         utf16(unicode.BigEndian, cleanText),
		"gzip":                      gzipped(cleanText),
		"decimal commas":            continental,
		"decimal commas, tabs":      replace(continental, ";", "\t"),
		"decimal commas, space":     replace(continental, ";", " "),
		"quoted decimal commas":     `"` + strings.TrimSuffix(replace(continental, ";", `","`, "\n", "\"\n\""), `"`),
		"thousands points":          replace(continental, "1234", "1.234", "1000", "1.000"),
		"thousands spaces":          replace(continental, "1234", "1\u00a0234"),
		"thousands commas":          replace(cleanText, "-1234.5", `"-1,234.5"`, "1000", `"1,000"`),
		"true minus":                replace(cleanText, "-", "\u2212"),
		"exponents":                 replace(cleanText, "1000", "1E+03", "1.25", "0.125D+01"),
		"comments":                  "# made on 2 May, 10.5\n% more\n" + replace(cleanText, "\n0.008", "\n# pause, 1, 2\n0.008") + "// end\n",
		"title":                     "Session 3,,\n,,\n" + cleanText,
		"settings":                  "Subject,12\nGain,2.5\n\n" + cleanText,
		"group row":                 "Values,,\n" + cleanText,
		"units row":                 replace(cleanText, "Cz\n", "Cz\ns,µV,µV\n"),
		"dashes for units":          replace(cleanText, "Cz\n", "Cz\n-,-,-\n"),
		"single quotes":             replace(cleanText, "time,Fz,Cz", "'Elapsed time','Fz','Cz'\n'm:ss.mmm','mV','mV'", "\n0,", "\n'0:00.000',", "0.004", "'0:00.004'", "0.008", "'0:00.008'"),
		"commas only in the header": replace(cleanText, "time,Fz,Cz", "time, Fz, Cz", ",", " "),
		"time known by its unit":    replace(cleanText, "time", "czas (s)"),
		"sep line":                  "sep=;\n" + continental,
		"code fence":                "```csv\n" + cleanText + "```\n",
		"empty rows":                replace(cleanText, "\n0.004", "\n\n,,\n   \n0.004") + ",,\n,,\n",
		"trailing separators":       replace(cleanText, "\n", ",\n"),
		"only rows trail":           replace(cleanText, "Cz\n", "Cz\n", "\n", ",\n"),
		"only the header":           replace(cleanText, "Cz\n", "Cz,\n"),
		"empty first column":        "," + strings.TrimSuffix(replace(cleanText, "\n", "\n,"), ","),
		"text column":               replace(cleanText, "Cz\n", "Cz,Remarks\n", "\n", ",\"fine, \"\"really\"\"\nso\"\n"),
		"numpy header":              "# " + replace(cleanText, ",", " "),
		"pandas index":              ",time,Fz,Cz\n0,0,1.25,-1234.5\n1,0.004,2,3.125\n2,0.008,-0.5,1000\n",
		"R short header":            "\"time\" \"Fz\" \"Cz\"\n\"1\" 0 1.25 -1234.5\n\"2\" 0.004 2 3.125\n\"3\" 0.008 -0.5 1000\n",
		"time last":                 "Fz,Cz,Time [s]\n1.25,-1234.5,0\n2,3.125,0.004\n-0.5,1000,0.008\n",
		"milliseconds":              replace(cleanText, "time", "time_ms", "0.00", ""),
		"milliseconds as units":     replace(cleanText, "Cz\n", "Cz\n(ms),uV,uV\n", "0.00", ""),
		"epoch milliseconds":        replace(cleanText, "\n0,", "\n1700000000000,", "0.00", "170000000000"),
		"clock at midnight":         replace(cleanText, "\n0,", "\n23:59:59.996,", "0.004", "00:00:00.000", "0.008", "00:00:00.004"),
		"ISO times":                 replace(cleanText, "\n0,", "\n2024-03-01T10:00:00Z,", "0.004", "2024-03-01T11:00:00.004+01:00", "0.008", "2024-03-01T10:00:00.008Z"),
		"day-first dates":           replace(cleanText, "\n0,", "\n01/02/2024 1:00:00.000 PM,", "0.004", "01/02/2024 1:00:00.004 PM", "0.008", "01/02/2024 1:00:00.008 PM"),
	} {
		t.Run(name, func(t *testing.T) {
			got := importedText(t, text)
			wantCells(t, got, 2, cleanCells...)
			wantEqual(t, "names", got.ChannelNames(), []string{"Fz", "Cz"})
			wantEqual(t, "rate", got.SampleRate, 250)
			wantEqual(t, "warnings", warningCodes(got), "")
		})
	}
}

func TestBadTextIsRefusedWithItsPlace(t *testing.T) {
	const bare = "1.5,2.5,3.5\n4.5,5.5,6.5\n2.5,1.5,0.5\n"
	for _, c := range [][2]string{
		{replace(cleanText, "3.125", "3.1x25"), `line 3, column 3 ("Cz"): "3.1x25"`},
		{replace(cleanText, "1.25", "oops"), `line 2, column 2 ("Fz"): "oops"`},
		{replace(cleanText, "\n0,", "\nabout 0,"), `line 2, column 1 ("time")`},
		{replace(cleanText, "\n0,", "\n#DIV/0!,"), `line 2, column 1`},
		{replace(cleanText, "1000", "-inf"), `line 4, column 3 ("Cz"): "-inf" is infinite`},
		{replace(cleanText, "1000", "1e999"), "infinite"},
		{replace(cleanText, "-0.5", "(0.5)"), "line 4, column 2"},
		{replace(cleanText, "-0.5", "0.5-"), "line 4, column 2"},
		{replace(cleanText, "1.25", "1.25 mV", ",2,", ",2 mV,", "-0.5", "-0.5 mV"), `"1.25 mV" is not a plain number`},
		{replace(cleanText, ",3.125", ""), "line 3 has 2 cells where the table has 3"},
		{replace(cleanText, "3.125", "3,125"), `line 3 has "125" in cell 4`},
		{replace(cleanText, ".", ","), "line"},
		{cleanText + "Total,2.75,-231.375\n", "line 5, column 1"},
		{cleanText + cleanText, "repeats the header"},
		{"gene,a,b\nx,1,2\ny,3,4\nz,1,1\nTotal,5,7\n", `"Total", sums up the others`},
		{"a\tb\n1,234\t12\n999\t5,678\n", `line 2: the mark in "1,234" may be`},
		{"a;b\n1,5;2,5\n3,5;4.5\n", `line 3, column 2 ("b"): "4.5" does not have the decimal mark`},
		{"value\n1,5\n1,25\n3,5\n", "the header names 1 columns"},
		{"a,b\n0.5,1,2\n0.7,3,4\n", "the header names 2 columns"},
		{replace(bare, "2.5,3.5", "x,3.5"), "line 1, column 2"},
		{replace(bare, "1.5,2.5,3.5", "1.5"), "line 1 has 1 cells"},
		{"1.5,x\n2.5,3.5\n0.5,1.5\n", "line 1, column 2"},
		{"1.2x\n2.5\n0.5\n", "line 1, column 1"},
		{"12,5,-3,40\n7,05,2,1\n", `line 2: "7,05" may be two numbers or one`},
		{strings.Repeat("1.234\t567\n890\t2.345\n", 30), `line 1: the mark in "1.234" may be`},
		{"a,b\n4,oops\n2,3\n7,1\n", `line 2, column 2 ("b")`},
		{"time,Fz\n", "no rows of numbers"},
		{"# nothing\n\n", "only blank lines and comments"},
		{"time,index\n0,1\n1,2\n", "no channels"},
		{"", "is empty"},
		{"\x00\x01\x02\x03\x04\x05", "no format that icad recognises"},
	} {
		t.Run(c[1], func(t *testing.T) { refusal(t, c[1], Options{}, named("", c[0])) })
	}
}

func TestWhichColumnsAreChannels(t *testing.T) {
	for _, c := range []struct {
		text, option, channels, ignored, rowNames string
	}{
		{text: "1,2,3\n4,5,6\n7,8,9\n", channels: "ch0 ch1 ch2"},
		{text: "1,2\n2,4\n3,6\n", channels: "ch0 ch1"},
		{text: "5\n2\n7\n", channels: "ch0"},
		{text: "0 5 1\n0.5 2 7\n1 4 4\n", channels: "ch0 ch1", ignored: "time"},
		{text: "0 5 1\n0.5 2 7\n1 4 4\n", option: "none", channels: "ch0 ch1 ch2"},
		{text: "1 5 1\n2 2 7\n3 4 4\n", channels: "ch0 ch1", ignored: "index"},
		{text: "ramp,b\n1,5\n2,2\n3,4\n", channels: "ramp b"},
		{text: "A,C,G,T\n1,5,2,9\n2,2,1,3\n3,4,7,5\n", channels: "A C G T"},
		{text: "t,x\n0,5\n0.1,2\n0.2,4\n", channels: "x", ignored: "t"},
		{text: "time,x\n0,5\n0.1,2\n0.2,4\n", option: "none", channels: "time x"},
		{text: "a,b,c\n17,5,1\n12,2,7\n", option: "a", channels: "b c", ignored: "a", rowNames: "17 12"},
		{text: "a,b,c\n17,5,1\n12,2,7\n", option: "2,b", channels: "a", ignored: "b c", rowNames: "1 7"},
		{text: "a\tb\nx\t5\t1\ny\t2\t7\n", channels: "a b", ignored: "name", rowNames: "x y"},
		{text: "x,5,1\ny,2,7\n", channels: "ch0 ch1", ignored: "name", rowNames: "x y"},
		{text: "gene,a,b\n#1,5,1\nMARCH1,2,7\n7,0,1\nTP53,1,1\n", channels: "a b", ignored: "gene", rowNames: "#1 MARCH1 7 TP53"},
		{text: "#OTU ID\ta\tb\nx\t5\t1\ny\t2\t7\n", channels: "a b", ignored: "OTU ID", rowNames: "x y"},
		{text: ",0,1\n0,1.5,2.5\n1,0.5,4.5\n", channels: "0 1", ignored: "index"},
		{text: "0,1,2\n1.5,2.5,1.0\n0.5,4.5,2.0\n", channels: "0 1 2"},
		{text: "0,1\n0.5,2.5\n1.0,4.5\n1.5,0.5\n", channels: "ch0", ignored: "time"},
		{text: "name,400.5,402.5\nx,5,1\ny,2,7\n", channels: "400.5 402.5", ignored: "name", rowNames: "x y"},
		{text: "time,1,2,3\n0,5,1,2\n0.1,2,7,3\n", channels: "1 2 3", ignored: "time"},
		{text: "Fz,Cz,Pz,4\n5.5,1,2,2\n2.5,7,3,1\n", channels: "Fz Cz Pz 4"},
		{text: "a,a,,a-2\n5,1,2,2\n2,7,3,1\n", channels: "a a-3 ch2 a-2"},
		{text: "date,a,kind\n2024-01-01,5,x\n2024-01-02,2,x\n", channels: "a", ignored: "date kind", rowNames: "2024-01-01 2024-01-02"},
		{text: "epoch,time,x\n0,0,5\n0,0.1,2\n1,0,4\n", channels: "x", ignored: "epoch time"},
		{text: "Report,,\n5,1,2\n2,7,3\n", channels: "ch0 ch1 ch2"},
		{text: "GeneID,a,b\n29,5,1\n7157,2,7\n", channels: "a b", ignored: "GeneID", rowNames: "29 7157"},
		{text: "Geneid,Chr,Start,End,Strand,Length,a\nx,1,5,9,+,4,7\ny,1,15,19,-,4,2\nz,X,1;7,3;9,+;+,4,1\n", channels: "a", ignored: "Geneid Chr Start End Strand Length", rowNames: "x y z"},
		{text: "Life Exp,a b\n5,1\n2,7\n", channels: "Life Exp a b"},
	} {
		t.Run(c.text, func(t *testing.T) {
			got := imported(t, Options{IndexColumn: c.option}, named("", c.text))
			wantEqual(t, "channels, ignored columns and row names",
				[]string{strings.Join(got.ChannelNames(), " "), strings.Join(got.IgnoredColumns, " "), strings.Join(got.RowNames, " ")},
				[]string{c.channels, c.ignored, c.rowNames})
		})
	}
	refusal(t, `index_column: the file has no column "z"`, Options{IndexColumn: "z"}, named("", cleanText))
}

func TestWhatLiesAboveAndBesideALongerTable(t *testing.T) {
	whole := func(i int) string { return fmt.Sprintf("%d,%d,%d,%d", i*i%7, i%3, i*5%11, i%2) }
	fractional := func(i int) string { return whole(i) + ".5" }
	timed := func(i int) string { return fmt.Sprintf("%g,%s", float64(i+i/30*9)/4, whole(i)) }
	for _, c := range []struct {
		text               string
		samples            int
		channels, warnings string
	}{
		{lines("0,1,2,3", 50, whole), 50, "0 1 2 3", "numeric_header"},
		{lines("1,2,3,4", 50, whole), 51, "ch0 ch1 ch2 ch3", ""},
		{lines("400,410,420,430", 50, fractional), 50, "400 410 420 430", "numeric_header"},
		{lines("400,410,420.01,430", 50, fractional), 51, "ch0 ch1 ch2 ch3", ""},
		{lines("", 50, timed), 50, "ch0 ch1 ch2 ch3 ch4", "rising_channel"},
		{lines("sec,a,b,c,d\n,500,500,500,500", 30, timed), 30, "a b c d", "skipped_line"},
		{lines("Sample Index,EXG Channel 0,Accel,Other", 50, whole), 50, "EXG Channel 0", ""},
		{lines("%OpenBCI Raw EEG Data", 50, func(i int) string { return whole(i) + "," + whole(i+1) }), 50, "ch0 ch1 ch2 ch3", ""},
	} {
		got := importedText(t, c.text)
		wantEqual(t, c.text[:20], []any{got.Samples, strings.Join(got.ChannelNames(), " "), warningCodes(got)}, []any{c.samples, c.channels, c.warnings})
	}
}

func TestMissingCellsAndEmptyRows(t *testing.T) {
	got := importedText(t, "a,b,c\nNA,,nan\n1,NaN,\n,5,6\n2,3,4\n")
	wantCells(t, got, 3, nan, nan, nan, 1, nan, nan, nan, 5, 6, 2, 3, 4)
	wantEqual(t, "missing", []int64{got.Missing, got.Channels[0].Missing}, []int64{6, 2})
	wantCells(t, importedText(t, ",2.5\n1.5,3\n0.5,7\n"), 2, nan, 2.5, 1.5, 3, 0.5, 7)

	got = importedText(t, "a,b\n1,2\n,\n5,3\n,\n,\n,\n4,1\n,\n,\n,\n")
	wantCells(t, got, 2, 1, 2, 5, 3, nan, nan, nan, nan, nan, nan, 4, 1)
	wantEqual(t, "warnings", warningCodes(got), "empty_rows")
	wantCells(t, importedText(t, "a,b\n,\n,\n,\n4,1\n"), 2, nan, nan, nan, nan, nan, nan, 4, 1)
	wantEqual(t, "warnings", warningCodes(importedText(t, "a,b\n,\n4,1\n")), "empty_rows")
}

func TestNamesGiveTypesAndUnits(t *testing.T) {
	got := importedText(t, "Fz (µV),VEOG [mV],ECG1,EMG chin,Status,Geography (km2)\n1,2,3,4,5,6\n")
	var found []string
	for _, c := range got.Channels {
		found = append(found, string(c.Type)+"/"+c.Unit)
	}
	wantEqual(t, "types and units", found, []string{"/µV", "eog/mV", "ecg/", "emg/", "trigger/", "/"})
	wantEqual(t, "Latin-1", warningCodes(importedText(t, "Fz (\xb5V),b\n1,2\n")), "text_encoding")
}

func TestRowsAsChannels(t *testing.T) {
	got := imported(t, Options{Rows: "channels", SampleRate: 100}, named("", "Fz 1.5e-13 2.25e-13 3.125e-13\nEOG 4.125 5 6\n"))
	wantCells(t, got, 2, 1.5e-13, 4.125, 2.25e-13, 5, 3.125e-13, 6)
	wantEqual(t, "names", got.ChannelNames(), []string{"Fz", "EOG"})
	wantEqual(t, "description", []any{got.Channels[1].Type, got.Channels[0].Step, got.Channels[0].RelativeStep, got.LayoutAssumed, got.SampleRate},
		[]any{dataset.EOG, 0.0, 1e-3, false, 100.0})
	refusal(t, "its rows are samples", Options{Rows: "channels"}, named("", cleanText))
}

// lines joins n lines under a header.
func lines(header string, n int, line func(i int) string) string {
	var text strings.Builder
	text.WriteString(header + "\n")
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

func TestRateAndSegmentsFromTimes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		form     string
		time     func(i float64) float64
		rate     float64
		segments int
		warnings string
	}{
		"rounded":   {"%.3f", func(i float64) float64 { return i / 256 }, 256, 0, ""},
		"coarse":    {"%.2f", func(i float64) float64 { return i / 250 }, 250, 0, ""},
		"audio":     {"%.8f", func(i float64) float64 { return i / 44100 }, 44100, 0, ""},
		"odd":       {"%g", func(i float64) float64 { return i * 0.003 }, 333.333333333333, 0, ""},
		"jittered":  {"%.6f", func(i float64) float64 { return 1.7e9 + i/500 + 1e-4*rng.Float64() }, 500, 0, ""},
		"dropout":   {"%.3f", func(i float64) float64 { return (i + float64(int(i)/2000)) / 250 }, 250, 1, "time_gaps"},
		"epochs":    {"%.4f", func(i float64) float64 { return float64(int(i)%100)/200 - 0.1 }, 200, 29, "time_gaps"},
		"no unit":   {"%.0f", func(i float64) float64 { return 2 * i }, 0.5, 0, "time_unit_assumed"},
		"unordered": {"%.3f", func(float64) float64 { return rng.Float64() }, 0, 0, "uneven_time"},
		"constant":  {"%.3f", func(float64) float64 { return 1 }, 0, 0, "uneven_time"},
	} {
		got := importedText(t, lines("time,x", 3000, func(i int) string { return fmt.Sprintf(c.form+",%d", c.time(float64(i)), i%7) }))
		wantEqual(t, name, []any{got.SampleRate, len(got.Segments), warningCodes(got)}, []any{c.rate, c.segments, c.warnings})
	}
	got := importedText(t, "stamp,x\n2024-03-01 10:00:00.5,1\n2024-03-01 10:00:01,5\n2024-03-01 10:00:01.5,2\n")
	wantEqual(t, "start", got.Start, time.Date(2024, 3, 1, 10, 0, 0, 5e8, time.UTC))
	wantEqual(t, "stated rate", importedText(t, "# Sampling rate: 2.5 kHz\n1,5\n4,2\n").SampleRate, 2500)
}

// What the first rows cannot show must not be misread or dropped.
func TestSurprisesBeyondTheSample(t *testing.T) {
	const n, late = 60_000, 50_000
	table := func(header, usual, surprise string) string {
		return lines(header, n, func(i int) string {
			if i == late {
				return surprise
			}
			return usual
		})
	}
	refusal(t, `line 50002, column 2 ("b"): "x"`, Options{}, named("", table("a,b", "1.5,2.5", "1.5,x")))
	refusal(t, `line 100002, column 1`, Options{}, named("", table("a,b", "1.5,\"two\r\nlines\"", "x,y")))
	wantEqual(t, "late remark", importedText(t, table("a,b,extra", "1.5,2.5,", "1,2,moved")).IgnoredColumns, []string{"extra"})
	wantEqual(t, "late decimal comma", cellsOf(t, importedText(t, table("a;b", "0;0", "1,5;2")))[2*late], 1.5)
	wantEqual(t, "late column", importedText(t, table("0.5,1,", "1.5,2.5,", "1,2,3")).Channels[2].Missing, n)
	refusal(t, "holds 55000 numbers further down", Options{}, named("", lines("a,b", n, func(i int) string {
		return []string{"1.5,wait", "1.5,2"}[min(1, i/5000)]
	})))
}

func TestLongTextIsTheSameOnAnyNumberOfCores(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	var want []float64
	text := lines("name,a,b\r", 40_000, func(i int) string {
		want = append(want, rng.NormFloat64(), float64(rng.IntN(100)))
		return fmt.Sprintf("\"row, \"\"%d\"\"\n.\",%v,%v\r", i, want[2*i], want[2*i+1])
	})
	for _, cores := range []int{1, 5} {
		before := parallel.SetCores(cores)
		got := importedText(t, text)
		parallel.SetCores(before)
		wantCells(t, got, 2, want...)
		wantEqual(t, "last name", got.RowNames[39_999], "row, \"39999\"\n.")
		wantEqual(t, "names after a download", importedText(t, written(t, "csv", "data", got)).RowNames, got.RowNames)
	}
}

func TestDeviceExports(t *testing.T) {
	got := importedText(t, "%OpenBCI Raw EEG Data\n%Number of channels = 2\n%Sample Rate = 250.0 Hz\n%First Column = SampleIndex\n"+
		"0, 1.5, 2.5, 0.040, 12:00:53.329, 1557936053329\n1, 3.5, 4.5, 0.000, 12:00:53.329, 1557936053329\n")
	wantCells(t, got, 2, 1.5, 2.5, 3.5, 4.5)
	wantEqual(t, "OpenBCI", []any{got.SampleRate, got.Channels[0].Unit}, []any{250.0, "µV"})

	got = importedText(t, "TimeStamp,Delta_TP9,RAW_TP9,RAW_AF7,Battery,Elements\n2020-01-01 10:00:00.000,0.5,801.5,790.5,80\n"+
		"2020-01-01 10:00:00.002,,,,,/muse/elements/blink\n2020-01-01 10:00:00.004,0.5,802.5,791.5,80\n2020-01-01 10:00:00.008,0.5,803.5,792.5,80\n")
	wantCells(t, got, 2, 801.5, 790.5, 802.5, 791.5, 803.5, 792.5)
	wantEqual(t, "Mind Monitor", got.Annotations, []dataset.Annotation{{Onset: 0.004, Text: "/muse/elements/blink"}})

	got = importedText(t, labChartBlock("45855,5", "1,5\t2\n0,5\t3,5\t4\t#* go now ")+labChartBlock("45855,75", "5\t6\n0,5\t7\tNaN"))
	wantCells(t, got, 2, 1.5, 2, 3.5, 4, 5, 6, 7, nan)
	wantEqual(t, "LabChart", []any{got.SampleRate, got.ChannelNames(), got.Channels[0].Unit, got.Channels[1].Unit, got.Start},
		[]any{2.0, []string{"Flow", "P"}, "mV", "cmH2O", time.Date(2025, 7, 17, 12, 0, 0, 0, time.UTC)})
	wantEqual(t, "blocks", got.Segments, []dataset.Segment{{Sample: 2, Gap: 6*3600 - 1}})
	wantEqual(t, "comments", got.Annotations, []dataset.Annotation{{Onset: 0.5, Text: "go now"}})
	block := labChartBlock("45855", "1\t2\n0,5\t3\t4")
	refusal(t, "block at line 8", Options{}, named("", block+replace(block, "0,5 s", "0,1 s")))
}

func labChartBlock(day, rows string) string {
	return "Interval=\t0,5 s\nExcelDateTime=\t" + day + "\t17/07/25\nChannelTitle=\tFlow\tP\nRange=\t500,0 mV\t10 V\nUnitName=\t*\tcmH2O\n0\t" + rows + "\n"
}

func TestCSVDownloadKeepsTextAsText(t *testing.T) {
	got := importedText(t, "who;Time;=1+1;-5;a,b\n@cmd;0,5;1;2;\n\"x\"\"y\";1,0;0,1;-0;1e300\n")
	text := written(t, "csv", "cleaned", got)
	wantEqual(t, "download", text, "who,Time,'=1+1,-5,\"a,b\"\n'@cmd,0.5,1,2,NaN\n\"x\"\"y\",1.0,0.1,-0,1e+300\n")
	again := importedText(t, text)
	wantEqual(t, "names", []any{again.ChannelNames(), again.RowNames}, []any{got.ChannelNames(), got.RowNames})
}
