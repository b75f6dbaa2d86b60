package format

import (
	"testing"
)

func TestJSON(t *testing.T) {
	wantCells(t, importedText(t, "\ufeff [[1, 2.5e0],\r\n [null, NaN]]\n"), 2, 1, 2.5, nan, nan)
	wantCells(t, importedText(t, "[1, 2, 3]"), 1, 1, 2, 3)
	const object = `{"channel_names": ["a", "EOG"], "data": [[1, 2], [3, 4], [5, 6]], "sample_rate": 250}`
	for rows, text := range map[string]string{"": object, "channels": replace(object, "[1, 2], [3, 4], [5, 6]", "[1, 3, 5], [2, 4, 6]")} {
		got := imported(t, Options{Rows: rows}, named("", text))
		wantCells(t, got, 2, 1, 2, 3, 4, 5, 6)
		wantEqual(t, "description", []any{got.ChannelNames(), got.SampleRate, got.LayoutAssumed}, []any{[]string{"a", "EOG"}, 250.0, false})
	}
	for saying, text := range map[string]string{
		"row 1 (from 0) has 1 values": "[[1,2],[3]]", "row 1 (from 0) has more": "[[1],[2,3]]", "row 0, column 1": `[[1,"2"]]`,
		"Infinity": "[[1,Infinity]]", "is infinite": "[[1e999]]", "the end of the file": "[[1]]\n[[2]]", "is empty": "[]",
		`unknown field "rate"`: `{"rate": 1}`, `no "data"`: "{}", "twice": `{"data": [[1]], "data": [[2]]}`, "// note": "// note\n[[1]]",
		"has 3 names": replace(object, `"a"`, `"a", "b"`), "sample_rate has the wrong type": replace(object, "250", `"250"`),
	} {
		refusal(t, saying, Options{}, named("", text))
	}
	wantEqual(t, "download", written(t, "json", "x", tableOf(2, 1, 0.1, nan, -2e-9)), `{"shape":[2,2],"columns":["ch0","ch1"],"data":[[1,0.1],[null,-2e-09]]}`+"\n")
}
