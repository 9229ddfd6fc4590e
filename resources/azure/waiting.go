package azure

import "context"

type waitingKey struct{}

// Waiting marks a context as that of a wait for Azure. Its reads ride out an
// outage of some minutes, where any other request gives up within seconds.
func Waiting(ctx context.Context) context.Context { return context.WithValue(ctx, waitingKey{}, true) }

// IsWaiting reports whether a context has been marked by [Waiting].
func IsWaiting(ctx context.Context) bool { return ctx.Value(waitingKey{}) != nil }
