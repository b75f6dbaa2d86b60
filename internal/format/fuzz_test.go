package format

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"runtime/metrics"
	"testing"

	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/matfile"
)

// samples returns a valid file of each format that states its own length.
func samples(t testing.TB) map[string]string {
	matrix := npy(">f4", "2, 2", []float32{1, 2, 3, 4})
	small, _ := noise(4, 2, "a", "b")
	return map[string]string{
		"edf":   discontinuousEDF("+10.75"),
		"bdf":   statusBDF(),
		"nii":   singleNIfTI(binary.BigEndian, 3, 2, 1, 2),
		"mat 4": sparse4(3, 2),
		"mat 6": string(nestedMAT()),
		"mat 7": string(compressedMAT(nestedMAT())),
		"set":   written(t, "set", "data", small),
		"npy":   matrix,
		"npz":   zipped("x.npy", matrix, "channel_names.npy", npy("<U1", "2,", []rune("ab")), "fs.npy", npy("|u1", "", "d")),
		"wav":   wav(wavPCM, 2, 16, []int16{1, 2, 3, 4}),
		"json":  `{"channel_names": ["a", "b"], "sample_rate": 2, "data": [[1, 2.5], [null, 4]]}`,
		"mtx":   sparseText[:len(sparseText)-1],
		"gz":    gzipped(cleanText),
		"xlsx":  workbook(t, map[string][][]any{"Sheet1": {{"a", "b"}, {1, 2.5}}}),
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for name, file := range samples(t) {
		importedText(t, file)
		// The first few bytes of anything are just a short text.
		for n := len("MATLAB 5.0"); n < len(file); n += 1 + len(file)/500 {
			if _, err := tryImport(t, Options{}, named("", file[:n])); fault.CodeOf(err) != fault.Invalid {
				t.Errorf("%s cut to %d of %d bytes: %v", name, n, len(file), err)
			}
		}
	}
}

// fuzz gives a reader any bytes, in either orientation. Wrap makes a file of them.
func fuzz(f *testing.F, format string, wrap func(string) string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, content string, transposed bool) {
		opts := Options{Format: format}
		if transposed {
			opts.Rows = "channels"
		}
		survive(t, opts, named("", wrap(content)))
	})
}

