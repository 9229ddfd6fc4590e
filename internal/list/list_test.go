package list

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got %s, want %s", text, want)
	}
}

func TestNoOperationChangesItsArgument(t *testing.T) {
	names := []string{"b", "a", "b", "c"}
	isA := func(name string) bool { return name == "a" }
	expect(t, Filter(names, isA), "[a]")
	expect(t, Map(names, strings.ToUpper), "[B A B C]")
	expect(t, Distinct(names), "[b a c]")
	expect(t, fmt.Sprint(Find(names, isA)), "atrue")
	expect(t, fmt.Sprint(Find(names[2:], isA)), "false")
	expect(t, SortedSet(names), "[a b c]")
	expect(t, Group(names, isA), "[[b b c] [a]]")
	expect(t, MapAtOnce(names, strings.ToUpper), "[B A B C]")
	expect(t, OrEmpty(names), "[b a b c]")
	if OrEmpty[string](nil) == nil || MapAtOnce(nil, strings.ToUpper) == nil {
		t.Error("no list would be null in JSON")
	}
}

func TestNoItemWaitsForAnother(t *testing.T) {
	done := make([]bool, 3)
	var begun sync.WaitGroup
	begun.Add(len(done))
	EachAtOnce([]int{0, 1, 2}, func(i int) {
		begun.Done()
		begun.Wait()
		done[i] = true
	})
	expect(t, done, "[true true true]")
}
