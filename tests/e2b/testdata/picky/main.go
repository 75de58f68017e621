// Picky is a policy that refuses one path and one port.
package main

import "github.com/boxgate/boxgate/policies/sdk"

func init() { sdk.Register(sdk.Policy{FileTransfer: judge, PortExpose: judge}) }

func judge(req *sdk.Request) sdk.Verdict {
	if req.Path == "/work/private" || req.Port == 5432 {
		return sdk.Deny("that is private")
	}
	return sdk.Allow()
}

func main() {}
