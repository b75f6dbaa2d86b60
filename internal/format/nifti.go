package format

import (
	"context"
	"math"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/array"
	"github.com/icad-project/icad/internal/format/nifti"
)

var niftiFormat = &Format{
	Name:       "nifti",
	MediaTypes: []string{"application/x-nifti"},
	Extensions: []string{".nii", ".hdr"},
	Recognize:  nifti.Recognize,
	Takes:      RowsOption,
	Companions: func(_ context.Context, main File, _ Options) ([]string, error) {
		h, _, err := readNIfTIHeader(main)
		if err != nil || !h.Separate {
			return nil, err
		}
		return []string{withExtension(main.Name, ".img")}, nil
	},
	Read:  readNIfTI,
	Write: writeNIfTI,
}

const niftiFloat32, niftiFloat64 = 16, 64

var niftiTypes = map[int64]array.Type{
	2: array.Uint8, 4: array.Int16, 8: array.Int32, niftiFloat32: array.Float32, niftiFloat64: array.Float64,
	256: array.Int8, 512: array.Uint16, 768: array.Uint32, 1024: array.Int64, 1280: array.Uint64,
}

func readNIfTIHeader(file File) (h *nifti.Header, raw []byte, err error) {
	head, err := file.head()
	if err != nil {
		return nil, nil, err
	}
	if h, err = nifti.Parse(head); err != nil {
		return nil, nil, err
	}
	return h, head[:h.Size()], nil
}

// readNIfTI gives voxels as samples and volumes as channels, which is spatial ICA.
func readNIfTI(_ context.Context, main File, others []File, _ Options) (*dataset.Table, error) {
	h, raw, err := readNIfTIHeader(main)
	if err != nil {
		return nil, err
	}
	volume := &dataset.Volume{Affine: h.Affine(), Header: raw}
	for _, row := range volume.Affine {
		if sum := row[0] + row[1] + row[2] + row[3]; math.IsNaN(sum) || math.IsInf(sum, 0) {
			return nil, fault.Invalidf("", "the NIfTI header is damaged: its affine is not finite")
		}
	}
	layout := array.Layout{Start: h.Offset, Type: niftiTypes[h.Datatype], BigEndian: h.BigEndian, ColumnMajor: true}
	if layout.Type == 0 {
		return nil, fault.Invalidf("", "the NIfTI datatype %d is complex, colour or unknown, and icad separates real data; save the magnitude as float32", h.Datatype)
	}
	if volume.Shape, layout.Cols, err = niftiShape(h); err != nil {
		return nil, err
	}
	layout.Rows = volume.Shape[0] * volume.Shape[1] * volume.Shape[2]
	data := main
	if h.Separate {
		var ok bool
		named := withExtension(main.Name, ".img")
		if data, ok = findCompanion(main, named, others); !ok {
			return nil, missingCompanion(main, named)
		}
	}
	values, err := array.New(data, layout)
	if err != nil {
		return nil, err
	}
	table := &dataset.Table{Meta: dataset.Meta{SampleRate: h.Rate(), Volume: volume}, Values: values}
	if h.Slope != 0 {
		table.Values = values.Scaled([]float64{h.Slope}, h.Intercept)
	}
	return table, nil
}

// niftiShape takes the one long axis after the third as the volumes. AFNI makes it the fifth.
func niftiShape(h *nifti.Header) (shape [3]int, volumes int, err error) {
	if h.Dim[0] < 1 || h.Dim[0] > 7 {
		return shape, 0, fault.Invalidf("", "the NIfTI header is damaged: it claims %d dimensions", h.Dim[0])
	}
	dims := h.Dim[1 : 1+h.Dim[0]]
	shape, volumes = [3]int{1, 1, 1}, 1
	cells := 1.0
	for axis, n := range dims {
		switch cells *= float64(n); {
		case n < 1 || cells > 1<<53:
			return shape, 0, fault.Invalidf("", "the NIfTI header is damaged: its shape is %v", dims)
		case axis < len(shape):
			shape[axis] = int(n)
		case n > 1 && volumes > 1:
			return shape, 0, fault.Invalidf("", "the NIfTI image has shape %v, with more than one axis beyond space; save each echo or vector part as a 4-D image, "+
				"or, if this is CIFTI, its matrix with numpy.save", dims)
		default:
			volumes *= int(n)
		}
	}
	return shape, volumes, nil
}
