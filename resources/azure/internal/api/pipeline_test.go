package api

import (
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOnlyAWriteAsksTheGuard(t *testing.T) {
	for request, want := range map[string]bool{
		"GET /virtualMachines/a":              false,
		"POST /storageAccounts/a/listKeys":    false,
		"POST /placementScores/spot/generate": false,
		"POST /virtualMachines/a/generalize":  true,
		"DELETE /virtualMachines/list":        true,
	} {
		method, path, _ := strings.Cut(request, " ")
		if got := writes(httptest.NewRequest(method, path, nil)); got != want {
			t.Errorf("%s writes: %v", request, got)
		}
	}
}
