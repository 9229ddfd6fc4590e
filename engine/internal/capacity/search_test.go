package capacity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"azrig/engine/config"
	"azrig/engine/internal/enginetest"
	"azrig/engine/internal/enginetest/trace"
	"azrig/engine/internal/hosts"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
)

const (
	setType  = "Microsoft.Compute/virtualMachineScaleSets"
	twoZones = `zones = [1]` + "\n" + `fallback = [{ zones = [2] }, { zones = [3] }]`
)

var errKilled = errors.New("killed")

// region is Azure and the deployment, for the scale set gpu.
type region struct {
	trace.Log
	config *config.Config
	search *Search
	// room is by zone, with "" for none. whole gives all of a request or nothing.
	room  map[string]int
	whole bool
	// freedAt, if set, is when there comes to be room for all.
	freedAt time.Time
	// refusals are by zone too, and take the place of a deployment.
	refusals map[string][]azure.Failure
	// life is the number of writes after which the build is killed, or 0.
	life int

	exists    bool
	zone      string
	instances []azure.Host
	notes     []azure.Note
	next      int
}

func newRegion(t *testing.T, room map[string]int, keys ...string) *region {
	t.Helper()
	return &region{config: enginetest.Config(t, "", enginetest.Machine("scale_set", "gpu", append(keys, "instances = 8")...)), room: room}
}

func (r *region) snapshot(context.Context) (s hosts.Snapshot, _ error) {
	s.Hosts = slices.Clone(r.instances)
	s.Notes = slices.Clone(r.notes)
	if r.exists {
		s.Resources = []azure.Resource{{Type: setType, Name: "gpu", Owned: true}}
	}
	return s, nil
}

// build goes as far as the first step.
func (r *region) build(ctx context.Context, wait time.Duration) error {
	existing := &hosts.Latest{List: r.snapshot}
	existing.Snapshot, _ = r.snapshot(ctx)
	r.search = &Search{Config: r.config, Events: r.Sink(), Cloud: r, Deployment: r, Existing: existing, Timeout: time.Hour, Wait: wait}
	r.search.Plan(r.config.Cluster.Machines, azure.DeployOptions{})
	if err := r.search.Run(ctx); err != nil {
		return err
	}
	return r.search.Keep(ctx)
}

func (r *region) wrote(err error) error {
	r.life--
	if r.life == 0 {
		return errKilled
	}
	return err
}

func (r *region) Run(ctx context.Context) error {
	var options azure.DeployOptions
	r.search.Amend(&options)
	if err := r.Rescale(ctx, options); err != nil {
		return err
	}
	return r.search.Existing.Refresh(ctx)
}

func (r *region) Rescale(_ context.Context, options azure.DeployOptions) error {
	m := r.search.Apply(r.config.Cluster).Machines[0]
	zone := strings.Join(m.Zones, "")
	count, lowered := options.Capacities["gpu"]
	if !lowered {
		count = max(m.Count+options.Spares["gpu"], len(r.instances))
	}
	r.Notef("ask %d in %q", count, zone)
	switch {
	case r.exists && zone != r.zone:
		return errors.New("a scale set cannot change its zone")
	case count < len(r.instances):
		return errors.New("a lower capacity would delete hosts")
	case r.refusals[zone] != nil:
		return &azure.DeployError{Failures: r.refusals[zone]}
	}
	r.exists = true
	r.zone = zone
	for _, note := range options.Notes {
		r.notes = append(list.Filter(r.notes, func(n azure.Note) bool { return n.Name != note.Name }), note)
	}
	return r.wrote(r.allocate(count))
}

func (r *region) allocate(count int) error {
	lack := azure.Failure{ResourceType: setType, ResourceName: "gpu", Code: "AllocationFailed", Message: "No\n room.", Cause: azure.Capacity}
	if !r.freedAt.IsZero() && time.Now().After(r.freedAt) {
		r.room[r.zone] = count
	}
	if r.whole && count > max(r.room[r.zone], len(r.instances)) {
		return &azure.DeployError{Failures: []azure.Failure{lack}}
	}
	for len(r.instances) < count {
		vm := enginetest.VM("gpu", fmt.Sprint("gpu", r.next), "", "")
		vm.ResourceID = fmt.Sprint("gpu/virtualMachines/", r.next)
		if r.running() >= r.room[r.zone] {
			vm.State = azure.Failed
			vm.Failure = &lack
		}
		r.instances = append(r.instances, vm)
		r.next++
	}
	if r.running() < count {
		return &azure.DeployError{Failures: []azure.Failure{lack}}
	}
	return nil
}

