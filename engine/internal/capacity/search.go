// Package capacity gets scale sets their instances when Azure is short of them. It
// asks again, asks for fewer, falls back on other choices, and waits. Start with [Search].
//
// A set is always made of one choice, so falling back deletes it. That is safe only while
// no step has run on it. A note on the set therefore says from which instance on its hosts
// are new, until [Search.Keep] drops it, and only new hosts are ever deleted here.
package capacity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/deadline"
	"azrig/engine/internal/event"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/internal/poll"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
)

// A wait has at least leastTries, and its pauses grow from firstPause to five times that.
const (
	firstPause = time.Minute
	leastTries = 10
)

// Cloud takes back what a try has left.
type Cloud interface {
	AwaitDeployment(context.Context, resources.Cluster, func(azure.Progress)) error
	DeleteInstances(context.Context, resources.Cluster, []azure.Host, func(azure.Progress)) error
	DeleteScaleSet(ctx context.Context, cluster resources.Cluster, name string, report func(azure.Progress)) error
	DropNote(context.Context, resources.Cluster, azure.Note) error
}

// Deployment writes the cluster as [Search.Apply] and [Search.Amend] have it.
type Deployment interface {
	// Run deploys, and Again prepares for another Run.
	Run(context.Context) error
	Again(context.Context) error
	// Preflight judges a change of counts, and Rescale makes it.
	Preflight(context.Context, azure.DeployOptions) ([]preflight.Finding, error)
	Rescale(context.Context, azure.DeployOptions) error
}

// Search is one build's search for capacity.
type Search struct {
	Config     *config.Config
	Events     *event.Sink
	Cloud      Cloud
	Deployment Deployment
	Existing   *hosts.Latest
	// Timeout bounds each piece of Azure's work. Wait is how long to go on trying.
	Timeout, Wait time.Duration

	// sets are those for which a lack of capacity need not end the build.
	sets []*set
}

// AwaitEarlier waits for a deployment that a killed build has left running, which may be of any choice.
func (s *Search) AwaitEarlier(ctx context.Context) error {
	if !slices.ContainsFunc(s.Config.Cluster.Machines, func(m resources.Machine) bool { return m.Fallback != nil }) {
		return nil
	}
	return deadline.Cloud(ctx, s.Timeout, func(ctx context.Context) error {
		return s.Cloud.AwaitDeployment(ctx, s.Config.Cluster, s.Events.Progress)
	})
}

// Plan settles where the search starts, for a build with these options.
func (s *Search) Plan(machines []resources.Machine, options azure.DeployOptions) {
	s.sets = nil
	future := s.Existing.Snapshot
	future.Holds = map[string]azure.Hold{}
	maps.Copy(future.Holds, s.Existing.Holds)
	maps.DeleteFunc(future.Holds, func(name string, _ azure.Hold) bool { return slices.Contains(options.Replace, name) })
	maps.Copy(future.Holds, options.Holds)
	counts := Count(s.Config, machines, future)
	for _, m := range list.Filter(machines, func(m resources.Machine) bool { return m.Image.Round == 0 }) {
		found := s.Existing.Snapshot
		if slices.Contains(options.Replace, m.Name) {
			found = hosts.Snapshot{}
		}
		t := &set{spec: m, hold: future.Hold(m), floor: counts.Floor(m), allOrNone: s.Wait > 0 || hasKeys(m)}
		if hosts.TraitsOf(m).Swappable && (t.allOrNone || t.floor < t.hold.Count || found.Noted(m.Name, hosts.ChoiceNote) != nil) {
			t.establish(found)
			t.begin(found)
			t.growing = t.have < t.hold.Count
			s.sets = append(s.sets, t)
		}
	}
}

// MayChange names the scale sets whose hosts may be deleted, or be fewer than wanted, until [Search.Run] returns.
// One with a note of new hosts counts even if it is not searched for, since a later search would believe the note.
func (s *Search) MayChange() []string {
	unsettled := list.Filter(s.sets, func(t *set) bool { return t.growing || len(t.established) < t.have })
	names := list.Map(unsettled, func(t *set) string { return t.spec.Name })
	for _, m := range s.Config.Cluster.Machines {
		if s.Existing.Noted(m.Name, newNote) != nil && !slices.Contains(names, m.Name) {
			names = append(names, m.Name)
		}
	}
	return names
}

// Apply gives each scale set the choice that is its turn, and as its Fallback those that may follow.
func (s *Search) Apply(cluster resources.Cluster) resources.Cluster {
	cluster.Machines = slices.Clone(cluster.Machines)
	for i, m := range cluster.Machines {
		if t, ok := list.Find(s.sets, func(t *set) bool { return t.spec.Name == m.Name }); ok {
			cluster.Machines[i] = m.With(t.choices[0])
			cluster.Machines[i].Fallback = t.choices[1:]
		}
	}
	return cluster
}

