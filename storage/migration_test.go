package storage_test

import (
	"os"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/boxgate/boxgate/internal/review"
	"github.com/boxgate/boxgate/storage"
)

const waitingInFormat1 = `{"id":"second","team":"t","box":"b","what":"New","port":1,"productUrl":"http://p","secret":"s","frameKey":"k","createdAt":"2027-01-01T11:00:00Z"}`

var format1 = map[string]string{
	"review/first":   `{"id":"first","team":"t","box":"b","what":"Old","port":1,"productUrl":"http://p","secret":"s","frameKey":"k","createdAt":"2027-01-01T10:00:00Z","outcome":"report","reportId":"r"}`,
	"report/r":       `{"reportId":"r","reviewId":"first","fromHuman":[{"text":"Grey","via":"link"}]}`,
	"review/second":  waitingInFormat1,
	"waiting/second": waitingInFormat1,
}

func TestFormat1OpensWhole(t *testing.T) {
	dir := t.TempDir()
	db, err := badger.Open(badger.DefaultOptions(dir).WithLogger(nil))
	check(t, err)
	for key, value := range format1 {
		check(t, db.Update(func(txn *badger.Txn) error { return txn.Set([]byte(key), []byte(value)) }))
	}
	check(t, db.Close())
	for range 2 { // as if the first had been cut off before its last step
		check(t, os.WriteFile(dir+"/FORMAT", []byte("1\n"), 0o600))
		s, err := storage.Open(dir, quiet)
		check(t, err)
		all, err := s.ReviewsOf("b", 10)
		check(t, err)
		waiting, err := s.WaitingReviews()
		check(t, err)
		report, err := s.Report("r")
		check(t, err)
		receipt, err := s.Receipt("r")
		check(t, err)
		if len(all) != 2 || len(waiting) != 1 || all[0] != waiting[0] || all[0].Open != review.Web || all[0].ProductURL != "http://p" || all[1].ReportID != "r" ||
			report.FromHuman[0].Text != "Grey" || receipt.Team != "t" || receipt.ReviewID != "first" {
			t.Errorf("reviews %v, waiting %v, report %v, receipt %v", all, waiting, report, receipt)
		}
		check(t, s.Close())
	}
	if format, _ := os.ReadFile(dir + "/FORMAT"); string(format) != "2\n" {
		t.Errorf("the format is %q", format)
	}
}