func (r *region) running() int {
	return len(list.Filter(r.instances, func(vm azure.Host) bool { return vm.State == azure.Running }))
}

func (r *region) Again(context.Context) error { return nil }

func (r *region) Preflight(context.Context, azure.DeployOptions) ([]preflight.Finding, error) {
	return nil, nil
}

func (r *region) AwaitDeployment(context.Context, resources.Cluster, func(azure.Progress)) error {
	return nil
}

func (r *region) DeleteInstances(_ context.Context, _ resources.Cluster, vms []azure.Host, _ func(azure.Progress)) error {
	r.Notef("delete %s", trace.Names(vms))
	r.instances = list.Filter(r.instances, func(vm azure.Host) bool { return !slices.Contains(trace.Names(vms), vm.Name) })
	return r.wrote(nil)
}

func (r *region) DeleteScaleSet(context.Context, resources.Cluster, string, func(azure.Progress)) error {
	r.Notef("delete the set")
	r.exists = false
	r.instances = nil
	r.notes = nil
	r.next = 0
	return r.wrote(nil)
}

func (r *region) DropNote(_ context.Context, _ resources.Cluster, note azure.Note) error {
	r.notes = list.Filter(r.notes, func(n azure.Note) bool { return n != note })
	return r.wrote(nil)
}

func (r *region) String() string {
	return fmt.Sprintf("%d of %d in %q, %v", r.running(), len(r.instances), r.zone, r.notes)
}

func TestChoicesAreTriedInOrderAndAHalfMadeSetIsDeleted(t *testing.T) {
	r := newRegion(t, map[string]int{"2": 7, "3": 8}, twoZones)
	enginetest.Must(t, r.build(t.Context(), 0))
	r.Expect(t, `ask 8 in "1"`, "info: gpu got 0 of 8 instances of Standard_D2s_v5 in zone 1, and falls back on Standard_D2s_v5 in zone 2", "delete the set",
		`ask 8 in "2"`, "info: gpu has 7 of its 8 instances; asking for 1 more", "delete [gpu7]", `ask 8 in "2"`, "info: gpu got 7 of 8", "delete the set", `ask 8 in "3"`)
	enginetest.Expect(t, r, `8 of 8 in "3", [{gpu choice Standard_D2s_v5 in zone 3}]`)

	r.room["1"] = 8
	enginetest.Must(t, r.build(t.Context(), 0))
	r.Expect(t, `ask 8 in "3"`)
	enginetest.Expect(t, r.search.MayChange(), "[]")
}

func TestTheLastErrorHasEveryAnswer(t *testing.T) {
	r := newRegion(t, map[string]int{"2": 5}, twoZones, "min_instances = 6")
	enginetest.ExpectError(t, r.build(t.Context(), 0), `no capacity for gpu, which needs 6 of its 8 instances; Azure answered:
  Standard_D2s_v5 in zone 1: got 0 of 6: AllocationFailed: No room.
  Standard_D2s_v5 in zone 2: got 5 of 8: AllocationFailed: No room.
  Standard_D2s_v5 in zone 3: got 0 of 6: AllocationFailed: No room.
  build again later`)
	enginetest.Expect(t, r.exists, "false")
}

func TestEnoughIsKeptAndToppedUpLater(t *testing.T) {
	r := newRegion(t, map[string]int{"1": 6, "2": 8}, twoZones, "min_instances = 6")
	enginetest.Must(t, r.build(t.Context(), 0))
	r.Expect(t, "ask 8", "info: gpu has 6", "delete [gpu6 gpu7]", "ask 8", "delete [gpu8 gpu9]", "ask 6", "warning: gpu has 6 of its 8 instances, which is enough")

	// Hosts in place of unhealthy ones are asked for without those that are missing.
	r.room["1"] = 7
	enginetest.Must(t, r.search.Rescale(t.Context(), azure.DeployOptions{Spares: map[string]int{"gpu": 1}}))
	r.Expect(t, "ask 7")
	enginetest.Must(t, r.search.Existing.Refresh(t.Context()))
	enginetest.Must(t, r.search.Keep(t.Context()))
	enginetest.ExpectError(t, r.search.Rescale(t.Context(), azure.DeployOptions{Spares: map[string]int{"gpu": 1}}), "AllocationFailed")
	r.Expect(t, "ask 8", "delete [gpu11]")

	r.room["1"] = 8
	enginetest.Must(t, r.build(t.Context(), 0))
	enginetest.Expect(t, r, `8 of 8 in "1", [{gpu choice Standard_D2s_v5 in zone 1}]`)
}

