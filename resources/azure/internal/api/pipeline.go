package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"azrig/internal/poll"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
)

// pipelineOptions gives every request of the SDK's the policies in this file, in their order.
func pipelineOptions(client *http.Client, e environment) *sdkarm.ClientOptions {
	return &sdkarm.ClientOptions{
		ClientOptions: policy.ClientOptions{
			Transport: client, Cloud: e.configuration, PerCallPolicies: []policy.Policy{guardPolicy{}, versionPolicy{}, mergePolicy{}, outagePolicy{}, deadlinePolicy{}},
		},
		// Registering a provider changes the subscription, which no read may do.
		DisableRPRegistration: true,
	}
}

type guardKey struct{}

// Guarded returns a context in which no request changes anything until allow has agreed. With nil, all may.
func Guarded(ctx context.Context, allow func(context.Context) error) context.Context {
	return context.WithValue(ctx, guardKey{}, allow)
}

// guardPolicy asks the guard of a request's context.
type guardPolicy struct{}

func (guardPolicy) Do(req *policy.Request) (*http.Response, error) {
	ctx := req.Raw().Context()
	if allow, _ := ctx.Value(guardKey{}).(func(context.Context) error); allow != nil && writes(req.Raw()) {
		if err := allow(ctx); err != nil {
			return nil, err
		}
	}
	return req.Next()
}

// writes knows the actions that only read by the verb that they start with.
func writes(r *http.Request) bool {
	if r.Method != http.MethodPost {
		return r.Method != http.MethodGet && r.Method != http.MethodHead
	}
	startsWith := func(verb string) bool { return HasPrefixFold(path.Base(r.URL.Path), verb) }
	return !slices.ContainsFunc([]string{"check", "generate", "get", "list", "retrieve", "sharedKeys", "validate"}, startsWith)
}

// versionPolicy gives each request its type's [arm.APIVersion], so that a newer SDK
// asks nothing new of Azure. The SDK's own option is for a whole client, and so
// would also rewrite the URLs of polls, which are signed, and the one call of the
// interfaces' client that goes to Compute.
type versionPolicy struct{}

type ownVersion struct{}

// AtOwnVersion returns a context whose requests keep the API version that they name, as those about a generic resource must.
func AtOwnVersion(ctx context.Context) context.Context {
	return context.WithValue(ctx, ownVersion{}, true)
}

func (versionPolicy) Do(req *policy.Request) (*http.Response, error) {
	link := req.Raw().URL
	resourceType := TypeAt(link.Path)
	query := link.Query()
	version := arm.APIVersion(resourceType)
	isPoll := strings.Contains(resourceType, "operation")
	if version != "" && !isPoll && req.Raw().Context().Value(ownVersion{}) == nil && query.Get("api-version") != version {
		query.Set("api-version", version)
		link.RawQuery = query.Encode()
	}
	return req.Next()
}

type mergeKey struct{}

// Merging returns a context in which a PUT has a definition merged into its
// body. The SDK's types would lose the members that they do not know.
func (c *Client) Merging(ctx context.Context, definition resources.Definition) context.Context {
	if definition == nil {
		return ctx
	}
	return context.WithValue(ctx, mergeKey{}, armjson.MapStrings(definition, func(text string) string {
		return strings.ReplaceAll(text, resources.OwnSubscription, c.Subscription)
	}))
}

// mergePolicy does what [Client.Merging] asks for.
type mergePolicy struct{}

func (mergePolicy) Do(req *policy.Request) (*http.Response, error) {
	definition := req.Raw().Context().Value(mergeKey{})
	if definition == nil || req.Raw().Method != http.MethodPut {
		return req.Next()
	}
	var body armjson.Object
	if err := json.NewDecoder(req.Body()).Decode(&body); err != nil {
		return nil, fmt.Errorf("reading the definition that arm is merged into: %w", err)
	}
	if err := runtime.MarshalAsJSON(req, armjson.Merge(body, definition)); err != nil {
		return nil, err
	}
	return req.Next()
}

// outagePatience is how long a wait goes on without an answer from Azure.
const outagePatience = 10 * time.Minute

// outagePolicy repeats the reads of a wait once the SDK's own retries have run out.
type outagePolicy struct{}

func (outagePolicy) Do(req *policy.Request) (*http.Response, error) {
	raw := req.Raw()
	ctx := raw.Context()
	reads := raw.Method == http.MethodGet || strings.HasSuffix(raw.URL.Path, "/listNodes")
	if !reads || !azure.IsWaiting(ctx) {
		return req.Next()
	}
	giveUp := time.Now().Add(outagePatience)
	if deadline, ok := ctx.Deadline(); ok && deadline.Before(giveUp) {
		giveUp = deadline
	}
	var resp *http.Response
	err := poll.Until(ctx, poll.Schedule{Interval: longestPause}, func(try *poll.Try) (done bool, err error) {
		resp, err = req.Clone(ctx).Next() //nolint:bodyclose // it is returned
		try.Pause = max(longestPause, retryAfter(resp))
		if isOutage(resp, err) && time.Until(giveUp) >= try.Pause {
			resp = nil
			return false, nil
		}
		return true, err
	})
	return resp, err
}

// isOutage is true of a failure that says nothing about the request.
func isOutage(resp *http.Response, err error) bool {
	if err != nil {
		var final interface{ NonRetriable() }
		return !errors.As(err, &final)
	}
	status := resp.StatusCode
	return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}

// deadlinePolicy has the SDK honour any Retry-After that ends before the
// caller's deadline; by itself it gives up on those over a minute. A longer
// one is not waited for, so the caller learns of the throttling at once.
type deadlinePolicy struct{}

func (deadlinePolicy) Do(req *policy.Request) (*http.Response, error) {
	ctx := req.Raw().Context()
	retry := policy.RetryOptions{MaxRetries: 6, RetryDelay: 100 * time.Millisecond, TryTimeout: RequestTimeout, MaxRetryDelay: -1}
	if deadline, ok := ctx.Deadline(); ok {
		retry.MaxRetryDelay = max(time.Until(deadline), time.Millisecond)
	}
	return req.Clone(policy.WithRetryOptions(ctx, retry)).Next()
}
