package sdk

import (
	"errors"
	"testing"
	"testing/synctest"

	"azrig/resources/azure"
)

func TestInnermostCausesAreFound(t *testing.T) {
	for name, want := range map[string][]string{
		"nested-error-1": {"Conflict: Website with given name devapi already exists.", "Conflict: Website with given name devweb"},
		"nested-error-2": {"ResourceDeploymentFailure: The resource provision operation did not complete", "ResourceNameInvalid: Invalid resource name"},
		"nested-error-3": {"ResourceNotFound: The Resource 'Microsoft.Insights", "ResourceNotFound: The Resource 'Microsoft.App", "ParentResourceNotFound: Can not"},
		"nested-error-4": {"InternalServerError: There was an unexpected"},
	} {
		s := newStub(t)
		s.on("PUT /deployments/azrig-train", answer(400, string(readRecording(t, "deployments/"+name))))
		got := failuresOf(t, s.deploy(testCluster()))
		if len(got) != len(want) {
			t.Fatalf("%s: got %v", name, got)
		}
		for i := range want {
			says(t, got[i].Error(), want[i])
		}
	}
}

func TestRecordedErrorsAreExplained(t *testing.T) {
	for name, want := range map[string][]string{
		"400-principal-not-found":         {"PrincipalNotFound: Principal"},
		"403-authorization-failed":        {"AuthorizationFailed", "such as Contributor"},
		"409-missing-registration":        {"MissingSubscriptionRegistration", "az provider register"},
		"409-operation-not-allowed":       {"OperationNotAllowed", "Please deallocate"},
		"409-ppg-change":                  {"OperationNotAllowed: Updating proximity"},
		"409-property-change-not-allowed": {"PropertyChangeNotAllowed", "undo the change"},
		"429-compute-throttled":           {"TooManyRequests: The server rejected", "try again in 20m"},
		"429-lock-web-provider":           {"429: Cannot acquire exclusive lock"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newStub(t)
			s.on("GET /resourcegroups/rg", recorded(t, "errors/"+name))
			_, err := s.Inventory(t.Context(), testCluster())
			if _, ok := errors.AsType[*azure.Failure](err); !ok {
				t.Fatalf("%s: got %v", name, err)
			}
			says(t, err.Error(), append(want, "resourceGroups/rg")...)
			equal(t, nil, s.writes)
		})
	}
}

func TestAnswerWithoutJSONKeepsItsStatus(t *testing.T) {
	s := newStub(t)
	s.on("GET /resourcegroups/rg", answer(403, "<html>blocked</html>"))
	says(t, s.deploy(testCluster()).Error(), "Forbidden: Azure gave no reason")
}