// Amend adds to a deployment's options how many instances to ask for, and the notes.
func (s *Search) Amend(options *azure.DeployOptions) {
	options.Capacities = map[string]int{}
	for _, t := range s.sets {
		name := t.spec.Name
		if t.ask != t.hold.Count {
			options.Capacities[name] = t.ask
		}
		if t.deleted { // and its hold with it
			options.Holds = with(options.Holds, name, t.hold)
		}
		if t.spec.Fallback != nil || s.Existing.Noted(name, hosts.ChoiceNote) != nil {
			options.Notes = append(options.Notes, azure.Note{Holder: name, Name: hosts.ChoiceNote, Value: t.choices[0].String()})
		}
		if t.growing {
			options.Notes = append(options.Notes, t.noteOfNew())
		}
	}
}

// with returns a copy of a map, which may be nil, with one value set.
func with[V any](values map[string]V, key string, value V) map[string]V {
	all := map[string]V{}
	maps.Copy(all, values)
	all[key] = value
	return all
}

// Excuse turns into notes the findings on a lack of capacity that the search will deal with.
func (s *Search) Excuse(findings []preflight.Finding) []preflight.Finding {
	return list.Map(findings, func(f preflight.Finding) preflight.Finding {
		if f.NoCapacity && (s.Wait > 0 || slices.ContainsFunc(s.sets, func(t *set) bool { return t.namedIn(f.Summary) })) {
			f.Severity = preflight.Note
			f.Remedy = "a build tries what else the config allows"
		}
		return f
	})
}

// Run deploys until each scale set has enough instances, or nothing is left to try.
func (s *Search) Run(ctx context.Context) error {
	pause := max(min(firstPause, s.Wait/leastTries), time.Second)
	schedule := poll.Schedule{Interval: pause, MaxInterval: 5 * pause, Deadline: time.Now().Add(s.Wait)}
	var last error
	err := poll.Until(ctx, schedule, func(try *poll.Try) (bool, error) {
		last = s.tryAll(ctx, try.First)
		if s.Wait == 0 || !Lacking(last) {
			return true, last
		}
		if left := time.Until(schedule.Deadline); left > 0 {
			s.Events.Inform(fmt.Sprintf("Waiting for capacity: the next try is in %s, and the last in %s", min(try.Pause, left).Round(time.Second), left.Round(time.Second)), "")
		}
		return false, nil
	})
	if errors.Is(err, poll.ErrDeadline) {
		s.Events.Warn(fmt.Sprintf("Gave up after %s, which is the --wait-for-capacity", s.Wait), "")
		return last
	}
	return err
}

// tryAll goes once through the choices.
func (s *Search) tryAll(ctx context.Context, first bool) error {
	if first { // a killed build may have left some
		if err := s.discard(ctx, list.Filter(s.sets, func(t *set) bool { return t.unallocated > 0 })); err != nil {
			return err
		}
	} else if err := s.restart(ctx); err != nil {
		return err
	}
	for {
		again, err := s.weigh(ctx, s.Deployment.Run(ctx))
		if !again {
			return err
		}
		if err := s.Deployment.Again(ctx); err != nil {
			return err
		}
	}
}

func (s *Search) restart(ctx context.Context) error {
	if err := s.Existing.Refresh(ctx); err != nil {
		return err
	}
	for _, t := range s.sets {
		t.begin(s.Existing.Snapshot)
	}
	return s.Deployment.Again(ctx)
}

// weigh takes the outcome of a deployment, and reports whether another is due.
func (s *Search) weigh(ctx context.Context, outcome error) (again bool, err error) {
	if outcome == nil {
		return s.advance(), nil
	}
	failures := failuresOf(outcome)
	if failures == nil || s.sets == nil {
		return false, outcome
	}
	if err := s.Existing.Refresh(ctx); err != nil {
		return false, errors.Join(outcome, err)
	}
	var refused []*set
	for _, t := range s.sets {
		t.count(s.Existing.Snapshot)
		if t.hear(list.Filter(failures, t.lacked)) {
			refused = append(refused, t)
		}
	}
	if slices.ContainsFunc(failures, func(f azure.Failure) bool {
		return !slices.ContainsFunc(refused, func(t *set) bool { return t.lacked(f) })
	}) {
		s.recount()
		return false, s.end(ctx, refused, outcome)
	}
	return s.goOn(ctx, refused)
}

// advance reports whether a set that got all it asked for is to ask for more. If none is, the search is over.
func (s *Search) advance() (again bool) {
	for _, t := range s.sets {
		t.count(s.Existing.Snapshot)
		t.most = t.have
		if more := t.nextAsk(); t.have >= t.ask && more > t.have {
			t.ask = more
			again = true
		}
	}
	for _, t := range s.sets {
		if !again && t.ask < t.hold.Count {
			s.Events.Warn(fmt.Sprintf("%s has %d of its %d instances, which is enough to go on", t.spec.Name, t.have, t.hold.Count),
				"Azure has no more of "+t.choices[0].String()+" now. A later build asks for the rest.")
		}
	}
	return again
}

