package bench

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/storage"
	"github.com/boxgate/boxgate/tests/rig"
)

// A report's time runs from the start of the person's request to the end of the agent's reply.
func BenchmarkReportReachesAWaiter(b *testing.B) {
	const boxes, waitersEach, turns = 200, 5, 300
	g := rig.Start(b, rig.Options{})
	wait := func(ctx context.Context, box rig.Box, reviewID string) {
		req := g.Request("POST", g.URL+"/v1/boxes/"+box.ID+"/review", JSON{"reviewId": reviewID}, "Authorization", "Bearer "+g.Token, "Boxgate-Wait-Sec", "1800")
		if resp, err := g.HTTP.Do(req.WithContext(ctx)); err == nil {
			rig.Equal(b, "status", resp.StatusCode, 200)
			resp.Body.Close()
		}
	}
	ctx, release := context.WithCancel(b.Context())
	var others sync.WaitGroup
	for range boxes {
		box := g.NewBox(nil)
		round := box.OpenReview("Look", 3000)
		for range waitersEach {
			others.Go(func() { wait(ctx, box, round.ReviewID) })
		}
	}
	store, err := storage.Open(rig.TempDir(b), slog.Default())
	rig.Check(b, err)
	defer store.Close()

	box := g.NewBox(nil)
	var reports, calls, writes []float64
	for range turns {
		round, heard := box.OpenReview("Look", 3000), make(chan time.Time, 1)
		go func() {
			box.Resume(round.ReviewID, 25)
			heard <- time.Now()
		}()
		time.Sleep(5 * time.Millisecond)
		began := time.Now()
		g.Fetch("POST", round.ShareURL+"/report", JSON{"text": "The button is grey"}).Want(200)
		reports = append(reports, (<-heard).Sub(began).Seconds()*1000)
		time.Sleep(5 * time.Millisecond)
		calls = append(calls, milliseconds(func() { g.Call("POST", "/v1/tokens", JSON{"name": "x", "role": "agent"}).Want(201) }))
		time.Sleep(5 * time.Millisecond)
		writes = append(writes, milliseconds(func() { rig.Check(b, store.PutToken(auth.Token{})) }))
	}
	release()
	others.Wait()
	report(b, "with %d others waiting, a report takes %.2f ms (p99 %.2f): %.2f times a call that is one synced write (%.2f ms), %.2f times the write alone (%.2f ms)",
		boxes*waitersEach, median(reports), quantile(reports, 0.99), median(reports)/median(calls), median(calls), median(reports)/median(writes), median(writes))
}
