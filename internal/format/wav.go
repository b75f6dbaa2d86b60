package format

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/icad-project/icad/internal/dataset"
	"github.com/icad-project/icad/internal/fault"
	"github.com/icad-project/icad/internal/format/array"
)

var wavFormat = &Format{
	Name:       "wav",
	MediaTypes: []string{"audio/wav", "audio/x-wav", "audio/wave"},
	Extensions: []string{".wav"},
	Recognize:  isWAV,
	Read:       readWAV,
	Write:      writeWAV,
}

// The encodings of a WAV file's samples.
const (
	wavPCM        = 1
	wavFloat      = 3
	wavExtensible = 0xfffe
)

// unknownSize stands in a chunk's size in RF64, and in a file that was written to a pipe.
const unknownSize = math.MaxUint32

// wavFormatChunk is the start of the "fmt " chunk. Extensible files put the true encoding in SubFormat.
type wavFormatChunk struct {
	Encoding, Channels     uint16
	Rate, BytesPerSecond   uint32
	FrameSize, Bits        uint16
	ExtraSize, ValidBits   uint16
	ChannelMask, SubFormat uint32
}

func isWAV(head []byte) bool {
	return len(head) >= 12 && slices.Contains([]string{"RIFF", "RIFX", "RF64", "BW64"}, string(head[:4])) && string(head[8:12]) == "WAVE"
}

// readWAV walks the chunks, each a name, a size and a body padded to an even length, as far as the samples.
func readWAV(_ context.Context, f File, _ []File, _ Options) (*dataset.Table, error) {
	head, err := f.head()
	if err != nil {
		return nil, err
	}
	if !isWAV(head) {
		return nil, fault.Invalidf("", "%s does not begin as a WAV file does", f.label())
	}
	var order binary.ByteOrder = binary.LittleEndian
	if head[3] == 'X' {
		order = binary.BigEndian
	}
	const mostChunks = 1000
	var description *wavFormatChunk
	longSize := int64(-1)
	for at, n := int64(12), 0; at+8 <= f.Size() && n < mostChunks; n++ {
		var chunk [8 + 28]byte
		if n, err := f.ReadAt(chunk[:], at); n < 8 {
			return nil, err
		}
		size, body := int64(order.Uint32(chunk[4:])), chunk[8:]
		at += 8
		switch name := string(chunk[:4]); {
		case name == "ds64":
			longSize = int64(order.Uint64(body[8:]) & math.MaxInt64)
		case name == "fmt " && size >= 16:
			clear(body[min(size, int64(len(body))):])
			description = new(wavFormatChunk)
			if _, err := binary.Decode(body, order, description); err != nil {
				return nil, err
			}
		case name == "data" && description != nil:
			return description.open(f, at, wavDataSize(size, longSize, f.Size()-at), order == binary.BigEndian)
		}
		at += size + size%2
	}
	return nil, fault.Invalidf("", "%s lacks a WAV file's fmt or data chunk; it is cut short or damaged, so copy or export it again", f.label())
}

// wavDataSize allows for what a writer puts when it cannot go back to fill in the size.
func wavDataSize(stated, long, remaining int64) int64 {
	const soxUnknown = 0x7ffff000
	switch {
	case stated == unknownSize && long >= 0:
		return long
	case stated == unknownSize || stated == soxUnknown && stated > remaining:
		return remaining
	}
	return stated
}

func (d *wavFormatChunk) open(f File, start, size int64, bigEndian bool) (*dataset.Table, error) {
	encoding, bits := uint32(d.Encoding), d.Bits
	if encoding == wavExtensible {
		encoding = d.SubFormat
		if d.ValidBits > 0 {
			bits = min(bits, d.ValidBits)
		}
	}
	if encoding != wavPCM && encoding != wavFloat {
		return nil, fault.Invalidf("", "%s is compressed (WAV encoding %d, such as µ-law or ADPCM); convert it to PCM, for example with: ffmpeg -i FILE out.wav", f.label(), encoding)
	}
	layout := array.Layout{Start: start, BigEndian: bigEndian, Cols: int(d.Channels)}
	width := int(d.FrameSize) / max(1, layout.Cols)
	gain, offset := 1.0, 0.0
	if encoding == wavFloat {
		layout.Type = map[int]array.Type{4: array.Float32, 8: array.Float64}[width]
	} else {
		// Samples fill their bytes from the top, so full scale depends on the bytes, not on the bits.
		layout.Type = map[int]array.Type{1: array.Uint8, 2: array.Int16, 3: array.Int24, 4: array.Int32, 8: array.Int64}[width]
		if gain = math.Ldexp(1, 1-8*width); width == 1 {
			offset = -1
		}
	}
	if layout.Type == 0 || width*layout.Cols != int(d.FrameSize) || bits == 0 || int(bits) > 8*width || d.Rate == 0 {
		return nil, fault.Invalidf("", "%s has an impossible WAV header: %d channels of %d bits in frames of %d bytes, at %d Hz", f.label(), d.Channels, bits, d.FrameSize, d.Rate)
	}
	layout.Rows = int(size / int64(d.FrameSize))
	values, err := array.New(f, layout)
	if err != nil {
		return nil, err
	}
	channel := dataset.Channel{Type: dataset.Audio, RelativeStep: layout.Type.RelativeStep()}
	if encoding == wavPCM {
		channel.Step = math.Ldexp(1, 1-int(bits))
	}
	return &dataset.Table{
		Meta:   dataset.Meta{SampleRate: float64(d.Rate), Channels: slices.Repeat([]dataset.Channel{channel}, layout.Cols)},
		Values: values.Scaled([]float64{gain}, offset),
	}, nil
}
