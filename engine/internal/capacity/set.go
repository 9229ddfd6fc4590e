package capacity

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
)

// newNote has the lowest instance id on which no step has run.
const newNote = "new-from"

// set is the search for one scale set. It does no I/O.
type set struct {
	spec resources.Machine
	// hold has the count that is wanted, and floor is the least that will do.
	hold  azure.Hold
	floor int
	// allOrNone says that the set is not to be left with fewer than the floor.
	allOrNone bool

	// established has the ids of the hosts on which steps may have run. Their instance ids are below firstNew.
	established map[string]bool
	firstNew    int
	// growing says that new hosts are asked for, and deleted that the search has deleted the set.
	growing, deleted bool

	// choices has the one that is being tried, and those that may follow.
	choices []resources.Choice
	// answers has a line for each choice that Azure has refused.
	answers []string
	attempt
}

// attempt is how the search stands with one choice.
type attempt struct {
	// ask is the count of the next deployment, and tooMany the least that Azure has refused, or 0.
	ask, tooMany int
	// have counts the hosts that Azure has allocated, and most is the highest that has been.
	have, most int
	// unallocated counts the new hosts that it could not, and broken those that have failed otherwise.
	unallocated, broken int
	// piecemeal says that Azure gives what it can of a request, so that a smaller one is of no use.
	piecemeal bool
	answered  bool
}

func hasKeys(m resources.Machine) bool { return m.MinCount > 0 || m.Fallback != nil }

// establish tells the hosts that must stay from those that a killed build has left.
func (t *set) establish(found hosts.Snapshot) {
	t.established = map[string]bool{}
	t.firstNew = 0
	noted, unreadable := strconv.Atoi(strings.Join(found.Noted(t.spec.Name, newNote), ""))
	for _, vm := range found.HostsOf(t.spec.Name) {
		instance, _ := strconv.Atoi(path.Base(vm.ResourceID)) // a uniform set's are numbers
		if unreadable != nil || instance < noted {
			t.established[vm.VMID] = true
			t.firstNew = max(t.firstNew, instance+1)
		}
	}
}

func (t *set) noteOfNew() azure.Note {
	return azure.Note{Holder: t.spec.Name, Name: newNote, Value: strconv.Itoa(t.firstNew)}
}

// begin starts with the choice that the set is made of. Others follow only if it has no host to lose.
func (t *set) begin(found hosts.Snapshot) {
	present := found.Chosen(t.spec).Choice()
	t.choices = []resources.Choice{present}
	if len(t.established) == 0 {
		t.choices = append(t.choices, list.Filter(t.spec.Choices(), func(c resources.Choice) bool { return c.String() != present.String() })...)
	}
	t.answers = nil
	t.attempt = attempt{ask: t.hold.Count}
	t.count(found)
	t.most = t.have
}

func (t *set) fallBack() {
	t.choices = t.choices[1:]
	t.attempt = attempt{ask: t.hold.Count}
}

// count goes by the instances, since a set's capacity may be what was only asked for.
func (t *set) count(found hosts.Snapshot) {
	all := found.HostsOf(t.spec.Name)
	t.have = len(list.Filter(all, func(vm azure.Host) bool { return vm.State != azure.Failed }))
	t.unallocated = len(list.Filter(all, t.isUnallocated))
	t.broken = len(all) - t.have - t.unallocated
}

// isUnallocated is false of an established host that Azure could not start, whose disk holds something.
func (t *set) isUnallocated(vm azure.Host) bool {
	return !t.established[vm.VMID] && vm.Failure != nil && vm.Failure.Cause == azure.Capacity
}

// lacked reports whether a failure says that the set cannot have its present choice now.
// A quota is no reason to leave the choice that the search began with.
func (t *set) lacked(f azure.Failure) bool {
	own := strings.EqualFold(f.ResourceName, t.spec.Name)
	ofTemplate := strings.EqualFold(path.Base(f.ResourceType), "deployments")
	switch {
	case f.Code == "SkuNotAvailable":
		return own || ofTemplate && t.namedIn(f.Message)
	case f.Cause == azure.Quota:
		return (own || ofTemplate) && t.hasFallenBack()
	}
	return own && f.Cause == azure.Capacity
}

func (t *set) hasFallenBack() bool { return len(t.answers) > 1 || t.answers != nil && !t.answered }

// namedIn reports whether Azure's refusal of a whole template has the set's size or id in it.
func (t *set) namedIn(message string) bool {
	words := strings.FieldsFunc(strings.ToLower(message), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`'",`, r) })
	return slices.ContainsFunc(words, func(word string) bool {
		return strings.EqualFold(word, t.choices[0].Size) || strings.HasSuffix(word, "scalesets/"+strings.ToLower(t.spec.Name))
	})
}

// hear takes the failures that the set [set.lacked], and reports whether they are all that is wrong with it.
func (t *set) hear(failures []azure.Failure) bool {
	if len(failures) == 0 || t.have >= t.ask || t.broken > 0 {
		return false
	}
	gained := t.have > t.most
	t.most = max(t.most, t.have)
	t.piecemeal = t.piecemeal || gained || t.unallocated > 0 && t.have >= t.floor
	if !gained {
		t.tooMany = t.ask
	}
	if t.answered {
		t.answers = t.answers[:len(t.answers)-1]
	}
	t.answered = true
	t.answers = append(t.answers, fmt.Sprintf("%s: got %d of %d: %s: %s",
		t.choices[0], t.have, t.ask, failures[0].Code, strings.Join(strings.Fields(failures[0].Message), " ")))
	return true
}

// nextAsk returns the count to ask for, which is what the set has if no other is worth it. The rest is
// asked for again for as long as that gains something. If Azure gives all or nothing, the floor
// comes next, and then half of the way to what it has refused.
func (t *set) nextAsk() int {
	if t.tooMany == 0 {
		return t.ask
	}
	next := t.floor
	if t.have >= t.floor {
		next = (t.have + t.tooMany) / 2
	}
	if t.piecemeal || next >= t.tooMany {
		return t.have
	}
	return next
}

func (t *set) story(indent string) string { return indent + strings.Join(t.answers, "\n"+indent) }

// exhaustedError says that no choice has enough capacity.
type exhaustedError struct{ error }

func (t *set) exhausted() error {
	remedy := "build again later or with --wait-for-capacity, or give it a further fallback or a lower min_instances"
	if len(t.established) > 0 {
		remedy = "it keeps the hosts that it has; build again later or with --wait-for-capacity, or pass --replace " + t.spec.Name + ", which deletes them and tries every choice"
	}
	return &exhaustedError{fmt.Errorf("no capacity for %s, which needs %d of its %d instances; Azure answered:\n%s\n  %s", t.spec.Name, t.floor, t.hold.Count, t.story("  "), remedy)}
}
