package tree

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// A file with large holes, such as a database's map, may claim terabytes.
// archive/tar cannot write sparse entries, so its entry holds only its extents,
// and this record says where they go.
const (
	layoutRecord = "BOXGATE.layout"
	smallestHole = 16 << 20
	maxExtents   = 4096
)

type layout struct {
	Size    int64    `json:"size"`
	Extents []extent `json:"extents"`
}

type extent struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

func whole(size int64) layout { return layout{size, []extent{{0, size}}} }

// layoutOf returns where a file has data, with small holes counted as data.
func layoutOf(f *os.File, size int64) (layout, error) {
	if size < smallestHole {
		return whole(size), nil
	}
	l, worthSkipping := layout{size, []extent{{}}}, max(smallestHole, size/maxExtents)
	for last := &l.Extents[0]; last.End < size; last = &l.Extents[len(l.Extents)-1] {
		start, err := f.Seek(last.End, unix.SEEK_DATA)
		end := size
		if errors.Is(err, unix.ENXIO) { // the rest is a hole
			start, err = size, nil
		} else if err == nil {
			end, err = f.Seek(start, unix.SEEK_HOLE)
		}
		switch {
		case err != nil:
			return layout{}, err
		case start-last.End < worthSkipping:
			last.End = end
		default:
			l.Extents = append(l.Extents, extent{start, end})
		}
	}
	return l, nil
}

// describe makes header that of an entry which holds the layout's extents.
func (l layout) describe(header *tar.Header) {
	header.Size = 0
	for _, e := range l.Extents {
		header.Size += e.End - e.Start
	}
	if header.Size < l.Size {
		record, _ := json.Marshal(l) // numbers always encode
		header.PAXRecords = map[string]string{layoutRecord: string(record)}
	}
}

func layoutIn(header *tar.Header) (l layout, err error) {
	record, sparse := header.PAXRecords[layoutRecord]
	if !sparse {
		return whole(header.Size), nil
	}
	return l, json.Unmarshal([]byte(record), &l)
}

func (l layout) read(f *os.File) io.Reader {
	var parts []io.Reader
	for _, e := range l.Extents {
		parts = append(parts, io.NewSectionReader(f, e.Start, e.End-e.Start))
	}
	return io.MultiReader(parts...)
}

func (l layout) write(f *os.File, content io.Reader) error {
	for _, e := range l.Extents {
		if _, err := io.CopyN(io.NewOffsetWriter(f, e.Start), content, e.End-e.Start); err != nil {
			return err
		}
	}
	return f.Truncate(l.Size)
}
