package sdk_test

import (
	"fmt"

	"github.com/boxgate/boxgate/policies/sdk"
)

func Example() {
	judge := func(req *sdk.Request) sdk.Verdict {
		if req.Name() == "terraform" && req.Role == "agent" {
			return sdk.Deny("open a pull request with the change")
		}
		return sdk.Allow()
	}
	sdk.Register(sdk.Policy{ProcessSpawn: judge}) // in the policy's init function

	req := sdk.Command("/usr/bin/terraform", "apply") // in its test
	req.Role = "agent"
	fmt.Println(judge(req).Reason)
	// Output: open a pull request with the change
}
