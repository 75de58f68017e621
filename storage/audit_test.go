package storage

import (
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/boxgate/boxgate/internal/audit"
)

func withAudit(t *testing.T, dir string, use func(*audit.Log)) {
	quiet := slog.New(slog.DiscardHandler)
	store, err := Open(dir, quiet)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	log, err := audit.Open(store, quiet)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	log.KeepFor(10 * time.Minute)
	use(log)
}

func entriesOf(t *testing.T, log *audit.Log, q audit.Query) (entries []audit.Entry) {
	for q.Limit = 300; ; {
		page, err := log.List("team", q)
		if err != nil {
			t.Fatal(err)
		}
		if entries = append(entries, page.Entries...); page.Next == "" {
			return entries
		}
		q.After, _ = strconv.ParseUint(page.Next, 10, 64)
	}
}

func TestTheAuditLogIsBoundedInSizeAndTime(t *testing.T) {
	dir := t.TempDir()
	verdict := func(box, decision, input string) audit.Verdict {
		return audit.Verdict{Team: "team", Box: box, Action: "processSpawn", Decision: decision, Input: input}
	}
	flood := func(log *audit.Log) {
		for i := range 20_000 {
			if log.Record(verdict("a", "allow", strconv.Itoa(i)+strings.Repeat(" \x01", 600))); i%1000 == 0 {
				time.Sleep(time.Second)
			}
		}
	}
	synctest.Test(t, func(t *testing.T) {
		withAudit(t, dir, func(log *audit.Log) {
			log.Record(verdict("a", "deny", "first"))
			log.Record(verdict("b", "allow", "second"))
			flood(log)
		})
		withAudit(t, dir, func(log *audit.Log) {
			flood(log)
			all := entriesOf(t, log, audit.Query{Order: "oldest"})
			if len(all) != 1002 || all[0].Input != "first" || all[1].Input != "second" || len(entriesOf(t, log, audit.Query{Box: "a"})) != 1001 {
				t.Errorf("%d entries, from %+v", len(all), all[:2])
			}
			time.Sleep(11 * time.Minute)
			if left := entriesOf(t, log, audit.Query{}); len(left) > 0 {
				t.Errorf("%d entries have not expired", len(left))
			}
		})
	})
}
