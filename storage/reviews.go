package storage

import (
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/boxgate/boxgate/internal/review"
	"github.com/boxgate/boxgate/internal/webhook"
)

// The keys.
const (
	reviews      = "review/"
	waiting      = "waiting/"   // an index: the reviews without an outcome
	reviewsByBox = "boxreview/" // an index: by box, and then by time
	reports      = "report/"
	receipts     = "receipt/"
	openReceipts = "inbox/" // an index
	deliveries   = "delivery/"
)

// Review implements [review.Store].
func (s *Store) Review(id string) (*review.Review, error) { return get[review.Review](s, reviews+id) }

// Report implements [review.Store].
func (s *Store) Report(id string) (*review.Report, error) { return get[review.Report](s, reports+id) }

// Receipt implements [review.Store].
func (s *Store) Receipt(id string) (*review.Receipt, error) {
	return get[review.Receipt](s, receipts+id)
}

// WaitingReviews implements [review.Store].
func (s *Store) WaitingReviews() ([]review.Review, error) { return list[review.Review](s, waiting) }

// OpenReceipts implements [review.Store].
func (s *Store) OpenReceipts() ([]review.Receipt, error) {
	return list[review.Receipt](s, openReceipts)
}

// ReviewsOf implements [review.Store].
func (s *Store) ReviewsOf(box string, limit int) (found []review.Review, err error) {
	err = s.scanNumbered(reviewsByBox+box+"/", 0, false, func(txn *badger.Txn, _ uint64, item *badger.Item) (bool, error) {
		var id string
		var r review.Review
		err := decode(item, &id)
		if err == nil {
			item, err = txn.Get([]byte(reviews + id))
		}
		if err == nil {
			err = decode(item, &r)
		}
		found = append(found, r)
		return len(found) < limit, err
	})
	return found, err
}

// PutReviews implements [review.Store].
func (s *Store) PutReviews(change review.Change) error {
	c := changes{}
	for _, r := range change.Reviews {
		c[reviews+r.ID], c[waiting+r.ID] = r, recordIf(r.Waiting(), r)
		c[numbered(reviewsByBox+r.Box+"/", uint64(r.CreatedAt.UnixNano()))] = r.ID
	}
	for _, r := range change.Reports {
		c[reports+r.ID] = r
	}
	for _, r := range change.Receipts {
		c[receipts+r.ReportID], c[openReceipts+r.ReportID] = r, recordIf(r.Open(), r)
	}
	for _, d := range change.Deliveries {
		c[deliveries+d.ID] = d
	}
	return s.write(c)
}

// recordIf is for an index that has only some records.
func recordIf(belongs bool, record any) any {
	if belongs {
		return record
	}
	return nil
}

// Deliveries implements [webhook.Store].
func (s *Store) Deliveries() ([]webhook.Delivery, error) {
	return list[webhook.Delivery](s, deliveries)
}

// DeleteDelivery implements [webhook.Store].
func (s *Store) DeleteDelivery(id string) error { return s.write(changes{deliveries + id: nil}) }

// indexReviews migrates format 1, whose reviews were all of pages, were in no index by box, and had one report at most.
func (s *Store) indexReviews() error {
	const perWrite = 200
	old, err := list[review.Review](s, reviews)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(old, perWrite) {
		change := review.Change{Reviews: some}
		for i := range some {
			r := &some[i]
			if r.Open = review.Web; r.ReportID == "" {
				continue
			}
			report, err := s.Report(r.ReportID)
			if err != nil {
				return err
			}
			receipt := review.ReceiptFor(r, report)
			// When it came, and whether it was fetched, was not kept. No agent is to be told of it anew.
			r.Reports, receipt.CreatedAt, receipt.State = 1, r.CreatedAt, review.Fetched
			change.Receipts = append(change.Receipts, receipt)
		}
		if err := s.PutReviews(change); err != nil {
			return err
		}
	}
	return nil
}
