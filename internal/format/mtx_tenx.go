package format

import (
	"bufio"
	"context"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/delimited"
)

// A 10x Genomics folder holds matrix.mtx, genes × cells, with features.tsv (once
// genes.tsv) and barcodes.tsv. In public archives all three have a prefix.
func tenXCompanions(_ context.Context, main File, _ Options) ([]string, error) {
	prefix, found := strings.CutSuffix(baseName(main.Name), "matrix.mtx")
	if !found {
		prefix = stem(main.Name) + "_"
	}
	return []string{prefix + "features.tsv", prefix + "genes.tsv", prefix + "barcodes.tsv"}, nil
}

// nameTenX gives a matrix the names in the files that came with it.
func nameTenX(table *dataset.Table, main File, others []File) error {
	rows, cols := table.Values.Dims()
	var features, barcodes []string
	for _, f := range others {
		var err error
		switch name := strings.ToLower(baseName(f.Name)); {
		case strings.Contains(name, "barcodes"):
			barcodes, err = readNames(f, 0, max(rows, cols))
		case strings.Contains(name, "features") || strings.Contains(name, "genes"):
			features, err = readNames(f, 1, max(rows, cols)) // The symbol comes after the id.
		default:
			err = severalRecordings(main, f)
		}
		if err != nil {
			return err
		}
	}
	fits := func(names []string, n int) bool { return names == nil || len(names) == n }
	rowNames, colNames := features, barcodes
	if !fits(rowNames, rows) || !fits(colNames, cols) {
		rowNames, colNames = barcodes, features
	}
	if !fits(rowNames, rows) || !fits(colNames, cols) {
		return fault.Invalidf("", "the matrix is %d × %d, but the files beside it list %d features and %d barcodes; send the three files of one 10x folder, or the matrix alone",
			rows, cols, len(features), len(barcodes))
	}
	table.RowNames = rowNames
	for j, name := range colNames {
		table.Channels[j].Name = name
	}
	return nil
}

// readNames takes one tab-separated field from each line, or the last if there are fewer. It stops once past most.
func readNames(f File, field, most int) ([]string, error) {
	names := []string{}
	lines := bufio.NewScanner(delimited.Decode(f.SectionReader))
	for len(names) <= most && lines.Scan() {
		if fields := strings.Split(strings.TrimSpace(lines.Text()), "\t"); fields[0] != "" {
			names = append(names, strings.ToValidUTF8(fields[min(field, len(fields)-1)], "\uFFFD"))
		}
	}
	if err := lines.Err(); err != nil {
		return nil, damaged(f.label(), err)
	}
	return names, nil
}
