package api

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"azrig/internal/list"
)

// Value reads one of the SDK's optional fields.
func Value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// Pointers returns a pointer to a copy of each item.
func Pointers[T any](items []T) []*T { return list.Map(items, func(item T) *T { return &item }) }

// Convert keeps, of one of the SDK's documents, the fields that T has.
func Convert[T any](document any) (*T, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	var converted T
	return &converted, json.Unmarshal(data, &converted)
}

// Marshal is for the template's own types, which always have a JSON form.
func Marshal(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}

// ContainsFold ignores letter case, as Azure does in names.
func ContainsFold(list []string, s string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, s) })
}

// HasPrefixFold ignores letter case, as Azure does in ids.
func HasPrefixFold(s, prefix string) bool {
	return strings.HasPrefix(strings.ToLower(s), strings.ToLower(prefix))
}

// ParseDuration reads the likes of PT1M20.5S and P1DT2H. A part that is absent or unreadable is 0.
func ParseDuration(iso string) time.Duration {
	date, clock, _ := strings.Cut(strings.TrimPrefix(iso, "P"), "T")
	days, _ := strconv.Atoi(strings.TrimSuffix(date, "D"))
	rest, _ := time.ParseDuration(strings.ToLower(clock))
	return time.Duration(days)*24*time.Hour + rest
}
