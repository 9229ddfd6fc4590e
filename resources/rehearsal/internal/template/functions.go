package template

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"azrig/internal/pattern"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
)

// function is one template function. Its signature has a letter for each
// argument: s for a string, n for a number, b for a boolean and a for anything.
// A last letter followed by * may repeat or be absent, and by ? may be absent.
type function struct {
	signature string
	call      func(args []any) (any, error)
}

func (f function) check(args []any) error {
	kinds := strings.TrimRight(f.signature, "*?")
	least := len(kinds) - (len(f.signature) - len(kinds))
	if len(args) < least || len(args) > len(kinds) && !strings.HasSuffix(f.signature, "*") {
		return fmt.Errorf("cannot take %d arguments", len(args))
	}
	for i, arg := range args {
		if want := kinds[min(i, len(kinds)-1)]; want != 'a' && want != kindOf(arg) {
			return fmt.Errorf("got the wrong type for argument %d", i+1)
		}
	}
	return nil
}

func kindOf(value any) byte {
	switch value.(type) {
	case string:
		return 's'
	case float64:
		return 'n'
	case bool:
		return 'b'
	}
	return 'a'
}

// total adapts a function that cannot fail.
func total(signature string, call func(args []any) any) function {
	return function{signature, func(args []any) (any, error) { return call(args), nil }}
}

func onText(call func(string) string) function {
	return total("s", func(a []any) any { return call(a[0].(string)) })
}

func constant(value any) function { return total("", func([]any) any { return value }) }

// pureFunctions are those that depend on nothing but their arguments.
func pureFunctions() map[string]function {
	return map[string]function{
		indexFunction:  {"aa", index},
		"concat":       {"aa*", concat},
		"format":       {"sa*", format},
		"take":         {"an", func(a []any) (any, error) { return cut(a[0], 0, int(a[1].(float64))) }},
		"skip":         {"an", func(a []any) (any, error) { return cut(a[0], int(a[1].(float64)), weight(a[0])) }},
		"pickzones":    {"sssn?", pickZones},
		"json":         {"s", fromJSON},
		"createobject": {"a*", createObject},
		"int":          {"a", toInt},
		"tolower":      onText(strings.ToLower),
		"toupper":      onText(strings.ToUpper),
		"trim":         onText(strings.TrimSpace),
		"base64":       onText(func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
		"replace":      total("sss", func(a []any) any { return strings.ReplaceAll(a[0].(string), a[1].(string), a[2].(string)) }),
		"uniquestring": total("ss*", uniqueString),
		"guid":         total("ss*", func(a []any) any { return arm.GUID(texts(a)...) }),
		"string":       total("a", func(a []any) any { return display(a[0]) }),
		"createarray":  total("a*", func(a []any) any { return a }),
		"length":       total("a", func(a []any) any { return float64(length(a[0])) }),
		"empty":        total("a", func(a []any) any { return length(a[0]) == 0 }),
		"equals":       total("aa", func(a []any) any { return encode(a[0]) == encode(a[1]) }),
		"not":          total("b", func(a []any) any { return a[0] == false }),
		"add":          total("nn", func(a []any) any { return a[0].(float64) + a[1].(float64) }),
		"sub":          total("nn", func(a []any) any { return a[0].(float64) - a[1].(float64) }),
		"true":         constant(true),
		"false":        constant(false),
		"null":         constant(nil),
	}
}

// pickZones takes a namespace, a type, a region and a count, which defaults to 1.
func pickZones(args []any) (any, error) {
	count := 1
	if last, given := args[len(args)-1].(float64); given {
		count = int(last)
	}
	if count < 1 || count > len(arm.Zones()) {
		return nil, fmt.Errorf("the number of zones must be from 1 to %d", len(arm.Zones()))
	}
	return arm.Map(arm.Zones()[:count], func(zone string) any { return zone }), nil
}

func encode(value any) string {
	raw, _ := json.Marshal(value) // every value here came from JSON
	return string(raw)
}

// display is a value as it appears inside a string.
func display(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case bool:
		return map[bool]string{true: "True", false: "False"}[v]
	}
	return encode(value)
}

func texts(args []any) []string { return arm.Map(args, display) }

func length(value any) int {
	if text, ok := value.(string); ok {
		return len([]rune(text))
	}
	return weight(value) + len(document.AsObject(value))
}

func index(args []any) (any, error) {
	if items, ok := args[0].([]any); ok {
		if i, ok := args[1].(float64); ok && i >= 0 && int(i) < len(items) {
			return items[int(i)], nil
		}
		return nil, fmt.Errorf("the array index '%s' is out of bounds", display(args[1]))
	}
	object := document.AsObject(args[0])
	value, ok := object.Member(display(args[1]))
	if !ok {
		return nil, fmt.Errorf("the property '%s' doesn't exist, available properties are '%s'",
			display(args[1]), strings.Join(object.Keys(), ", "))
	}
	return value, nil
}

func concat(args []any) (any, error) {
	joined := []any{}
	arrays := 0
	for _, arg := range args {
		if items, ok := arg.([]any); ok {
			joined = append(joined, items...)
			arrays++
		}
	}
	switch arrays {
	case 0:
		return strings.Join(texts(args), ""), nil
	case len(args):
		return joined, nil
	}
	return nil, errors.New("the template function 'concat' cannot mix arrays and strings")
}

var formatItem = pattern.New(`\{\{|\}\}|\{[^{}]*\}|[{}]`)

func format(args []any) (any, error) {
	var err error
	text := formatItem.ReplaceAllStringFunc(args[0].(string), func(item string) string {
		if item == "{{" || item == "}}" {
			return item[:1]
		}
		i, bad := strconv.Atoi(strings.Trim(item, "{}"))
		if bad != nil || i < 0 || i >= len(args)-1 {
			err = unsupported(fmt.Sprintf("the format item '%s' with %d arguments", item, len(args)-1))
			return ""
		}
		return display(args[i+1])
	})
	return text, err
}

// cut returns part of a string or an array, clamping the bounds.
func cut(value any, from, to int) (any, error) {
	to = max(0, min(to, length(value)))
	from = max(0, min(from, to))
	switch v := value.(type) {
	case string:
		return string([]rune(v)[from:to]), nil
	case []any:
		return v[from:to], nil
	}
	return nil, errors.New("the template functions 'take' and 'skip' need a string or an array")
}

func fromJSON(args []any) (any, error) {
	var value any
	if err := json.Unmarshal([]byte(args[0].(string)), &value); err != nil {
		return nil, fmt.Errorf("the template function 'json' got invalid JSON: %w", err)
	}
	return value, nil
}

func toInt(args []any) (any, error) {
	number, err := strconv.Atoi(display(args[0]))
	if err != nil {
		return nil, errors.New("the template function 'int' cannot convert its argument")
	}
	return float64(number), nil
}

// uniqueString has the length and alphabet of Azure's, but not its values.
func uniqueString(args []any) any {
	sum := sha256.Sum256([]byte(strings.Join(texts(args), "\x00")))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:]))[:13]
}

func createObject(args []any) (any, error) {
	if len(args)%2 != 0 {
		return nil, errors.New("the template function 'createObject' takes pairs of a key and a value")
	}
	object := document.Object{}
	for pair := range slices.Chunk(args, 2) {
		object[display(pair[0])] = pair[1]
	}
	return object, nil
}
