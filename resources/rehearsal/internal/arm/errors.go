package arm

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"azrig/resources/rehearsal/internal/document"
)

// Error is a refusal in ARM's terms.
type Error struct {
	Status  int      `json:"-"`
	Code    string   `json:"code"`
	Message string   `json:"message"`
	Target  string   `json:"target,omitempty"`
	Details []*Error `json:"details,omitempty"`
	// AdditionalInfo has objects with a type and an info.
	AdditionalInfo []document.Object `json:"additionalInfo,omitempty"`
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// At sets the error's target, and returns the error.
func (e *Error) At(target string) *Error {
	e.Target = target
	return e
}

// Refusal returns an error with an HTTP status, an ARM error code and a message.
func Refusal(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// BadRequest is [Refusal] with the status 400.
func BadRequest(code, format string, args ...any) *Error {
	return Refusal(http.StatusBadRequest, code, format, args...)
}

// NotFound is [Refusal] with the status 404.
func NotFound(code, format string, args ...any) *Error {
	return Refusal(http.StatusNotFound, code, format, args...)
}

// Conflict is [Refusal] with the status 409.
func Conflict(code, format string, args ...any) *Error {
	return Refusal(http.StatusConflict, code, format, args...)
}

// NotAllowed refuses an operation that a resource's present state rules out.
func NotAllowed(format string, args ...any) *Error {
	return Conflict("OperationNotAllowed", format, args...)
}

// InvalidParameter refuses the value of the property that target names.
func InvalidParameter(target, format string, args ...any) *Error {
	return BadRequest("InvalidParameter", format, args...).At(target)
}

// Missing refuses a definition that lacks a property.
func Missing(target string) *Error {
	return InvalidParameter(target, "Required parameter '%s' is missing (null).", target)
}

// InvalidValue is [InvalidParameter] where Azure gives no reason.
func InvalidValue(target string) *Error {
	return InvalidParameter(target, "The value of parameter %s is invalid.", target)
}

// ChangeNotAllowed refuses to change a property that is fixed at creation.
func ChangeNotAllowed(property string) *Error {
	return Conflict("PropertyChangeNotAllowed", "Changing property '%s' is not allowed.", property).At(property)
}

// NotRehearsed refuses what Azure might do, but the local cloud cannot.
func NotRehearsed(what string) *Error {
	return BadRequest("NotRehearsed", "The local cloud does not support %s.", what)
}

// ResourceNotFound is ARM's answer for a resource that is not in its group.
func ResourceNotFound(id string) *Error {
	resourceType, name := TypeAndName(id)
	return NotFound("ResourceNotFound", "The Resource '%s/%s' under resource group '%s' was not found.",
		resourceType, name, LastSegment(GroupID(id)))
}

// BadSubscription refuses a subscription id that is no GUID.
func BadSubscription(id string) *Error {
	return BadRequest("InvalidSubscriptionId", "The provided subscription identifier '%s' is malformed or invalid.", id)
}

// NoSuchHost is how a request fails when no resource has its host name.
func NoSuchHost(r *http.Request) error {
	return &net.DNSError{Err: "no such host", Name: r.URL.Hostname(), IsNotFound: true}
}

// AsError returns err if it is a refusal, and else wraps it in one with the code.
func AsError(err error, code string) *Error {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused
	}
	return BadRequest(code, "%v", err)
}

// CausedBy makes inner the one detail of outer, which it returns.
func CausedBy(outer, inner *Error) *Error {
	outer.Details = []*Error{inner}
	return outer
}

// Explain turns a refusal into its innermost causes.
func Explain(err error) error {
	if refused, isARM := errors.AsType[*Error](err); isARM {
		return errors.New(strings.Join(refused.causes(), "; "))
	}
	return err
}

func (e *Error) causes() (causes []string) {
	if len(e.Details) == 0 {
		return []string{e.Error()}
	}
	for _, inner := range e.Details {
		causes = append(causes, inner.causes()...)
	}
	return causes
}
