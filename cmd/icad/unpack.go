package main

import (
	"archive/zip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// unpackBrainVision saves the three files of a BrainVision download, which comes as one
// archive, beside the header's path. They keep their names, by which they refer to each other.
func (b *batch) unpackBrainVision(body io.Reader, header string) error {
	dir := filepath.Dir(header)
	packed, err := os.CreateTemp(dir, "*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(packed.Name())
	defer packed.Close()
	size, err := io.Copy(packed, body)
	if err != nil {
		return fmt.Errorf("saving %s: %w", header, err)
	}
	archive, err := zip.NewReader(packed, size)
	if err != nil {
		return fmt.Errorf("saving %s: %w", header, err)
	}
	target := func(member *zip.File) string { return filepath.Join(dir, filepath.Base(member.Name)) }
	if i := slices.IndexFunc(archive.File, func(member *zip.File) bool { return b.isInput(target(member)) }); i >= 0 {
		return fmt.Errorf("%s is an input, and a result would replace it; choose another --output", target(archive.File[i]))
	}
	for _, member := range slices.Backward(archive.File) { // The header comes last, once its data are whole.
		err := writeWhole(target(member), 0o666, func(file *os.File) error {
			content, err := member.Open()
			if err != nil {
				return err
			}
			defer content.Close()
			_, err = io.Copy(file, content)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
