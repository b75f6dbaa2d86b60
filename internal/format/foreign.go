package format

import (
	"bytes"

	"github.com/icad-project/icad/internal/fault"
)

// foreign is a format that icad knows by its signature and does not read.
type foreign struct {
	offset          int
	signature       string
	name, howToSave string
}

const (
	saveAsText   = "save the table as CSV, or with numpy.save"
	saveWithMNE  = `open it in MNE and call raw.export("recording.edf"), or save raw.get_data().T with numpy.save`
	convertAudio = "convert it to WAV, for example with: ffmpeg -i FILE out.wav"
	unpackFirst  = "unpack it first; gzip is the one compression that icad undoes"
)

var foreigners = []foreign{
	{0, "MATLAB 7.3 MAT-file", "a MAT 7.3 (HDF5) file", `save it again in MATLAB with save(name, "-v7"); in EEGLAB, turn off the option to save as version 7.3`},
	{124, "\x00\x02IM", "a MAT 7.3 (HDF5) file", `save it again in MATLAB with save(name, "-v7")`}, // Early ones say 7.0 in their text.
	{0, "\x89HDF\r\n\x1a\n", "an HDF5 file (such as .h5, .h5ad, .nwb or .loom)", "read the matrix with h5py or anndata, and save it with numpy.save or, if it is sparse, scipy.io.mmwrite"},
	{512, "\x89HDF\r\n\x1a\n", "an HDF5 file", "read the matrix with h5py, and save it with numpy.save"},
	{0, "\x00\x00\x00\x64\x00\x00\x00\x1f\x00\x00\x00\x14", "a FIF file", saveWithMNE},
	{0, "PAR1\x15", "a Parquet file", `export it with pandas.read_parquet(name).to_csv("table.csv", index=False)`},
	{0, "ARROW1\x00\x00", "an Arrow (Feather) file", `export it with pandas.read_feather(name).to_csv("table.csv", index=False)`},
	{0, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an Excel 97-2003 or password-protected workbook", "save it as .xlsx with no password, or as CSV"},
	{30, "mimetypeapplication/vnd.oasis.opendocument", "an OpenDocument file", "save it as .xlsx or CSV"},
	{0, "RDX2\n", "an R workspace (.RData)", "load it in R, and save the matrix with write.csv or Matrix::writeMM"},
	{0, "RDX3\n", "an R workspace (.RData)", "load it in R, and save the matrix with write.csv or Matrix::writeMM"},
	{0, "X\n\x00\x00\x00", "an R object (.rds)", "load it with readRDS, and save the matrix with write.csv or Matrix::writeMM"},
	{0, "\x80\x04\x95", "a Python pickle", saveAsText},
	{0, "\x80\x05\x95", "a Python pickle", saveAsText},
	{0, "SQLite format 3\x00", "an SQLite database", saveAsText},
	{0, "$FL2@(#)", "an SPSS file", saveAsText},
	{0, "<stata_dta>", "a Stata file", saveAsText},
	{0, "CDF\x01", "a NetCDF file", saveAsText},
	{0, "CDF\x02", "a NetCDF file", saveAsText},
	{0, "# Created by Octave", "a file in Octave's text format", `save it again with save("-v7", name)`},
	{0, "Octave-1-", "a file in Octave's binary format", `save it again with save("-v7", name)`},
	{0, "\xff\xfe\x00\x00", "UTF-32 text", "save it as UTF-8"},
	{0, "GDF 1.", "a GDF recording", saveWithMNE},
	{0, "GDF 2.", "a GDF recording", saveWithMNE},
	{0, "Version 3.0\x00", "a Neuroscan recording", saveWithMNE},
	{0, "MEG41CP\x00", "a CTF recording", saveWithMNE},
	{0, "XDF:", "an XDF recording", "read the stream with pyxdf, and save its time_series with numpy.save"},
	{128, "DICM", "a DICOM image", "convert the series to NIfTI with dcm2niix"},
	{0, "fLaC\x00", "FLAC audio", convertAudio},
	{0, "OggS\x00", "Ogg audio", convertAudio},
	{0, "ID3\x03", "MP3 audio", convertAudio},
	{0, "ID3\x04", "MP3 audio", convertAudio},
	{0, "FORM\x00", "AIFF audio", convertAudio},
	{4, "ftypM4A", "MPEG-4 audio", convertAudio},
	{4, "1AY&SY", "a bzip2 archive", unpackFirst},
	{0, "\xfd7zXZ\x00", "an xz archive", unpackFirst},
	{0, "\x28\xb5\x2f\xfd", "a Zstandard archive", unpackFirst},
	{0, "7z\xbc\xaf\x27\x1c", "a 7-Zip archive", unpackFirst},
	{257, "ustar\x00", "a tar archive", "unpack it, and send the files of one recording together"},
	{257, "ustar  \x00", "a tar archive", "unpack it, and send the files of one recording together"},
	{0, "%PDF-", "a PDF document", saveAsText},
	{0, `{\rtf`, "a rich text document", "save it as plain text"},
	{0, "\x89PNG\r\n", "a PNG image", "save the pixels with numpy.save"},
	{0, "<!DOCTYPE html", "a web page", "check that the download gave the data, and not the page that offers it"},
	{0, "version https://git-lfs", "a Git LFS pointer", "fetch the data with: git lfs pull"},
}

func refuseForeign(f File, head []byte) error {
	for _, other := range foreigners {
		if len(head) > other.offset && bytes.HasPrefix(head[other.offset:], []byte(other.signature)) {
			return fault.Invalidf("", "%s is %s, which icad does not read; %s", f.label(), other.name, other.howToSave)
		}
	}
	return nil
}
