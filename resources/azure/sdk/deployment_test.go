package sdk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"azrig/resources/azure"
)

const (
	getDeployment = "GET /deployments/azrig-train"
	getOperations = "GET /azrig-train/operations"
)

// replay scripts a deployment with recordings: its states, then lists of its operations.
func (s *stub) replay(states, operations []string) {
	load := func(names []string) (all []exchange) {
		for _, name := range names {
			all = append(all, recorded(s.t, "deployments/"+name))
		}
		return all
	}
	s.on("PUT /deployments/azrig-train", recorded(s.t, "deployments/vm-accepted"))
	s.on(getDeployment, load(states)...)
	s.on(getOperations, load(operations)...)
}

func failuresOf(t *testing.T, err error) []azure.Failure {
	t.Helper()
	failed, ok := errors.AsType[*azure.DeployError](err)
	if !ok {
		t.Fatalf("got %v, want a failed deployment", err)
	}
	return failed.Failures
}

func TestProgressFollowsTheOperations(t *testing.T) {
	s := newStub(t)
	s.replay([]string{"vm-succeeded", "vm-running", "vm-running", "vm-running", "vm-succeeded"},
		[]string{"operations-empty", "vm-running-operations", "vm-running-operations", "vm-succeeded-operations"})
	must(t, s.deploy(testCluster()))
	equal(t, []string{
		"rg creating", "rg created", "default-nsg created", "fluenttest-ip created", "fluenttest-nsg created",
		"fluenttest-vnet created", "fluenttest-nic created", "fluenttest-vm creating", "fluenttest-vm created",
	}, s.progress)
}

func TestFailureIsReportedWhileTheDeploymentStillRuns(t *testing.T) {
	s := newStub(t)
	s.replay([]string{"vm-succeeded", "vm-running", "vm-running", "vm-failed"}, []string{"vm-failed-operations"})
	var reported []azure.Progress
	err := s.Deploy(t.Context(), testCluster(), "key", func(p azure.Progress) {
		if p.Failure != nil {
			reported = append(reported, p)
			equal(t, 2, len(s.scripts[strings.ToLower(getDeployment)]))
		}
	})
	want := azure.Failure{
		ResourceType: "Microsoft.Compute/virtualMachines", ResourceName: "fluenttest-vm", Code: "InvalidParameter",
		Message: "The value of parameter linuxConfiguration.ssh.publicKeys.keyData is invalid.", Remedy: "correct the value that the message names",
	}
	equal(t, []azure.Failure{want}, failuresOf(t, err))
	equal(t, []azure.Progress{{Type: want.ResourceType, Name: want.ResourceName, State: "failed", Elapsed: 20909190200, Failure: &want}}, reported)
}

func TestFailedDeploymentWithoutOperationsIsStillAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStub(t)
		s.replay([]string{"vm-failed"}, []string{"operations-empty"})
		equal(t, "InvalidParameter", failuresOf(t, s.deploy(testCluster()))[0].Code)
		s.on(getDeployment, decode[[]exchange](t, readRecording(t, "deployments/cancel-sequence"))[2])
		equal(t, "Canceled", failuresOf(t, s.deploy(testCluster()))[0].Code)
	})
}

func TestReadsMayTrailANewDeployment(t *testing.T) {
	run := func(id, state, at string) exchange {
		return answer(200, `{"properties":{"correlationId":"`+id+`","provisioningState":"`+state+`","timestamp":"2026-01-01T`+at+`:00Z"}}`)
	}
	none, earlier := refusal(404, "DeploymentNotFound"), run("old", "Succeeded", "09:00")
	synctest.Test(t, func(t *testing.T) {
		for _, stale := range []exchange{none, earlier} {
			s := newStub(t)
			s.on("PUT /deployments/azrig-train", run("new", "Accepted", "10:00"))
			s.on(getDeployment, stale, stale, stale, run("new", "Failed", "10:01"))
			equal(t, "Failed", failuresOf(t, s.deploy(testCluster()))[0].Code)
		}
		s := newStub(t)
		s.on(getDeployment, none)
		says(t, fmt.Sprint(s.deploy(testCluster())), "DeploymentNotFound")
	})
}

func TestRefusedTemplateIsAFailure(t *testing.T) {
	s := newStub(t)
	s.on("PUT /deployments/azrig-train", recorded(t, "deployments/invalid-template"))
	says(t, failuresOf(t, s.deploy(testCluster()))[0].Error(), "deployments/azrig-train: InvalidTemplate", "sshKeyData")
}

func TestDeadlineNamesWhatWasAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStub(t)
		s.replay([]string{"vm-succeeded", "vm-running"}, []string{"vm-running-operations"})
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		err := s.Deploy(ctx, testCluster(), "key", nil)
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		says(t, err.Error(), "waiting for virtualMachines/fluenttest-vm")
		if polls := len(s.requests) / 2; polls < 120 || polls > 140 {
			t.Errorf("%d polls in ten minutes, want about one in five seconds", polls)
		}
	})
}

func TestRunningDeploymentIsAwaitedNotRepeated(t *testing.T) {
	s, c := built(t)
	s.replay([]string{"vm-running", "vm-running", "vm-succeeded"}, []string{"vm-running-operations", "vm-succeeded-operations"})
	s.mustDeploy(c)
	says(t, strings.Join(s.progress, ","), "fluenttest-vm creating,fluenttest-vm created")
}

func TestDeploymentThatGotInFirstIsAwaited(t *testing.T) {
	s := newStub(t)
	s.on("PUT /deployments/azrig-train", refusal(409, "DeploymentActive"), exchange{})
	must(t, s.deploy(testCluster()))
	equal(t, true, slices.Contains(s.deployed, "gpu"))
}
