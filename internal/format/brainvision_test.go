package format

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/icad-project/icad/internal/dataset"
)

func vhdr(common, more string) string {
	return strings.ReplaceAll(`Brain Vision Data Exchange Header File Version 1.0
[Common Infos]
DataFile=C:\Raw\rest.eeg
MarkerFile=rest.vmrk
NumberOfChannels=2
SamplingInterval=4000
`+common+`
[Channel Infos]
; Ch1=a comment
Ch1=Fp1\1a,,0.5,µV
Ch2=GSR,,,µS
[Coordinates]
Ch1=1,-90,-90
Ch2=0,0,0
`+more+`
[Comment]
NumberOfChannels=64
`, "\n", "\r\n")
}

const binaryCommon = "DataFormat=BINARY"

func TestBrainVisionEncodingsAgree(t *testing.T) {
	little, big := binary.LittleEndian, binary.BigEndian
	const vectorized, infos = "\nDataOrientation=VECTORIZED", "[Binary Infos]\nBinaryFormat="
	for name, c := range map[string]struct{ common, more, data string }{
		"default":    {binaryCommon, "", packed(little, []int16{2, 10, 4, 20, 6, 300})},
		"unsigned":   {binaryCommon, infos + "UINT_16", packed(little, []uint16{2, 10, 4, 20, 6, 300})},
		"big-endian": {binaryCommon, infos + "INT_32\nUseBigEndianOrder=YES", packed(big, []int32{2, 10, 4, 20, 6, 300})},
		"vectorized": {binaryCommon + vectorized + "\nDataPoints=3", infos + "IEEE_FLOAT_32", packed(little, []float32{2, 4, 6, 10, 20, 300})},
		"framed":     {binaryCommon, infos + "INT_16\nDataOffset=3\nTrailerSize=2", "abc" + packed(little, []int16{2, 10, 4, 20, 6, 300}) + "de"},
		"text":       {"DataFormat=ASCII", "[ASCII Infos]\nSkipLines=1", "Fp1 GSR\r\n 2.0  10\r4\t20\n6,3e2\r\n\r\n"},
		"text lines": {"DataFormat=ASCII" + vectorized, "[ASCII Infos]\nDecimalSymbol=,\nSkipColumns=1", "Fp1 2,00 4,00 6,00\nGSR 10,00 20,00 300,00"},
	} {
		got := read(t, named("rest.eeg", c.data), named("rest.vhdr", vhdr(c.common, c.more)))
		wantEqual(t, name, valuesOf(t, got).RawMatrix().Data, []float64{1, 10, 2, 20, 3, 300})
		wantEqual(t, name+": warns of the markers", warns(got, "markers_missing"), true)
	}
}

func TestBrainVisionHeaderInAnyCodePage(t *testing.T) {
	header := vhdr(binaryCommon, "")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(header)
	must(t, err)
	for _, text := range []string{header, "\ufeff" + header, strings.ReplaceAll(header, "µ", "\xb5"), wide} {
		got := read(t, named("rest.vhdr", text), named("rest.eeg", codes(2, 1, 2)))
		eeg, skin := got.Channels[0], got.Channels[1]
		wantEqual(t, "first", []any{eeg.Name, eeg.Unit, eeg.Type, eeg.Step}, []any{"Fp1,a", "µV", dataset.EEG, 0.5})
		wantEqual(t, "second", []any{skin.Unit, skin.Type, skin.Position == nil}, []any{"µS", dataset.Misc, true})
		wantNear(t, "towards the nose", eeg.Position[1], 1, 1e-12)
	}
}

const vmrk = `Brain Vision Data Exchange Marker File, Version 1.0
[Marker Infos]
Mk1=New Segment,,1,1,0,20200229100000500000
Mk2=Stimulus,S  1,26,1,0
Mk3=Bad Interval,Userdefined,51,25,0
Mk4=New Segment,,251,1,0,20200229100011500000
Mk5=Comment,late,9000,1,0
`

func TestBrainVisionMarkersOfARenamedRecording(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{"sub-01.vhdr": vhdr(binaryCommon, ""), "sub-01.vmrk": vmrk, "sub-01.eeg": strings.Repeat("\x01\x02", 1000)} {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	got := read(t, fromDisk(t, filepath.Join(folder, "sub-01.vhdr"))...)
	wantEqual(t, "start", got.Start, time.Date(2020, 2, 29, 10, 0, 0, 500e6, time.UTC))
	wantEqual(t, "segments", got.Segments, []dataset.Segment{{Sample: 250, Gap: 10}})
	wantEqual(t, "annotations", got.Annotations, []dataset.Annotation{
		{Onset: 0.1, Duration: 0.004, Text: "Stimulus/S  1"},
		{Onset: 0.2, Duration: 0.1, Text: "Bad Interval/Userdefined", Bad: true},
		{Onset: 1, Duration: 0.004, Text: "New Segment/"},
	})
	wantEqual(t, "warns of the late marker", warns(got, "markers_outside"), true)
	wantTiming(t, read(t, write(t, "vhdr", got)...), got, 0)
}

func TestBrainVisionRefusals(t *testing.T) {
	data := named("rest.eeg", codes(2, 1, 2, 3, 4))
	for saying, header := range map[string]string{
		"claims 4000000000 samples": vhdr(binaryCommon+"\nDataPoints=4000000000", ""),
		"Ch3":                       vhdr(binaryCommon+"\nNumberOfChannels=2000000000", ""),
		"it lists Ch2":              vhdr(binaryCommon+"\nNumberOfChannels=1", ""),
		"TIMEDOMAIN":                vhdr(binaryCommon+"\nDataType=FREQUENCYDOMAIN", ""),
		"ends inside a sample":      vhdr(binaryCommon, "[Binary Infos]\nDataOffset=1"),
		"line 1":                    vhdr("DataFormat=ASCII", ""),
	} {
		refused(t, saying, named("rest.vhdr", header), data)
	}
}
