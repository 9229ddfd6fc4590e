package sdk

import (
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/images"
	"azrig/resources/azure/internal/lock"
	"azrig/resources/azure/internal/pools"
)

// The types that callers see besides those of package azure. Each is described in the package of its subject.
//
//nolint:revive // one comment serves all
type (
	// Images captures, lists and replicates images.
	Images = images.Library
	// Pools reads the pools of Batch and Machine Learning, and runs tasks on them.
	Pools = pools.Services

	Options = api.Options
	Account = api.Account
	Lock    = lock.Lock
	Holder  = lock.Holder
)
