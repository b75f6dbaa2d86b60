package format

import (
	"context"
	"io"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/array"
	"github.com/icad-project/icad/internal/format/nifti"
)

// writeNIfTI saves maps or a series on the grid that they came from, as float32
// unless the input needed more.
func writeNIfTI(ctx context.Context, w io.Writer, _ string, table *dataset.Table) error {
	v := table.Volume
	voxels, volumes := table.Values.Dims()
	if v != nil && v.VoxelsAreChannels {
		voxels, volumes = volumes, voxels
	}
	if v == nil || voxels != v.Shape[0]*v.Shape[1]*v.Shape[2] {
		return fault.Invalidf("format", "NIfTI needs a value for each voxel of an uploaded image, and this matrix has none; use mat, npy or csv")
	}
	h, err := nifti.Parse(v.Header)
	if err != nil {
		return err
	}
	h.Dim = [8]int64{4, int64(v.Shape[0]), int64(v.Shape[1]), int64(v.Shape[2]), int64(volumes), 1, 1, 1}
	h.Slope, h.Intercept = 1, 0
	h.SetRate(table.SampleRate)
	source := niftiTypes[h.Datatype]
	single := source.Size() < 4 || source == array.Float32
	if h.Datatype, h.BitPix = niftiFloat64, 64; single {
		h.Datatype, h.BitPix = niftiFloat32, 32
	}
	if _, err := w.Write(h.Encode()); err != nil {
		return err
	}
	switch {
	case v.VoxelsAreChannels:
		return writeRows(ctx, w, table.Values, func(dst []byte, values []float64, _ int) []byte {
			if single {
				return appendSingles(dst, values)
			}
			return append(dst, dataset.AsBytes(values)...)
		})
	case single:
		return writeColumns[float32](ctx, w, table.Values)
	}
	return writeColumns[float64](ctx, w, table.Values)
}
