package icadtest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"
)

// These share no code with icad's own NPY reader and writer, so a fault in those
// cannot cancel itself out in a test.

const npyMagic = "\x93NUMPY\x01\x00"

// NPY encodes a matrix as a float64 NPY file.
func NPY(m mat.Matrix) []byte {
	return encodeNPY(m, "<f8", func(file []byte, v float64) []byte {
		return binary.LittleEndian.AppendUint64(file, math.Float64bits(v))
	})
}

// NPY32 encodes a matrix as a float32 NPY file.
func NPY32(m mat.Matrix) []byte {
	return encodeNPY(m, "<f4", func(file []byte, v float64) []byte {
		return binary.LittleEndian.AppendUint32(file, math.Float32bits(float32(v)))
	})
}

func encodeNPY(m mat.Matrix, dtype string, appendValue func([]byte, float64) []byte) []byte {
	rows, cols := m.Dims()
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%d, %d), }", dtype, rows, cols)
	header += strings.Repeat(" ", 63-(len(npyMagic)+2+len(header))%64) + "\n"
	file := binary.LittleEndian.AppendUint16([]byte(npyMagic), uint16(len(header)))
	file = append(file, header...)
	for i := range rows {
		for j := range cols {
			file = appendValue(file, m.At(i, j))
		}
	}
	return file
}

var npyHeader = regexp.MustCompile(`'descr': '<f([48])', 'fortran_order': False, 'shape': \((\d+), (\d+)\)`)

// ParseNPY decodes a row-major matrix of little-endian floats, which is what icad writes.
func ParseNPY(file []byte) (*mat.Dense, error) {
	const prefix = len(npyMagic) + 2
	if len(file) < prefix || !bytes.HasPrefix(file, []byte(npyMagic)) {
		return nil, fmt.Errorf("not an NPY file: %.40q", file)
	}
	end := min(len(file), prefix+int(binary.LittleEndian.Uint16(file[len(npyMagic):])))
	header, body := string(file[prefix:end]), file[end:]
	fields := npyHeader.FindStringSubmatch(header)
	if fields == nil {
		return nil, fmt.Errorf("unexpected NPY header %q", header)
	}
	size, _ := strconv.Atoi(fields[1])
	rows, _ := strconv.Atoi(fields[2])
	cols, _ := strconv.Atoi(fields[3])
	if len(body) == 0 || len(body) != rows*cols*size {
		return nil, fmt.Errorf("%d bytes follow the NPY header %q", len(body), header)
	}
	values := make([]float64, rows*cols)
	for i := range values {
		if size == 8 {
			values[i] = math.Float64frombits(binary.LittleEndian.Uint64(body[8*i:]))
		} else {
			values[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(body[4*i:])))
		}
	}
	return mat.NewDense(rows, cols, values), nil
}
