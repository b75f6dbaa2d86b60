package format

import (
	"bytes"
	"encoding/binary"
	"io"
	"strings"
	"testing"

	"github.com/icad-project/icad/internal/dataset"
)

func wav(encoding, channels, bits uint16, samples any) string {
	data := packed(binary.LittleEndian, samples)
	return packed(binary.LittleEndian, "RIFF", uint32(48+len(data)), "WAVELIST", uint32(3), "abc\x00fmt ", uint32(16), encoding, channels,
		uint32(8000), uint32(1000*channels*bits), channels*bits/8, bits, "data", uint32(len(data)), data)
}

func TestWAV(t *testing.T) {
	left, right := wav(wavPCM, 1, 16, []int16{-32768, 16384}), wav(wavFloat, 1, 32, []float32{0.25, 2})
	got := imported(t, Options{}, named("takes/left.wav", left), named("right.wav.gz", gzipped(right)))
	wantCells(t, got, 2, -1, 0.25, 0.5, 2)
	wantEqual(t, "description", []any{got.ChannelNames(), got.SampleRate, got.Channels[0].Step, got.LayoutAssumed}, []any{[]string{"left", "right"}, 8000.0, 0x1p-15, false})
	wantCells(t, importedText(t, replace(left, "data\x04\x00\x00\x00", "data\xff\xff\xff\xff")), 1, -1, 0.5)
	wantCells(t, importedText(t, left+"LIST\x02\x00\x00\x00ab"), 1, -1, 0.5)
	refusal(t, "same length and rate", Options{}, named("a", left), named("b", wav(wavPCM, 1, 8, "abc")))
	refusal(t, "not parts of one recording", Options{}, named("a", left), named("b", wav(wavPCM, 2, 8, "abcd")))
	refusal(t, "compressed", Options{}, named("", wav(7, 1, 8, "ab")))
	refusal(t, "promises", Options{}, named("", replace(left, "data\x04\x00\x00\x00", "data\x00\x00\x00\x40")))
}

func TestWAVDownloadsDoNotClip(t *testing.T) {
	single := func(v float64) float64 { return float64(float32(v)) }
	play := func(name string, values ...float64) *dataset.Table {
		table := tableOf(2, values...)
		table.SampleRate = 16000
		return importedText(t, written(t, "wav", name, table))
	}
	wantCells(t, play("sources", 8, 0.25, -4, -0.5), 2, single(0.9), single(0.45), single(-0.45), single(-0.9))
	wantCells(t, play("cleaned", -1, 0.25, 0.5, nan), 2, -1, 0.25, 0.5, 0)
	wantCells(t, play("cleaned", 4, 1, -2, 0), 2, single(0.9), single(0.225), single(-0.45), 0)
	if err := writeWAV(t.Context(), io.Discard, "sources", tableOf(1, 1)); err == nil || !strings.Contains(err.Error(), "sample_rate") {
		t.Errorf("without a rate: %v", err)
	}
	// A file past 4 GiB is RF64. Its header is checked against a source that only claims that size.
	header, err := wavHeader(1<<30, 2, 48000)
	must(t, err)
	long, err := readWAV(t.Context(), File{SectionReader: io.NewSectionReader(bytes.NewReader(append(header, make([]byte, headSize)...)), 0, int64(len(header))+8<<30)}, nil, Options{})
	must(t, err)
	rows, _ := long.Values.Dims()
	wantEqual(t, "RF64", []any{string(header[:4]), rows}, []any{"RF64", 1 << 30})
}