// survive checks what must hold for any bytes: a refusal is the user's to read, memory follows
// the input and not its claims, and what is read is consistent and can be downloaded.
func survive(t *testing.T, opts Options, files ...File) {
	t.Helper()
	wantUsersError := func(err error) {
		if code := fault.CodeOf(err); err != nil && code != fault.Invalid && code != fault.TooLarge {
			t.Fatalf("the error is not one for users: %v", err)
		}
	}
	opts.MaxBytes = 1 << 20
	before := allocated()
	table, err := tryImport(t, opts, files...)
	if wantUsersError(err); err != nil {
		if spent := allocated() - before; spent > 64<<20 {
			t.Errorf("allocated %d MiB to refuse it", spent>>20)
		}
		return
	}
	rows, cols := table.Values.Dims()
	if rows != table.Samples || cols != len(table.Channels) || len(table.RowNames) != 0 && len(table.RowNames) != rows {
		t.Fatalf("the matrix is %d × %d, but it is described as %+v", rows, cols, table.Meta)
	}
	_, err = json.Marshal(table.Meta)
	must(t, err)
	if rows*cols < 1<<20 {
		must(t, csvFormat.Write(t.Context(), io.Discard, "data", table))
		if own, _ := Lookup(table.Format); own.Write != nil {
			wantUsersError(own.Write(t.Context(), io.Discard, "data", table))
		}
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func asItIs(content string) string { return content }

func FuzzText(f *testing.F) {
	fuzz(f, "csv", asItIs, cleanText, "sep=;\n# c\nTitle;;\n;a;b\n-;µV;mV\n\"x\ny\";1,5;1.234,5\n;;\nz;NA;-2e3\n", "a b\nx 1 2\ny 3 4 # go\n",
		"t,x\n2024-03-01 10:00:00.5+01:00,1\n2024-03-01 10:00:01 PM,5\n", labChartBlock("45855", "1\t2\n0,5\t3\t4\t#* go"),
		"%OpenBCI\n%Number of channels = 1\n%Sample Rate = 250 Hz\n0, 1.5, 2\n", "TimeStamp,RAW_TP9,Elements\n1:00:00,1\n1:00:01,,x\n1:00:02,2\n")
}

func FuzzGCT(f *testing.F) {
	fuzz(f, "gct", asItIs, gctText, "#1.3\n1\t1\t1\t1\nid\tx\ta\nd\t\t1\ng\ty\t2\n")
}

func FuzzJSON(f *testing.F) { fuzz(f, "json", asItIs, samples(f)["json"], "[1,2]") }

func FuzzNPY(f *testing.F) { fuzz(f, "npy", asItIs, samples(f)["npy"]) }

func FuzzWAV(f *testing.F) {
	long, _ := wavHeader(1<<30, 1, 8000)
	fuzz(f, "wav", asItIs, samples(f)["wav"], string(long))
}

func FuzzMatrixMarket(f *testing.F) {
	fuzz(f, "mtx", asItIs, sparseText, "%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n2\n3\n")
}

// Checksums stop most changes to an archive at the door, so these also change one member of a sound one.
func FuzzNPZ(f *testing.F) { fuzz(f, "npz", asItIs, samples(f)["npz"], sparseNPZ("csr", 0)) }

func FuzzNPZMember(f *testing.F) {
	pair := npy("<i4", "2,", []int32{0, 1})
	fuzz(f, "npz", func(member string) string {
		if len(member)%2 == 0 {
			return zipped("indptr.npy", member, "indices.npy", pair, "data.npy", pair, "format.npy", npy("|S3", "", "csr"), "shape.npy", npy("|u1", "2,", "\x02\x02"))
		}
		return zipped("x.npy", npy("|u1", "2, 2", "abcd"), "channel_names.npy", member, "fs.npy", member)
	}, npy("<i4", "3,", []int32{0, 1, 2}), npy(">U1", "2,", []rune("ab"))+" ")
}

func FuzzExcel(f *testing.F) {
	const main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	const relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	link := func(kind, target string) string {
		return `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"><Relationship Id="r" Type="` + relations + "/" + kind + `" Target="` + target + `"/></Relationships>`
	}
	wrap := func(rows string) string {
		return zipped("_rels/.rels", link("officeDocument", "xl/workbook.xml"), "xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/sheet1.xml"),
			"xl/workbook.xml", `<workbook xmlns="`+main+`" xmlns:r="`+relations+`"><sheets><sheet name="a" sheetId="1" r:id="r"/></sheets></workbook>`,
			"xl/worksheets/sheet1.xml", `<worksheet xmlns="`+main+`"><sheetData>`+rows+`</sheetData></worksheet>`)
	}
	const rows = `<row r="1"><c r="A1" t="inlineStr"><is><t>a</t></is></c></row><row r="2"><c r="A2" s="0" t="n"><v>1.5</v></c></row>`
	wantCells(f, importedText(f, wrap(rows)), 1, 1.5)
	fuzz(f, "xlsx", wrap, rows)
}

func FuzzEDF(f *testing.F) { fuzz(f, "edf", asItIs, mixedEDF(-1), samples(f)["edf"]) }

func FuzzBDF(f *testing.F) { fuzz(f, "bdf", asItIs, samples(f)["bdf"]) }

func FuzzMAT(f *testing.F) {
	fuzz(f, "mat", asItIs, string(labelledMAT()), samples(f)["mat 6"], samples(f)["mat 7"], samples(f)["mat 4"],
		written(f, "mat", "x", importedText(f, samples(f)["mat 4"])))
}

func FuzzNIfTI(f *testing.F) {
	fuzz(f, "nii", asItIs, samples(f)["nii"], singleNIfTI(binary.LittleEndian, 3, 4))
}

func FuzzTenX(f *testing.F) {
	f.Add("id\tA\nid\tB\n", "x\ny\n")
	f.Fuzz(func(t *testing.T, features, barcodes string) {
		matrix := named("matrix.mtx", "%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 2 3\n")
		survive(t, Options{}, matrix, named("features.tsv", features), named("barcodes.tsv", barcodes))
	})
}

func FuzzEEGLAB(f *testing.F) {
	f.Add(flatSet(counting(2, 2, 3), 2, 3), []byte{})
	f.Add(flatSet(matfile.Text("a.fdt"), 4, 1), make([]byte, 32))
	f.Fuzz(func(t *testing.T, set, fdt []byte) {
		files := []File{named("a.set", set), named("a.fdt", fdt)}
		survive(t, Options{Format: "eeglab"}, files[:1+min(1, len(fdt))]...)
	})
}

func FuzzBrainVision(f *testing.F) {
	f.Add(vhdr(binaryCommon, ""), vmrk, make([]byte, 1200))
	f.Add(vhdr("DataOrientation=VECTORIZED", "[ASCII Infos]\nSkipColumns=1"), vmrk, []byte("a 1.5 2\nb 3 4e1\n"))
	f.Fuzz(func(t *testing.T, header, markers string, data []byte) {
		survive(t, Options{Format: "brainvision"}, named("rest.vhdr", header), named("rest.vmrk", markers), named("rest.eeg", data))
	})
}
