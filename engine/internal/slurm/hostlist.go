package slurm

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"azrig/engine/internal/failure"
	"azrig/internal/list"
	"azrig/internal/pattern"
)

// mostListed is the most hosts that Slurm takes in one range.
const mostListed = 1 << 16

var (
	listedHost  = pattern.New(`([^\s,\[\]]|\[[^\[\]]*\])+`)
	listedRange = pattern.New(`^(\d{1,9})(?:-(\d{1,9}))?$`)
)

// ExpandHostList reads a Slurm host list, such as gpu[01-03,07],r[0-1]_n[0-3].
func ExpandHostList(text string) (names []string, err error) {
	if strings.ContainsAny(listedHost.ReplaceAllString(text, ""), "[]") {
		return nil, failure.Usagef("the brackets of the host list %q do not match", text)
	}
	for _, item := range listedHost.FindAllString(text, -1) {
		names, err = appendExpanded(names, item)
		if err != nil {
			return nil, failure.Usagef("the host list %q %v", text, err)
		}
	}
	return list.Distinct(names), nil
}

func appendExpanded(names []string, item string) (_ []string, err error) {
	before, rest, bracketed := strings.Cut(item, "[")
	if len(names) >= mostListed {
		return nil, fmt.Errorf("has more than %d hosts", mostListed)
	}
	if !bracketed {
		return append(names, item), nil
	}
	ranges, after, _ := strings.Cut(rest, "]")
	for written := range strings.SplitSeq(ranges, ",") {
		bounds := listedRange.FindStringSubmatch(written)
		if bounds == nil {
			return nil, fmt.Errorf("has %q where a number or a range belongs", written)
		}
		first, _ := strconv.Atoi(bounds[1])
		last, _ := strconv.Atoi(cmp.Or(bounds[2], bounds[1]))
		if last < first {
			return nil, fmt.Errorf("has the range %s, which runs backwards", written)
		}
		for n := first; n <= last; n++ {
			names, err = appendExpanded(names, fmt.Sprintf("%s%0*d%s", before, len(bounds[1]), n, after))
			if err != nil {
				return nil, err
			}
		}
	}
	return names, nil
}
