package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// TicketLife is how long a browser may take to carry a pass to another host.
const TicketLife = time.Minute

// Pass returns proof, good for one audience and a limited time, that the bearer
// has shown who's token. It ends with that token, and is of no use to the API.
func (t *Tokens) Pass(who Identity, audience string, life time.Duration) string {
	token, _ := t.find(who.ID)
	return t.sign(token, audience, strconv.FormatInt(time.Now().Add(life).Unix(), 10))
}

func (t *Tokens) sign(token Token, audience, expiry string) string {
	mac := hmac.New(sha256.New, t.signingKey)
	fmt.Fprintf(mac, "%q %x %s", audience, token.Hash, expiry)
	return token.ID + "." + expiry + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// Honour returns who a pass was given to, if it is good for audience now.
func (t *Tokens) Honour(pass, audience string) (Identity, bool) {
	id, rest, _ := strings.Cut(pass, ".")
	expiry, _, _ := strings.Cut(rest, ".")
	token, known := t.find(id)
	until, _ := strconv.ParseInt(expiry, 10, 64)
	if !known || time.Now().Unix() >= until || !hmac.Equal([]byte(pass), []byte(t.sign(token, audience, expiry))) {
		return Identity{}, false
	}
	return token.Identity, true
}
