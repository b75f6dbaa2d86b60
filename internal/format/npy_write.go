package format

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/engine"
)

// appendNPYHeader pads the header so that the values start at a multiple of 64 bytes.
func appendNPYHeader(dst []byte, descr, shape string) []byte {
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, shape)
	text += strings.Repeat(" ", 63-(10+len(text))%64) + "\n"
	dst = binary.LittleEndian.AppendUint16(append(dst, npyMagic+"\x01\x00"...), uint16(len(text)))
	return append(dst, text...)
}

func writeNPY(ctx context.Context, w io.Writer, m engine.Matrix) error {
	rows, cols := m.Dims()
	if _, err := w.Write(appendNPYHeader(nil, "<f8", fmt.Sprintf("%d, %d", rows, cols))); err != nil {
		return err
	}
	return writeRows(ctx, w, m, func(dst []byte, values []float64, _ int) []byte { return append(dst, dataset.AsBytes(values)...) })
}