func TestAllOrNothingFindsTheMostThatFits(t *testing.T) {
	for room := 2; room <= 8; room++ {
		r := newRegion(t, map[string]int{"": room}, "min_instances = 2")
		r.whole = true
		enginetest.Must(t, r.build(t.Context(), 0))
		enginetest.Expect(t, r, fmt.Sprintf(`%d of %d in "", []`, room, room))
	}
}

func TestAWorkingSetIsNeverGivenUp(t *testing.T) {
	r := newRegion(t, map[string]int{"1": 8, "2": 8}, twoZones)
	enginetest.Must(t, r.build(t.Context(), 0))
	r.instances = r.instances[:1]
	r.room["1"] = 1
	enginetest.ExpectError(t, r.build(t.Context(), 0), "it keeps the hosts that it has")
	enginetest.Expect(t, trace.Names(r.instances), "[gpu0]")

	// A host that Azure cannot start again has a disk to lose.
	r.instances[0].State = azure.Failed
	r.instances[0].Failure = &azure.Failure{Cause: azure.Capacity}
	r.room["1"] = 0
	enginetest.ExpectError(t, r.build(t.Context(), 0), "the deployment failed")
	enginetest.Expect(t, r.instances[0].Name, "gpu0")

	// With no host left, as after an eviction, there is nothing to lose.
	r.instances = nil
	enginetest.Must(t, r.build(t.Context(), 0))
	enginetest.Expect(t, r.zone, "2")
}

func TestWhichErrorsJustifyAFallback(t *testing.T) {
	const template = "Microsoft.Resources/deployments"
	lack := azure.Failure{ResourceName: "gpu", Cause: azure.Capacity}
	quota := azure.Failure{ResourceType: template, Code: "QuotaExceeded", Cause: azure.Quota}
	sku := func(message string) azure.Failure {
		return azure.Failure{ResourceType: template, Code: "SkuNotAvailable", Message: message}
	}
	for name, c := range map[string]struct {
		first, second []azure.Failure
		want          string
	}{
		"its size":                  {first: []azure.Failure{sku("'Capacity Restrictions: Standard_D2s_v5' is")}, want: "2"},
		"its id":                    {first: []azure.Failure{sku("for resource '/g/virtualMachineScaleSets/gpu' is")}, want: "2"},
		"another size":              {first: []azure.Failure{sku("'Capacity Restrictions: Standard_D2s_v5x' is")}},
		"another machine":           {first: []azure.Failure{{ResourceName: "head", Cause: azure.Capacity}}},
		"a policy":                  {first: []azure.Failure{{ResourceName: "gpu", Code: "RequestDisallowedByPolicy"}}},
		"a boot that failed":        {first: []azure.Failure{lack, {ResourceName: "gpu", Code: "OSProvisioningTimedOut"}}},
		"quota":                     {first: []azure.Failure{quota}},
		"quota, once it falls back": {first: []azure.Failure{lack}, second: []azure.Failure{quota}, want: "3"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRegion(t, map[string]int{"2": 8, "3": 8}, twoZones)
			r.refusals = map[string][]azure.Failure{"1": c.first, "2": c.second}
			err := r.build(t.Context(), 0)
			enginetest.Expect(t, r.zone, c.want)
			enginetest.Expect(t, err == nil, fmt.Sprint(c.want != ""))
		})
	}
}

func TestAnotherErrorSaysWhatWasTriedBeforeIt(t *testing.T) {
	r := newRegion(t, nil, twoZones)
	r.refusals = map[string][]azure.Failure{"2": {{ResourceName: "gpu", Code: "RequestDisallowedByPolicy"}}}
	enginetest.ExpectError(t, r.build(t.Context(), time.Hour), "RequestDisallowedByPolicy")
	r.Expect(t, "ask", "info", "delete the set", "ask", "info: What Azure has answered for gpu | Standard_D2s_v5 in zone 1: got 0 of 8: AllocationFailed")
}

func TestAWaitHoldsNothingAndEndsOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegion(t, map[string]int{"": 7})
		began := time.Now()
		ended := make(chan error)
		go func() { ended <- r.build(t.Context(), time.Hour) }()
		synctest.Wait()
		enginetest.Expect(t, r.exists, "false")
		enginetest.ExpectError(t, <-ended, "got 7 of 8")
		enginetest.Expect(t, time.Since(began), "1h0m0s")

		r.freedAt = time.Now().Add(time.Second)
		enginetest.Must(t, r.build(t.Context(), time.Hour))
		enginetest.Expect(t, r, `8 of 8 in "", []`)
	})
}

func TestASetWithoutTheseKeysIsLeftToTheDeployment(t *testing.T) {
	r := newRegion(t, map[string]int{"": 7})
	enginetest.ExpectError(t, r.build(t.Context(), 0), "the deployment failed")
	r.Expect(t, "ask 8")
	enginetest.Expect(t, r, `7 of 8 in "", []`)
}

func TestTheNextBuildFinishesOneThatWasKilled(t *testing.T) {
	for _, whole := range []bool{false, true} {
		for life, killed := 1, true; killed; life++ {
			r := newRegion(t, map[string]int{"1": 2, "2": 5, "3": 7}, twoZones, "min_instances = 6")
			r.whole = whole
			r.life = life
			killed = errors.Is(r.build(t.Context(), 0), errKilled)
			r.life = 0
			enginetest.Must(t, r.build(t.Context(), 0))
			enginetest.Expect(t, r, `7 of 7 in "3", [{gpu choice Standard_D2s_v5 in zone 3}]`)
			if !killed && life < 10 {
				t.Errorf("the build made only %d writes", life)
			}
		}
	}
}

func TestValidationMayLackCapacityForASetThatCanFallBack(t *testing.T) {
	r := newRegion(t, map[string]int{"1": 8}, twoZones)
	enginetest.Must(t, r.build(t.Context(), 0))
	findings := r.search.Excuse([]preflight.Finding{
		{Severity: preflight.Error, NoCapacity: true, Summary: "Restrictions: Standard_D2s_v5' is"},
		{Severity: preflight.Error, NoCapacity: true, Summary: "Restrictions: Standard_D4s_v5' is"},
		{Severity: preflight.Error, Summary: "Standard_D2s_v5 was retired"},
	})
	enginetest.Expect(t, list.Map(findings, func(f preflight.Finding) preflight.Severity { return f.Severity }), "[note error error]")
}

func TestEachChoiceHasItsPriceAndTheSetThatOfItsOwn(t *testing.T) {
	r := newRegion(t, map[string]int{"2": 8}, "spot = true", "spot_max_price = 0.5", `fallback = [{ zones = [2], spot = false }, { size = "Standard_D4s_v5" }]`)
	enginetest.Must(t, r.build(t.Context(), 0))
	prices := map[string]azure.Price{}
	for i, m := range ToPrice(r.config.Cluster.Machines) {
		prices[m.Name] = azure.Price{PerHour: float64(i + 1)}
	}
	existing := r.search.Existing.Snapshot
	enginetest.Expect(t, list.Map(Choices(r.config, existing, prices), func(c Choice) string { return fmt.Sprint(c.Describe(), ": ", *c.PricePerHour, c.SpotMaxPrice) }),
		"[Standard_D2s_v5 as spot: 1 0.5 Standard_D2s_v5 in zone 2: 2 0 Standard_D4s_v5 as spot: 3 0.5]")
	enginetest.Expect(t, r.search.Prices(prices)["gpu"].PerHour, "2")
	enginetest.Expect(t, Statuses(r.config, existing), "[{{gpu 1 Standard_D2s_v5 [2] false 0 8 8 <nil> } 8}]")
}

func TestASetWithNewHostsMayChangeThoughItIsNotSearchedFor(t *testing.T) {
	r := newRegion(t, nil)
	r.search = &Search{Config: r.config, Existing: &hosts.Latest{}}
	r.search.Plan(r.config.Cluster.Machines, azure.DeployOptions{})
	enginetest.Expect(t, r.search.MayChange(), "[]")
	r.search.Existing.Notes = []azure.Note{{Holder: "gpu", Name: newNote, Value: "0"}}
	enginetest.Expect(t, r.search.MayChange(), "[gpu]")
}
