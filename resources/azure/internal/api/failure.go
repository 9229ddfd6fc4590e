package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"azrig/resources/azure"
)

// Refuse returns a *[azure.RefusedError].
func Refuse(remedy, reason string, args ...any) error {
	return &azure.RefusedError{Reason: fmt.Sprintf(reason, args...), Remedy: remedy}
}

// Explain turns an error of the SDK into a *Failure if Azure gave an answer,
// and otherwise adds the resource's name.
func Explain(err error, resourceType, name string) error {
	if err == nil {
		return nil
	}
	if failures := Refusals(err, resourceType, name); len(failures) > 0 {
		return &failures[0]
	}
	return fmt.Errorf("%s: %w", azure.Label(resourceType, name), err)
}

// Refusals returns every cause in Azure's answer, or none if err is not one.
func Refusals(err error, resourceType, name string) []azure.Failure {
	answer, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return nil
	}
	body, _ := runtime.Payload(answer.RawResponse) // an unreadable body leaves the status to go by
	failures := ParseFailures(body, resourceType, name)
	if len(failures) == 0 {
		status := strings.ReplaceAll(http.StatusText(answer.StatusCode), " ", "")
		failures = []azure.Failure{NewFailure(resourceType, name, cmp.Or(answer.ErrorCode, status), "")}
	}
	if pause := retryAfter(answer.RawResponse); pause > 0 && answer.StatusCode == http.StatusTooManyRequests {
		failures[0].Cause = azure.Throttling
		failures[0].Remedy = fmt.Sprintf("Azure is throttling requests; try again in %s", pause)
	}
	return failures
}

// IsNotFound is true only when Azure says that the thing asked for is absent.
// It also answers 404 for a subscription or API version that it does not know.
func IsNotFound(err error) bool {
	answer, ok := errors.AsType[*azcore.ResponseError](err)
	return ok && answer.StatusCode == http.StatusNotFound &&
		!HasCode(err, "SubscriptionNotFound", "InvalidResourceType", "InvalidResourceNamespace", "NoRegisteredProviderFound")
}

// IsForbidden is true of an explained error that says a permission is missing.
func IsForbidden(err error) bool {
	f, ok := errors.AsType[*azure.Failure](err)
	return ok && (slices.Contains([]string{"AuthorizationFailed", "LinkedAuthorizationFailed", "Forbidden"}, f.Code) ||
		strings.Contains(f.Message, "Authorization failed for template resource"))
}

// IsTransient is true of an answer that says nothing about the request.
func IsTransient(err error) bool {
	answer, ok := errors.AsType[*azcore.ResponseError](err)
	return ok && (answer.StatusCode >= http.StatusInternalServerError || answer.StatusCode == http.StatusTooManyRequests)
}

// HasStatus reports whether Azure answered with one of the HTTP statuses.
func HasStatus(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*azcore.ResponseError](err)
	return ok && slices.Contains(statuses, answer.StatusCode)
}

// HasCode reports whether Azure answered with one of the error codes.
func HasCode(err error, codes ...string) bool {
	answer, ok := errors.AsType[*azcore.ResponseError](err)
	return ok && slices.Contains(codes, answer.ErrorCode)
}

// NewFailure adds the remedy and the cause that are known for a code and a message.
func NewFailure(resourceType, name, code, message string) azure.Failure {
	return azure.Failure{
		ResourceType: resourceType, ResourceName: name, Code: code,
		Message: cmp.Or(message, "Azure gave no reason"), Remedy: remedy(code, message), Cause: causeOf(code, message),
	}
}

// ParseFailures returns the innermost errors in the body of an answer.
func ParseFailures(body []byte, resourceType, name string) []azure.Failure {
	var failures []azure.Failure
	for _, c := range parseFault(body).causes() {
		if c.policy != "" {
			failures = append(failures, c.denial(resourceType, name))
		} else {
			failures = append(failures, NewFailure(resourceType, name, c.code, c.message))
		}
	}
	return failures
}

// fault is an error as any of Azure's services writes it. Decoding ignores the
// case of keys, which varies between them.
type fault struct {
	Code, Target      string
	Message           faultMessage
	Error, InnerError *fault
	Details           []fault
	AdditionalInfo    []violation
}

// faultMessage is a string, which Batch puts in an object with its language.
type faultMessage string

func (m *faultMessage) UnmarshalJSON(data []byte) error {
	var wrapped struct{ Value string }
	if err := json.Unmarshal(data, &wrapped.Value); err != nil {
		_ = json.Unmarshal(data, &wrapped) // anything else is no message
	}
	*m = faultMessage(wrapped.Value)
	return nil
}

type cause struct {
	code, message string
	// A policy's denial also has the resource's name, perhaps its type, and the path that was judged.
	policy, target, targetType, path string
}

func parseFault(data []byte) (f fault) {
	_ = json.Unmarshal(data, &f) // a field of another type is skipped, and the rest still read
	return f
}

// causes returns the innermost errors. One that lacks a code or a message
// takes it from the error around it.
func (f fault) causes() []cause {
	if denials := f.denials(); len(denials) > 0 {
		return denials
	}
	own := cause{code: f.Code, message: strings.TrimSpace(string(f.Message))}
	inner := slices.Clone(f.Details)
	if strings.HasPrefix(own.message, "{") && json.Valid([]byte(own.message)) {
		inner = append(inner, parseFault([]byte(own.message)))
		own.message = ""
	}
	for _, wrapped := range []*fault{f.Error, f.InnerError} {
		if wrapped != nil {
			inner = append(inner, *wrapped)
		}
	}
	var explained, bare []cause
	for _, child := range inner {
		for _, c := range child.causes() {
			c.code = cmp.Or(c.code, own.code)
			if c.message == "" {
				bare = append(bare, cause{code: c.code, message: own.message})
			} else if !slices.Contains(explained, c) {
				explained = append(explained, c)
			}
		}
	}
	switch {
	case len(explained) > 0:
		return explained
	case len(bare) > 0:
		return bare[:1]
	case own != cause{}:
		return []cause{own}
	}
	return nil
}

// UnlessAbsent drops an error that says the thing does not exist.
func UnlessAbsent(err error) error {
	if IsNotFound(err) {
		return nil
	}
	return err
}
