package api

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

// maxWindow is what RFC 9659 allows zstd over HTTP. A few bytes can ask for all of it.
const maxWindow = 8 << 20

// decode undoes a body's content encoding. length is what the body claims to have, or zero.
func decode(body io.Reader, encoding string, length int64, settings *box.Settings) (io.ReadCloser, error) {
	// Compression can add a little to what it cannot shrink, and padding could go on for ever.
	limit := settings.TransferCap + settings.TransferCap/64 + 4096
	tooLarge := settings.CheckTransfer(limit)
	encoded := translated{http.MaxBytesReader(nil, io.NopCloser(body), limit), tooLarge}

	switch strings.ToLower(encoding) {
	case "", "identity":
		return io.NopCloser(body), settings.CheckTransfer(length)
	case "gzip", "x-gzip":
		reader, err := gzip.NewReader(encoded)
		if err != nil {
			return nil, errors.Join(err, problem.Invalid.New("Compress it, or leave out Content-Encoding.", "the body is not gzip: %v", err))
		}
		return reader, nil
	case "zstd":
		reader, err := zstd.NewReader(encoded, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(uint64(max(maxWindow, limit))))
		if err != nil {
			return nil, err
		}
		return translated{reader.IOReadCloser(), tooLarge}, nil
	}
	return nil, problem.Invalid.New("Use gzip, zstd or none.", "Content-Encoding: %.40q is not supported", encoding)
}

// translated gives tooLarge in place of the libraries' own errors for too much data.
type translated struct {
	io.ReadCloser
	tooLarge error
}

func (t translated) Read(p []byte) (int, error) {
	n, err := t.ReadCloser.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = t.tooLarge
	}
	return n, err
}