// goOn decides what the sets that Azure refused ask for next.
func (s *Search) goOn(ctx context.Context, refused []*set) (bool, error) {
	var ruledOut []*set
	for _, t := range refused {
		t.ask = t.nextAsk()
		switch {
		case t.ask > t.have:
			s.Events.Inform(fmt.Sprintf("%s has %d of its %d instances; asking for %d more", t.spec.Name, t.have, t.hold.Count, t.ask-t.have), "")
		case t.have >= t.floor:
		case len(t.choices) == 1:
			return false, s.end(ctx, refused, t.exhausted())
		default:
			ruledOut = append(ruledOut, t)
		}
	}
	for _, t := range ruledOut {
		s.Events.Inform(fmt.Sprintf("%s got %d of %d instances of %s, and falls back on %s", t.spec.Name, t.have, t.hold.Count, t.choices[0], t.choices[1]), "")
	}
	err := s.takeBack(ctx, refused, ruledOut)
	for _, t := range ruledOut {
		t.fallBack()
	}
	return err == nil, err
}

// recount says what was tried before an error that is no lack of capacity.
func (s *Search) recount() {
	for _, t := range s.sets {
		if t.answers != nil {
			s.Events.Inform("What Azure has answered for "+t.spec.Name, t.story(""))
		}
	}
}

// end leaves no half-made set behind, and returns the error that has ended the search.
func (s *Search) end(ctx context.Context, refused []*set, cause error) error {
	halfMade := list.Filter(refused, func(t *set) bool { return t.allOrNone && len(t.established) == 0 && t.have < t.floor })
	if err := s.takeBack(ctx, refused, halfMade); err != nil {
		s.Events.Fail(cause)
		return err
	}
	return cause
}

// takeBack deletes some of the refused sets whole, and of the others the instances that Azure could not allocate.
func (s *Search) takeBack(ctx context.Context, refused, whole []*set) error {
	for _, t := range whole {
		s.Existing.Outdate()
		t.deleted = true
		err := deadline.Cloud(ctx, s.Timeout, func(ctx context.Context) error {
			return s.Cloud.DeleteScaleSet(ctx, s.Config.Cluster, t.spec.Name, s.Events.Progress)
		})
		if err != nil {
			return fmt.Errorf("deleting the half-made scale set %s: %w", t.spec.Name, err)
		}
	}
	return s.discard(ctx, list.Filter(refused, func(t *set) bool { return !slices.Contains(whole, t) }))
}

// discard deletes the new instances that Azure could not allocate, on which every later deployment would fail.
func (s *Search) discard(ctx context.Context, sets []*set) error {
	for _, t := range sets {
		if unallocated := list.Filter(s.Existing.HostsOf(t.spec.Name), t.isUnallocated); len(unallocated) > 0 {
			s.Existing.Outdate()
			err := deadline.Cloud(ctx, s.Timeout, func(ctx context.Context) error {
				return s.Cloud.DeleteInstances(ctx, s.Config.Cluster, unallocated, s.Events.Progress)
			})
			if err != nil {
				return err
			}
		}
	}
	return s.Existing.Update(ctx)
}

// Keep must come before a step runs on a new host. From then on, no search deletes that host or its set.
func (s *Search) Keep(ctx context.Context) error {
	for _, t := range s.sets {
		t.growing = false
		t.choices = t.choices[:1]
	}
	ctx, cancel := deadline.Query(ctx)
	defer cancel()
	var err error
	for _, note := range s.Existing.Notes {
		if note.Name == newNote {
			err = cmp.Or(err, s.Cloud.DropNote(ctx, s.Config.Cluster, note))
		}
	}
	if err == nil {
		s.Existing.Notes = list.Filter(s.Existing.Notes, func(note azure.Note) bool { return note.Name != newNote })
	}
	return err
}

// failuresOf returns nil unless the deployment has ended. One that may still be running has a second error.
func failuresOf(err error) []azure.Failure {
	if failed, ok := err.(*azure.DeployError); ok { //nolint:errorlint // a wrapped one is not to match
		return failed.Failures
	}
	return nil
}

// Lacking is true of a deployment that has ended, and failed for want of capacity alone. That may pass with time.
func Lacking(err error) bool {
	if _, exhausted := errors.AsType[*exhaustedError](err); exhausted {
		return true
	}
	failures := failuresOf(err)
	return failures != nil && !slices.ContainsFunc(failures, func(f azure.Failure) bool { return f.Cause != azure.Capacity })
}
