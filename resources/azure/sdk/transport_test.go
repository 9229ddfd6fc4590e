package sdk

import (
	"context"
	"regexp"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestRetryAfterIsHonouredWithinTheDeadline(t *testing.T) {
	for deadline, wait := range map[time.Duration]time.Duration{time.Hour: 20 * time.Minute, 10 * time.Minute: 0} {
		synctest.Test(t, func(t *testing.T) {
			s, start := newStub(t), time.Now()
			s.on("GET /resourcegroups/rg", recorded(t, "errors/429-compute-throttled"), exchange{})
			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			defer cancel()
			_, err := s.Inventory(ctx, testCluster())
			equal(t, wait, time.Since(start))
			equal(t, wait == 0, err != nil)
		})
	}
}

func TestPollingHonoursRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, c := built(t)
		accepted := exchange{Status: 202, Headers: map[string]string{"Location": "https://management.azure.com/result", "Retry-After": "90"}}
		s.on("DELETE /virtualMachines/head", accepted)
		s.on("GET /result", accepted, answer(204, ""))
		start := time.Now()
		must(t, s.DeleteVM(t.Context(), c, "head", nil))
		equal(t, 3*time.Minute, time.Since(start))
	})
}

func TestServerErrorsAreRetriedAndQuotaIsNot(t *testing.T) {
	for status, tries := range map[int]int{503: 7, 409: 1} {
		synctest.Test(t, func(t *testing.T) {
			s := newStub(t)
			s.on("GET /deployments/azrig-train", refusal(status, "Scripted"))
			says(t, s.deploy(testCluster()).Error(), "Scripted")
			equal(t, tries, len(s.requests))
		})
	}
}

func TestAWaitRidesOutAnOutageOfMinutes(t *testing.T) {
	for tries, ends := range map[int]bool{100: true, 1000: false} {
		synctest.Test(t, func(t *testing.T) {
			s, c := built(t)
			accepted := exchange{Status: 202, Headers: map[string]string{"Azure-AsyncOperation": "https://management.azure.com/result"}}
			s.on("DELETE /virtualMachines/head", accepted)
			s.on("GET /result", append(slices.Repeat([]exchange{refusal(503, "Scripted")}, tries), answer(200, `{"status":"Succeeded"}`))...)
			start := time.Now()
			err := s.DeleteVM(t.Context(), c, "head", nil)
			equal(t, ends, err == nil)
			if took := time.Since(start); took < 3*time.Minute || took > 11*time.Minute {
				t.Errorf("%d refusals took %s", tries, took)
			}
		})
	}
}

func TestEachTypeHasOneAPIVersion(t *testing.T) {
	s, c := built(t)
	signed := "https://management.azure.com/subscriptions/s/providers/Microsoft.Compute/locations/l/operations/o?t=1&api-version=2020-06-01&s=%7e"
	s.on("DELETE /virtualMachines/head", exchange{Status: 202, Headers: map[string]string{"Location": signed}})
	s.on("GET /operations/o", answer(204, ""))
	_, err := s.Inventory(t.Context(), c)
	must(t, err)
	must(t, s.DeleteVM(t.Context(), c, "head", nil))
	for _, end := range []string{
		`/virtualMachineScaleSets\?api-version=2025-11-01`, `/publicIPAddresses\?api-version=2025-07-01`,
		`/virtualMachineScaleSets/\w+/networkInterfaces\?api-version=2018-10-01`, regexp.QuoteMeta(signed),
	} {
		if !slices.ContainsFunc(s.requests, regexp.MustCompile(end+"$").MatchString) {
			t.Errorf("no request ends in %s: %q", end, s.requests)
		}
	}
}
