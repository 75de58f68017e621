package workcopy

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
)

// An index is a working copy's last scan, so that the next reads only what has another stamp.
// It is a cache: one that is old, missing or damaged costs time and nothing else.
//
// The file has the number of nodes, a row for each, level by level, their names, and a checksum.
const indexRow = 80

var le = binary.LittleEndian

func (w Workspace) indexPath() string { return filepath.Join(w.root, statePath, w.key()+".index") }

func (s *session) saveIndex(w Workspace, top *node) error {
	data, names := make([]byte, 4, (top.weight+1)*(indexRow+32)), []byte(nil)
	queue := []*node{top}
	for i := 0; i < len(queue); i++ {
		n := queue[i]
		for _, number := range [...]uint32{n.mode, n.weight, uint32(len(n.name)), uint32(len(n.children))} {
			data = le.AppendUint32(data, number)
		}
		for _, number := range [...]int64{int64(n.stamp.inode), n.stamp.size, n.stamp.mtime, n.stamp.ctime} {
			data = le.AppendUint64(data, uint64(number))
		}
		data, names = append(data, n.id[:]...), append(names, n.name...)
		for j := range n.children {
			queue = append(queue, &n.children[j])
		}
	}
	le.PutUint32(data, uint32(len(queue)))
	scramble(names)
	data = append(data, names...)
	f, err := s.scratch.newFile()
	if err != nil {
		return err
	}
	_, err = f.Write(le.AppendUint32(data, crc32.ChecksumIEEE(data)))
	if err := cmp.Or(err, f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), w.indexPath())
}

func (w Workspace) loadIndex() *node {
	data, release, err := mapFile(w.indexPath())
	if err != nil {
		return &node{}
	}
	defer release()
	end := len(data) - 4
	if end < 4+indexRow || crc32.ChecksumIEEE(data[:end]) != le.Uint32(data[end:]) {
		return &node{}
	}
	nodes := make([]node, le.Uint32(data))
	names, unclaimed := string(unscrambled(nil, data[4+len(nodes)*indexRow:end])), nodes[1:]
	for i := range nodes {
		n, row := &nodes[i], data[4+i*indexRow:][:indexRow]
		nameSize, children := le.Uint32(row[8:]), le.Uint32(row[12:])
		n.mode, n.weight, n.id = le.Uint32(row), le.Uint32(row[4:]), digest(row[48:])
		n.stamp = stamp{le.Uint64(row[16:]), int64(le.Uint64(row[24:])), int64(le.Uint64(row[32:])), int64(le.Uint64(row[40:]))}
		n.name, names = names[:nameSize], names[nameSize:]
		n.children, unclaimed = unclaimed[:children:children], unclaimed[children:]
	}
	return &nodes[0]
}
