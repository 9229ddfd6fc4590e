// Package list has the few operations on slices that the standard library lacks.
// None of them changes its argument.
package list

import (
	"slices"
	"sync"
)

// Filter returns the items to keep, in their order.
func Filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Map converts each item. It returns nil if there are none.
func Map[T, U any](items []T, convert func(T) U) []U {
	var converted []U
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// Find returns the first item that matches.
func Find[T any](items []T, matches func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i], true
	}
	return found, false
}

// Distinct keeps the first of each name.
func Distinct(names []string) []string {
	seen := map[string]bool{}
	return Filter(names, func(name string) bool {
		first := !seen[name]
		seen[name] = true
		return first
	})
}

// SortedSet has each name once, in order.
func SortedSet(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Group gathers the items that have the same key. The groups are in the order of their first items.
func Group[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, seen := places[key]; !seen {
			places[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], item)
	}
	return groups
}

// MapAtOnce converts each item in a goroutine of its own. Its result is never nil.
func MapAtOnce[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	var workers sync.WaitGroup
	for i, item := range items {
		workers.Go(func() { converted[i] = convert(item) })
	}
	workers.Wait()
	return converted
}

// EachAtOnce works on each item in a goroutine of its own, and waits for all.
func EachAtOnce[T any](items []T, work func(T)) {
	var workers sync.WaitGroup
	for _, item := range items {
		workers.Go(func() { work(item) })
	}
	workers.Wait()
}

// OrEmpty keeps a list from becoming null in JSON.
func OrEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
