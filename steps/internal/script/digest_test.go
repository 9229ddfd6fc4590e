package script

import (
	"testing"

	"azrig/internal/slowdigest"
)

func TestADigestIsSaltedAndFollowsTheValues(t *testing.T) {
	with := func(values ...string) []byte {
		s := &Script{Args: []Value{{Counted: values[0]}}, Env: map[string]Value{"A": {Counted: values[1]}}}
		return s.Counted()
	}
	var build slowdigest.Salted
	first := build.Of(with("x", "y"), "")
	switch {
	case build.Of(with("x", "y"), "") != first:
		t.Error("two hosts of one build get different digests")
	case new(slowdigest.Salted).Of(with("x", "y"), "") == first:
		t.Error("two builds have the same salt")
	case new(slowdigest.Salted).Of(with("x", "y"), first) != first:
		t.Error("the same values give another digest")
	case new(slowdigest.Salted).Of(with("y", "x"), first) == first:
		t.Error("swapped values give the same digest")
	}
}
