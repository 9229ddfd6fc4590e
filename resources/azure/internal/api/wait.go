package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"golang.org/x/sync/errgroup"

	"azrig/internal/poll"
	"azrig/resources/azure"
)

// Polls start fast, so that a quick operation is not held up, and slow down,
// so that a long one uses little of the subscription's request allowance.
const (
	firstPause   = 25 * time.Millisecond
	longestPause = 5 * time.Second
)

// Poll calls check until it is done or fails. If the last answer to a request
// made with check's context has a Retry-After, the next call waits for it.
// That context is one of [azure.Waiting].
func Poll(ctx context.Context, check func(context.Context) (done bool, err error)) error {
	return poll.Until(ctx, poll.Schedule{Interval: firstPause, MaxInterval: longestPause}, func(try *poll.Try) (bool, error) {
		var last *http.Response
		done, err := check(policy.WithCaptureResponse(azure.Waiting(ctx), &last))
		try.Pause = max(try.Pause, retryAfter(last))
		return done, err
	})
}

// Await starts a long-running operation and follows it to its end.
func Await[T any](ctx context.Context, begin func(context.Context) (*runtime.Poller[T], error)) error {
	_, err := Finish(ctx, begin)
	return err
}

// Finish is [Await] for an operation whose result matters.
func Finish[T any](ctx context.Context, begin func(context.Context) (*runtime.Poller[T], error)) (result T, err error) {
	var poller *runtime.Poller[T]
	err = Poll(ctx, func(ctx context.Context) (done bool, err error) {
		if poller == nil {
			poller, err = begin(ctx)
		} else {
			_, err = poller.Poll(ctx) //nolint:bodyclose // the SDK has read and closed it
		}
		return err == nil && poller.Done(), err
	})
	if err != nil {
		return result, err
	}
	return poller.Result(ctx)
}

// Collect reads every page of a list. Only a missing parent makes a list empty.
func Collect[Page, Item any](ctx context.Context, pager *runtime.Pager[Page], items func(Page) []*Item) ([]*Item, error) {
	var all []*Item
	for first := true; pager.More(); first = false {
		page, err := pager.NextPage(ctx)
		if first && IsNotFound(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		for _, item := range items(page) {
			if item != nil {
				all = append(all, item)
			}
		}
	}
	return all, nil
}

// Launch starts a long-running operation, and may follow it to its end.
func Launch[T any](ctx context.Context, wait bool, begin func(context.Context) (*runtime.Poller[T], error)) error {
	if wait {
		return Await(ctx, begin)
	}
	_, err := begin(ctx)
	return err
}

// HasEnded reports whether a provisioning state is a final one.
func HasEnded(state string) bool {
	return slices.Contains([]string{"succeeded", "failed", "canceled"}, strings.ToLower(state))
}

// Each acts on all the items at once, and returns those for which it succeeded.
func Each[T any](all []T, act func(T) error) (done []T, err error) {
	errs := make([]error, len(all))
	var work errgroup.Group
	work.SetLimit(4 * ParallelRequests) // each mostly waits
	for i, e := range all {
		work.Go(func() error {
			errs[i] = act(e)
			return nil
		})
	}
	_ = work.Wait() // the errors are in errs
	for i, e := range all {
		if errs[i] == nil {
			done = append(done, e)
		}
	}
	return done, errors.Join(errs...)
}

// Gather reads something of each item, several at once. It stops at the first failure.
func Gather[From, To any](ctx context.Context, items []From, read func(context.Context, From) (To, error)) ([]To, error) {
	all := make([]To, len(items))
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(ParallelRequests)
	for i, item := range items {
		work.Go(func() (err error) {
			all[i], err = read(ctx, item)
			return err
		})
	}
	return all, work.Wait()
}
