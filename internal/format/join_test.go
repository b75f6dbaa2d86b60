package format

import "testing"

func TestJoinedRecordingsKeepWhatEachKnew(t *testing.T) {
	want := eventful()
	files := append(write(t, "vhdr", want), write(t, "vhdr", want)...)
	files[3].Name = "other.vhdr"
	one, got := read(t, files[:3]...), imported(t, Options{Join: "channels"}, files...)
	wantTiming(t, got, one, 0)
	wantEqual(t, "format and start", []any{got.Format, got.Start}, []any{one.Format, one.Start})
	for j, c := range one.Channels {
		g := got.Channels[len(one.Channels)+j]
		wantEqual(t, "channel", []any{g.Name, g.Type, g.Unit}, []any{"other_" + c.Name, c.Type, c.Unit})
		wantEqual(t, "values", columnOf(t, got, len(one.Channels)+j), columnOf(t, one, j))
	}
	refused(t, "join=channels", files...)
}

func TestJoinedTables(t *testing.T) {
	join := Options{Join: "channels"}
	sparse := named("s.npz", sparseNPZ("csc", 2))
	got := imported(t, join, sparse, sparse)
	wantCells(t, got, 4, 0, 0, 0, 0, 0, 8, 0, 8, 7, 0, 7, 0)
	wantEqual(t, "sparse", got.Sparse, true)

	got = imported(t, join, named("a.csv", "time,x\n0,5\n0.1,2\n0.2,4\n"), sparse)
	wantCells(t, got, 3, 5, 0, 0, 2, 0, 8, 4, 7, 0)
	wantEqual(t, "description", []any{got.Format, got.ChannelNames(), got.IgnoredColumns, got.SampleRate},
		[]any{"mixed", []string{"x", "s_ch0", "s_ch1"}, []string{"time"}, 10.0})

	refusal(t, "same rate", join, named("", cleanText), named("", replace(cleanText, "0.00", "0.")))
	refusal(t, `"b.csv": line 3`, join, sparse, named("b.csv", replace(cleanText, "3.125", "x")))
}
