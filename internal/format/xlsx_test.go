package format

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
)

func workbook(t testing.TB, sheets map[string][][]any) string {
	t.Helper()
	book := excelize.NewFile()
	for name, rows := range sheets {
		_, err := book.NewSheet(name)
		must(t, err)
		for i, row := range rows {
			must(t, book.SetSheetRow(name, fmt.Sprint("B", i+2), &row))
		}
	}
	out, err := book.WriteToBuffer()
	must(t, err)
	return out.String()
}

func TestExcel(t *testing.T) {
	noon := time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)
	rows := [][]any{{"Session 3"}, {}, {"when", "Fz", "C\nz"}, {noon, 0.123456789012345, -2}, {noon.Add(2 * time.Second), "1.5"}, {noon.Add(4 * time.Second), 1e-13, 7}}
	notes := [][]any{{"Subject", 12}}
	got := importedText(t, workbook(t, map[string][][]any{"Notes": notes, "EEG": rows}))
	wantCells(t, got, 2, 0.123456789012345, -2, 1.5, nan, 1e-13, 7)
	wantEqual(t, "description", []any{got.Format, got.ChannelNames(), got.IgnoredColumns, got.SampleRate, got.Start},
		[]any{"xlsx", []string{"Fz", "C z"}, []string{"when"}, 0.5, noon})

	two := named("", workbook(t, map[string][][]any{"a": rows, "b": {{"x", "y"}, {1, 2}, {3, "oops"}, {5, 6}}}))
	wantEqual(t, "picked sheet", imported(t, Options{Variable: "A"}, two).Samples, 3)
	refusal(t, "2 sheets of the workbook hold tables", Options{}, two)
	refusal(t, `sheet "b": row 4, column 3 ("y"): "oops"`, Options{Variable: "b"}, two)
	refusal(t, `no sheet "c"`, Options{Variable: "c"}, two)
}

func TestExcelDatesAndTruthValuesAreNotNumbers(t *testing.T) {
	rows := [][]any{{"a", "ok", "b"}}
	for i := range 100 {
		rows = append(rows, []any{45_000 + i%2*(i%5), i%3 == 0, 0.5 * float64(i%7)})
	}
	got := importedText(t, workbook(t, map[string][][]any{"Sheet1": rows}))
	wantEqual(t, "channels and ignored columns", [][]string{got.ChannelNames(), got.IgnoredColumns}, [][]string{{"a", "b"}, {"ok"}})

	for _, row := range []int{1, 90} {
		typed := slices.Clone(rows)
		typed[row] = []any{45_000, true, time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)}
		refusal(t, fmt.Sprintf(`row %d, column 4 ("b"): "2024-03-01`, row+2), Options{}, named("", workbook(t, map[string][][]any{"Sheet1": typed})))
		typed[row] = []any{true, true, 2.5}
		refusal(t, fmt.Sprintf(`row %d, column 2 ("a"): "true"`, row+2), Options{}, named("", workbook(t, map[string][][]any{"Sheet1": typed})))
	}
}

func TestAColumnOfASheetMayBeginLate(t *testing.T) {
	var rows [][]any
	for i := range 400 {
		rows = append(rows, []any{i % 7, i % 3, i % 5}[:2+min(1, i/100)])
	}
	got := importedText(t, workbook(t, map[string][][]any{"Sheet1": rows}))
	wantEqual(t, "shape and missing cells", []int{got.Samples, len(got.Channels), int(got.Missing)}, []int{400, 3, 100})
}

func TestDurationsInASheetAreDays(t *testing.T) {
	rows := [][]any{{"time", "a", "b"}}
	for i := range 100 {
		rows = append(rows, []any{float64(i) / 250 / 86400, i % 7, i % 3})
	}
	wantEqual(t, "rate", importedText(t, workbook(t, map[string][][]any{"Sheet1": rows})).SampleRate, 250.0)
}
