package format

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zip"
	"github.com/xuri/excelize/v2"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/delimited"
)

// A sheet holds a table as people lay it out, like a text file. So it is turned into
// tab-separated text, a line for each row, and read by the same rules.
var xlsxFormat = &Format{
	Name:       "xlsx",
	MediaTypes: []string{"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
	Extensions: []string{".xlsx", ".xlsm"},
	Recognize:  func(head []byte) bool { return bytes.HasPrefix(head, []byte(zipMagic)) },
	Takes:      RowsOption | VariableOption | IndexColumnOption,
	Read:       readXLSX,
}

const (
	// maxWorkbook is lower than the limit on uploads, because excelize holds the packed file in memory.
	maxWorkbook = 256 << 20
	// previewRows are the rows by which a sheet is chosen and its dates are found.
	previewRows = 60
)

func readXLSX(ctx context.Context, main File, _ []File, opts Options) (table *dataset.Table, err error) {
	unpacked, err := checkWorkbook(main, opts)
	if err != nil {
		return nil, err
	}
	text := opts.newSpool()
	sheet, err := convertWorkbook(ctx, text, main, unpacked, opts)
	if err != nil {
		return nil, damaged("the workbook", err)
	}
	settings := opts.delimited()
	settings.Separator, settings.Ragged = '\t', true
	table, err = delimited.Read(ctx, text.Section(), settings)
	if e, ok := errors.AsType[*fault.Error](err); ok {
		e.Message = fmt.Sprintf("sheet %q: %s", sheet, lineWord.ReplaceAllString(e.Message, "row $1"))
	}
	return table, err
}

var lineWord = regexp.MustCompile(`\bline (\d)`)

// checkWorkbook refuses other archives, and returns the workbook's unpacked size. It
// tests every checksum, because excelize takes a damaged sheet for a shorter one.
func checkWorkbook(f File, opts Options) (unpacked int64, err error) {
	archive, err := zip.NewReader(f, f.Size())
	if err != nil {
		return 0, damaged("the zip archive or workbook", err)
	}
	if !slices.ContainsFunc(archive.File, func(m *zip.File) bool { return strings.HasSuffix(strings.ToLower(m.Name), "workbook.xml") }) {
		return 0, fault.Invalidf("", "%s is a zip archive, but not an .xlsx workbook or an .npz file; unpack it and send the data file, or save it as .xlsx or CSV", f.label())
	}
	if f.Size() > maxWorkbook {
		return 0, fault.Newf(fault.TooLarge, "the workbook is larger than the limit of %d MiB for workbooks; save the sheet as CSV", maxWorkbook>>20)
	}
	for _, member := range archive.File {
		size := int64(min(member.UncompressedSize64, math.MaxInt64))
		if err := opts.charge(size); err != nil {
			return 0, err
		}
		unpacked += size
	}
	for _, member := range archive.File {
		r, err := member.Open()
		if err == nil {
			_, err = io.Copy(io.Discard, r) //nolint:gosec // The sizes were charged above, and the reader holds to them.
			err = errors.Join(err, r.Close())
		}
		if err != nil {
			return 0, damaged("the workbook", err)
		}
	}
	return unpacked, nil
}

// convertWorkbook writes the chosen sheet to text, and returns its name.
func convertWorkbook(ctx context.Context, text io.Writer, f File, unpacked int64, opts Options) (sheet string, err error) {
	defer func() {
		if p := recover(); p != nil { // excelize indexes by numbers that the file supplies.
			err = fmt.Errorf("%v", p)
		}
	}()
	book, err := excelize.OpenReader(f.stream(), excelize.Options{
		UnzipSizeLimit: unpacked + 1, UnzipXMLSizeLimit: min(unpacked+1, 16<<20), TmpDir: opts.Scratch,
	})
	if err != nil {
		return "", err
	}
	defer book.Close()
	if sheet, err = chooseSheet(book, opts.Variable); err != nil {
		return "", err
	}
	return sheet, convertSheet(ctx, text, book, sheet, opts)
}

// eachRow visits up to most rows of a sheet, empty ones included, as they are stored or as they are shown.
func eachRow(book *excelize.File, sheet string, stored bool, most int, visit func(cells []string) error) error {
	rows, err := book.Rows(sheet)
	if err != nil {
		return err
	}
	defer rows.Close()
	for n := 0; n < most && rows.Next(); n++ {
		cells, err := rows.Columns(excelize.Options{RawCellValue: stored})
		if err == nil {
			err = visit(cells)
		}
		if err != nil {
			return err
		}
	}
	return rows.Error()
}

func preview(book *excelize.File, sheet string, stored bool) (rows [][]string, err error) {
	err = eachRow(book, sheet, stored, previewRows, func(cells []string) error {
		rows = append(rows, cells)
		return nil
	})
	return rows, err
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// chooseSheet takes the sheet that was named, or else the only visible one with a table of numbers.
func chooseSheet(book *excelize.File, name string) (string, error) {
	sheets := book.GetSheetList()
	if name != "" || len(sheets) == 1 {
		if i := slices.IndexFunc(sheets, func(s string) bool { return name == "" || strings.EqualFold(s, name) }); i >= 0 {
			return sheets[i], nil
		}
		return "", fault.Invalidf("variable", "the workbook has no sheet %q; it has %s", name, listSome(sheets))
	}
	numbers, most := map[string]int{}, 0
	for _, sheet := range sheets {
		rows, err := preview(book, sheet, true)
		if visible, _ := book.GetSheetVisible(sheet); err != nil || !visible {
			continue // A chart has no rows.
		}
		numbers[sheet] = len(slices.DeleteFunc(slices.Concat(rows...), func(s string) bool { return !isNumber(s) }))
		most = max(most, numbers[sheet])
	}
	tables := slices.DeleteFunc(slices.Clone(sheets), func(sheet string) bool { return 5*numbers[sheet] <= most })
	if len(tables) != 1 {
		return "", fault.Invalidf("variable", "%d sheets of the workbook hold tables of numbers; set variable to one of %s", len(tables), listSome(sheets))
	}
	return tables[0], nil
}

var oneLine = strings.NewReplacer("\t", " ", "\r\n", " ", "\n", " ", "\r", " ")

// convertSheet pads the rows, which a sheet ends at their last filled cell, to the widest near the top.
func convertSheet(ctx context.Context, text io.Writer, book *excelize.File, sheet string, opts Options) error {
	top, err := preview(book, sheet, true)
	if err != nil {
		return err
	}
	speller, err := newSpeller(book, sheet, top)
	if err != nil {
		return err
	}
	defer speller.shown.Close()
	width, row := 1, 0
	for _, cells := range top {
		width = max(width, len(cells))
	}
	out := bufio.NewWriterSize(text, 64<<10)
	var line []byte
	err = eachRow(book, sheet, true, excelize.TotalRows, func(cells []string) error {
		line, row = line[:0], row+1
		for j, cell := range cells {
			if cell = oneLine.Replace(speller.spell(row, j, cell)); strings.Contains(cell, `"`) {
				cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
			line = append(append(line, cell...), '\t')
		}
		for range width - len(cells) {
			line = append(line, '\t')
		}
		line[len(line)-1] = '\n'
		// A few bytes of XML can stand for a long row of blanks, or repeat a long text.
		if err := errors.Join(ctx.Err(), opts.charge(int64(len(line)))); err != nil {
			return err
		}
		_, err := out.Write(line)
		return err
	})
	return errors.Join(err, out.Flush())
}
