// Package webhook tells other programs of events, as standardwebhooks.com describes.
package webhook

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/version"
)

const (
	minSecret = 24 // bytes
	timeout   = 15 * time.Second
	// maxAtOnce keeps a backlog from flooding a receiver that has just come back.
	maxAtOnce = 4
)

// A Hook is a program that is told of events.
type Hook struct {
	key    string // stands for its URL, which may hold a secret
	url    *url.URL
	team   string
	signer *standardwebhooks.Webhook
	slots  chan struct{}
}

// NewHook returns a hook for the events of one team, or with none named, of all.
func NewHook(address, secret, team string) (*Hook, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("its address is not an http or https URL")
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(secret), "whsec_"))
	if err != nil || len(key) < minSecret {
		return nil, fmt.Errorf("its secret is not %d bytes or more in base64; make one with: openssl rand -base64 32", minSecret)
	}
	signer, err := standardwebhooks.NewWebhookRaw(key)
	return &Hook{ident.Derive(team + " " + address), u, team, signer, make(chan struct{}, maxAtOnce)}, err
}

// A redirect would turn the POST into a GET, which would pass for a delivery.
var web = &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (h *Hook) post(ctx context.Context, d Delivery) error {
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	now := time.Now()
	signature, signErr := h.signer.Sign(d.ID, now, d.Body)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url.String(), bytes.NewReader(d.Body))
	if err := errors.Join(signErr, err); err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "boxgate/"+version.String())
	req.Header.Set(standardwebhooks.HeaderWebhookID, d.ID)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	resp, err := web.Do(req)
	if err != nil {
		return errors.Unwrap(err) // without the URL
	}
	resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("it answered %d", resp.StatusCode)
	}
	return nil
}
