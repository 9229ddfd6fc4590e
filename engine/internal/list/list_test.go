package list

import (
	"fmt"
	"strings"
	"testing"

	"azrig/engine/internal/enginetest"
)

func TestNoOperationChangesItsArgument(t *testing.T) {
	names := []string{"b", "a", "b", "c"}
	isA := func(name string) bool { return name == "a" }
	enginetest.Expect(t, Filter(names, isA), "[a]")
	enginetest.Expect(t, Map(names, strings.ToUpper), "[B A B C]")
	enginetest.Expect(t, Distinct(names), "[b a c]")
	enginetest.Expect(t, fmt.Sprint(Find(names, isA)), "atrue")
	enginetest.Expect(t, fmt.Sprint(Find(names[2:], isA)), "false")
	enginetest.Expect(t, SortedSet(names), "[a b c]")
	enginetest.Expect(t, Group(names, isA), "[[b b c] [a]]")
	enginetest.Expect(t, MapAtOnce(names, strings.ToUpper), "[B A B C]")
	enginetest.Expect(t, OrEmpty(names), "[b a b c]")
	if OrEmpty[string](nil) == nil {
		t.Error("no list would be null in JSON")
	}
}
