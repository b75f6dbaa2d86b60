package format

import (
	"testing"
)

const gctText = "#1.2\n2\t2\nName\tDescription\ttime\tb\n7157\t5' \"end\t1\t2.5\n920\t\t\t4\n"

func TestGCT(t *testing.T) {
	for _, text := range []string{gctText, "#1.3\n2\t2\t0\t1\nid\ttime\tb\ndose\t10\t20\n7157\t1\t2.5\n920\tNA\t4\n"} {
		got := importedText(t, text)
		wantCells(t, got, 2, 1, 2.5, nan, 4)
		wantEqual(t, "names", []any{got.Format, got.RowNames, got.ChannelNames()}, []any{"gct", []string{"7157", "920"}, []string{"time", "b"}})
	}
	refusal(t, "promises 3 rows", Options{}, named("", replace(gctText, "2\t2\n", "3\t2\n")))
}
