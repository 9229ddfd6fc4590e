package sdk

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"azrig/resources"
	"azrig/resources/azure/internal/api"
)

func TestOnlyOneOfManyWhoLookedAtOnceWrites(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	cluster := resources.Cluster{Name: "lab", Group: "rg"}
	_, err := r.api.EnsureGroup(r.ctx, "rg", "eastus", nil, api.NewReporter(nil))
	must(t, err)
	const operators = 6
	for range 6 { // more turns than there are records
		var looked, tried, ended sync.WaitGroup
		var wrote atomic.Int32
		looked.Add(operators)
		tried.Add(operators)
		for i := range operators {
			ended.Go(func() {
				lock := r.Clusters().Lock(cluster, Holder{Operator: fmt.Sprint("operator ", i), Command: "build", Since: time.Now()})
				lock.Waiting = func(Holder) {}
				err := lock.During(r.ctx, func(ctx context.Context) error {
					looked.Done()
					looked.Wait()
					defer tried.Wait()
					defer tried.Done()
					return r.Clusters().SetExpiry(ctx, cluster, time.Time{}, time.Now())
				})
				if err == nil {
					wrote.Add(1)
				} else {
					says(t, err.Error(), "began to change cluster lab")
				}
			})
		}
		ended.Wait()
		equal(t, 1, int(wrote.Load()))
	}
}
