package workcopy

import (
	"cmp"
	"os"
	"slices"
)

const (
	// Each pack is one more place to look for an object, so beyond this number the smallest are joined.
	maxPacks = 32
	// A pack is written again when at least one part in this many is unused.
	wasteShare = 8
)

func (s *session) commitAndCollect() error {
	if err := s.commit(); err != nil {
		return err
	}
	return s.collect()
}

// collect frees the objects that no snapshot holds. A kill leaves at worst some of them twice.
func (s *session) collect() error {
	live := marks{map[digest]bool{}, map[digest]bool{}}
	for _, snapshot := range s.inUse() {
		if err := live.add(s.store, topOf(snapshot)); err != nil {
			return err
		}
	}
	return s.store.keepOnly(live.objects)
}

// marks has listings apart, since a file may have the content of one.
type marks struct{ objects, listings map[digest]bool }

func (m marks) add(s *store, n *node) error {
	if m.objects[n.id] = true; !n.isDir() || m.listings[n.id] {
		return nil
	}
	m.listings[n.id] = true
	children, err := s.list(n)
	for i := 0; i < len(children) && err == nil; i++ {
		err = m.add(s, &children[i])
	}
	return err
}

// keepOnly uses up live.
func (s *store) keepOnly(live map[digest]bool) error {
	var unused []string
	for id, name := range s.loose {
		if !live[id] {
			unused = append(unused, name)
			delete(s.loose, id)
		}
	}
	bySize := slices.SortedFunc(slices.Values(s.packs), func(a, b *pack) int { return len(b.objects) - len(a.objects) })
	for rank, p := range bySize {
		rows, waste := p.claim(live)
		if crowded := len(bySize) > maxPacks && rank >= maxPacks/4; !crowded && waste*wasteShare < len(p.objects)+len(p.table) {
			continue
		}
		for _, row := range rows {
			data, _ := p.object(row)
			if err := s.fresh.add(s.scratch, digest(p.id(row)), data); err != nil {
				return err
			}
		}
		unused = append(unused, p.name)
		s.packs = slices.DeleteFunc(s.packs, func(other *pack) bool { return other == p })
		p.release()
	}
	if len(unused) == 0 {
		return nil
	}
	err := cmp.Or(s.flush(), s.sync())
	for i := 0; i < len(unused) && err == nil; i++ {
		err = os.Remove(s.join(unused[i]))
	}
	return err
}

// claim takes the pack's objects out of live, and returns their rows and how many bytes the others take.
func (p *pack) claim(live map[digest]bool) (rows []int, waste int) {
	for row := range p.count() {
		data, whole := p.object(row)
		if id := digest(p.id(row)); whole && live[id] {
			rows = append(rows, row)
			delete(live, id)
		} else {
			waste += len(data) + packRow
		}
	}
	return rows, waste
}
