package sdk

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"azrig/resources/azure"
)

func TestDenialsLeaveTheRestOfAnError(t *testing.T) {
	denied := func(name, key string) azure.Failure {
		return azure.Failure{ResourceName: name, Policy: "Rule", Key: key, Message: "denied", Remedy: "set " + key}
	}
	deployment := &azure.DeployError{Failures: []azure.Failure{denied("head_nic", "public_ip"), denied("azrig01", "shared_key"), {ResourceName: "gpu", Code: "AllocationFailed"}}}
	findings, rest := azure.Denials(testCluster(), fmt.Errorf("building: %w", errors.Join(new(denied("rg", "azure_tags")), new(denied("net", "azure_tags")), deployment, io.EOF)))
	equal(t, `error template .azure_tags: net, rg: denied; set azure_tags
error template head.public_ip: head_nic: denied; set public_ip
error template azrig01.: azrig01: denied; change the config to meet the policy, or ask its owner for an exemption`, lines(findings))
	equal(t, true, errors.Is(rest, io.EOF))
	equal(t, deployment.Failures[2:], failuresOf(t, rest))
}
