// Faulty is a policy that misbehaves on request. The name of the program that it
// is asked about chooses how.
package main

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/boxgate/boxgate/policies/sdk"
)

var (
	denied []string
	hoard  [][]byte
)

func init() {
	sdk.Register(sdk.Policy{
		Settings: map[string]func([]string) error{
			"deny": func(programs []string) error { denied = programs; return nil },
		},
		ProcessSpawn: judge,
		HTTPRequest: func(req *sdk.Request) sdk.Verdict {
			if req.Header("X-Key") != "sesame" {
				return sdk.Deny("it has no key")
			}
			return sdk.Allow()
		},
	})
}

func judge(req *sdk.Request) sdk.Verdict {
	switch req.Name() {
	case "trap":
		panic("asked to trap")
	case "spin":
		for {
		}
	case "ask":
		return sdk.Prompt("a person should look at this")
	case "doze":
		time.Sleep(time.Hour)
	case "nap":
		time.Sleep(100 * time.Millisecond)
	case "long key":
		sdk.Get(strings.Repeat("k", 257))
	case "long value":
		sdk.Set("key", strings.Repeat("v", 1025), 0)
	case "count":
		return sdk.Deny(strconv.FormatInt(sdk.Count("key", time.Minute), 10) + " for " + sdk.TTL("key").String())
	case "set":
		sdk.Set("key", req.Argv[1].Text, time.Second)
	case "delete":
		sdk.Delete("key")
	case "get":
		if value, ok := sdk.Get("key"); ok {
			return sdk.Deny("has " + value)
		}
	case "churn":
		for i := 0; ; i++ {
			sdk.Set(strconv.Itoa(i), strings.Repeat("v", 1024), 0)
		}
	case "drip":
		for {
			sdk.Log("")
		}
	case "hoard":
		for {
			hoard = append(hoard, make([]byte, 8<<20))
		}
	case "flood":
		for line := strings.Repeat("x", 1000) + "\n"; ; {
			os.Stdout.WriteString(line)
		}
	case "peek":
		if _, err := os.ReadDir("/"); err != nil {
			return sdk.Deny("no files at " + time.Now().UTC().Format(time.RFC3339))
		}
	}
	if slices.Contains(denied, req.Name()) {
		return sdk.Deny(req.Name() + " is denied by a setting")
	}
	return sdk.Allow()
}

func main() {}
