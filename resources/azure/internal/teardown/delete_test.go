package teardown

import (
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"azrig/resources/azure/internal/api"
)

func TestWhichRefusalsADeletionWaitsOut(t *testing.T) {
	for _, tc := range []struct {
		code     string
		deletion deletion
		want     time.Duration
	}{
		{"NicReservedForAnotherVm", deletion{}, api.BusyPatience},
		{"CannotDeleteResource", deletion{hadChildren: true}, api.BusyPatience},
		{"CannotDeleteResource", deletion{}, 0},
		{"InUseSubnetCannotBeDeleted", deletion{}, subnetPatience},
		{"InUseSubnetCannotBeDeleted", deletion{afterFailure: true}, 0},
		{"ScopeLocked", deletion{hadChildren: true}, 0},
	} {
		if got := tc.deletion.patience(&azcore.ResponseError{ErrorCode: tc.code}); got != tc.want {
			t.Errorf("%s after %+v: got %s, want %s", tc.code, tc.deletion, got, tc.want)
		}
	}
}
