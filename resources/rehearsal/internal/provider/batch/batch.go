// Package batch is Microsoft.Batch. Start with [Provider], and with [Endpoint]
// for the nodes, jobs and tasks of an account.
package batch

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"azrig/internal/pattern"
	"azrig/resources"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/fault"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/compute"
	"azrig/resources/rehearsal/internal/provider/images"
	"azrig/resources/rehearsal/internal/provider/pools"
	"azrig/resources/rehearsal/internal/provider/quota"
	"azrig/resources/rehearsal/internal/state"
)

const (
	modelPath = "properties.deploymentConfiguration.virtualMachineConfiguration"
	scalePath = "properties.scaleSettings"
	// resizeMark tells, in a definition, that a patch has asked for a resize.
	resizeMark   = "resize"
	maxStartTask = 32768
	// agentUser is the account as which the local cloud signs in to a Batch node.
	agentUser = "_azbatch"
)

var (
	poolName = pattern.New(`^[-\w]{1,64}$`)
	// plainTarget is the only kind of statement of a formula that is evaluated.
	plainTarget = pattern.New(`^\$Target(Dedicated|LowPriority)Nodes\s*=\s*(\d{1,4})$`)
)

// Provider returns Batch accounts and pools, as Resource Manager serves them.
func Provider() provider.Provider {
	const (
		versions = "2022-06-01 2022-10-01 2023-05-01 2023-11-01 2024-02-01 2024-07-01 2025-06-01"
		one      = "resourceGroups/*/" + arm.TypeBatchAccount + "/*/pools/*"
	)
	return provider.Provider{
		Kinds: []provider.Kind{
			{Name: arm.TypeBatchAccount, Names: arm.AccountName, Put: putAccount},
			{Name: arm.TypeBatchPool, Names: poolName, Unplaced: true, Put: putPool, Show: showPool},
		},
		Versions: map[string]string{arm.TypeBatchAccount: versions, "Microsoft.Batch/locations": versions},
		Routes: map[string]provider.Handler{
			"PATCH " + one:                      patchPool,
			"POST " + one + "/stopResize":       actOnPool(stopResize),
			"POST " + one + "/disableAutoScale": actOnPool(disableAutoScale),

			"POST Microsoft.Batch/locations/*/checkNameAvailability": provider.CheckName(arm.TypeBatchAccount),
			"GET Microsoft.Batch/locations/*/virtualMachineSkus": pools.ListSizes(func(size resources.Size) document.Object {
				return document.Object{"name": size.Name, "familyName": size.QuotaFamily}
			}),
		},
	}
}

func putAccount(w *provider.Write) error {
	if w.Body.Is("properties.poolAllocationMode", "UserSubscription") {
		return arm.NotRehearsed("Batch accounts in user subscription mode")
	}
	w.Body.Default("properties.poolAllocationMode", "BatchService")
	w.Body.Set("properties.accountEndpoint", w.Name()+"."+w.Location()+".batch.azure.com")
	w.Body.Set("properties.dedicatedCoreQuotaPerVMFamilyEnforced", false)
	cores := quota.RegionalLimit
	if w.Old == nil && w.Cloud.Faults.Count(fault.BatchQuota, "", w.Name()) > 0 {
		cores = 0
	}
	w.Keep("properties.dedicatedCoreQuota", cores)
	w.Keep("properties.lowPriorityCoreQuota", cores)
	return w.ClaimName("AccountAlreadyExists")
}

func putPool(w *provider.Write) error {
	if w.Body.Has("location") {
		return arm.BadRequest("InvalidRequestBody", "A pool has no location of its own.")
	}
	account := w.Parent()
	w.Body.Set("location", account.Location()) // for what it refers to
	defer w.Body.Delete("location")
	p, err := readProfile(w)
	if err != nil {
		return err
	}
	subnet, err := pools.Join(w, w.Body.Text("properties.networkConfiguration.subnetId"))
	if err != nil || w.Old != nil && arm.Same(w.Was().Get(scalePath), w.Body.Get(scalePath)) && !w.Body.Has(resizeMark) {
		return err
	}
	w.Body.Delete(resizeMark)
	if pools.AllocationState(w.Cloud.MachinesOf(w.Resource)) != "Steady" {
		return arm.Conflict("PoolBeingResized", "The specified pool is being resized, so its scale settings cannot change.")
	}
	w.Pool, err = readTargets(w)
	if err != nil {
		return err
	}
	plan, err := pools.PlanResize(w, p, subnet)
	if passesAccountQuota(w.Cloud.View, account, w.Cloud.MachinesOf(w.Resource), plan.Fresh) {
		plan.Fresh = nil
		w.Pool.Errors = []*arm.Error{arm.Conflict("AccountCoreQuotaReached", "The specified account has reached its core quota.")}
	}
	if err == nil {
		pools.Resize(w, plan)
	}
	return err
}

func passesAccountQuota(s *provider.View, account *state.Resource, present, fresh []*state.Machine) bool {
	noCores := account.Body.Int("properties.dedicatedCoreQuota") == 0
	return noCores && len(fresh) > 0 || quota.Shortfall(s, quota.Region{Subscription: account.ID, Location: account.Location()}, present, fresh, fault.Quota, fault.LateQuota) != ""
}

func readProfile(w *provider.Write) (p state.Profile, err error) {
	model := w.Body.Object(modelPath)
	p.Size = w.Body.Text("properties.vmSize")
	p.AdminUser = agentUser
	size, _ := resources.LookupSize(p.Size) // an unknown size fits everything
	p.Size = cmp.Or(size.Name, p.Size)
	w.Body.Set("properties.vmSize", strings.ToUpper(p.Size))
	w.Body.Default("properties.interNodeCommunication", "Disabled")
	w.Body.Default("properties.taskSlotsPerNode", 1)
	task, _ := json.Marshal(w.Body.Get("properties.startTask")) // it was decoded from JSON
	switch {
	case !strings.HasPrefix(model.Text("nodeAgentSkuId"), "batch.node."):
		return p, arm.BadRequest("InvalidPropertyValue", "The value provided for nodeAgentSkuId is invalid.")
	case arm.IsA(model.Text("imageReference.id"), arm.TypeImage):
		return p, arm.BadRequest("InvalidPropertyValue", "A custom image must be in an Azure Compute Gallery.")
	case model.Has("containerConfiguration") && !arm.OneOf(model.Text("containerConfiguration.type"), "DockerCompatible", "CriCompatible"):
		return p, arm.BadRequest("InvalidPropertyValue", "The type of a container configuration must be DockerCompatible or CriCompatible.")
	case len(task) > maxStartTask:
		return p, arm.BadRequest("RequestEntityTooLarge", "A start task may have %d characters, including its environment variables.", maxStartTask)
	case w.Body.Has("properties.startTask.resourceFiles") || w.Body.Has("properties.startTask.containerSettings"):
		return p, arm.NotRehearsed("a start task with resource files or in a container")
	}
	p.Image, err = images.Find(w, model.Object("imageReference"))
	if err != nil {
		return p, err
	}
	key, err := agentKey(w.Resource)
	if err != nil {
		return p, err
	}
	p.Keys = []string{strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey())))}
	return p, cmp.Or(pools.CheckSize(p.Size), compute.Fit(&p, size),
		w.Fixed("properties.", "vmSize", "deploymentConfiguration", "interNodeCommunication", "networkConfiguration", "mountConfiguration"))
}

func readTargets(w *provider.Write) (*state.Pool, error) {
	fixed := w.Body.Object(scalePath + ".fixedScale")
	auto := w.Body.Object(scalePath + ".autoScale")
	targets := &state.Pool{Dedicated: fixed.Int("targetDedicatedNodes"), Spot: fixed.Int("targetLowPriorityNodes")}
	interval, valid := pools.ParseISO(cmp.Or(auto.Text("evaluationInterval"), "PT15M"))
	switch {
	case fixed != nil && auto != nil, targets.Dedicated < 0 || targets.Spot < 0, !valid || interval < 5*time.Minute:
		return nil, arm.BadRequest("InvalidPropertyValue", "Scale settings need either counts of 0 or more, or a formula evaluated every 5 minutes or more.")
	case fixed != nil && w.Was().Has(scalePath+".autoScale"):
		return nil, arm.Conflict("AutoScalingEnabled", "The pool has autoscaling enabled, so it cannot be resized.")
	}
	for statement := range strings.SplitSeq(auto.Text("formula"), ";") {
		statement = strings.TrimSpace(statement)
		if parts := plainTarget.FindStringSubmatch(statement); parts != nil {
			count, _ := strconv.Atoi(parts[2]) // it is digits
			if parts[1] == "Dedicated" {
				targets.Dedicated = count
			} else {
				targets.Spot = count
			}
		} else if statement != "" && !strings.HasPrefix(statement, "$NodeDeallocationOption") {
			w.Cloud.Notice("the autoscale formula of " + w.Name() + " is not evaluated: the pool gets one node")
			return &state.Pool{Dedicated: 1}, nil
		}
	}
	return targets, nil
}

// patchPool replaces each property that is given, as a whole. Scale
// settings start a resize even if they are the same.
func patchPool(backend provider.Backend, q *arm.Request) (arm.Reply, error) {
	return provider.Replace(backend, q, func(c *provider.Change) (document.Object, error) {
		r, err := c.Resource(q.Path)
		if err != nil {
			return nil, err
		}
		body := r.Body.Clone()
		for name, v := range q.Body.Object("properties").Clone() {
			body.Set("properties."+name, v)
		}
		if len(body.Object("properties.startTask")) == 0 {
			body.Delete("properties.startTask")
		}
		if q.Body.Has(scalePath) {
			body.Set(resizeMark, true)
		}
		return body, nil
	})
}

func actOnPool(act func(*provider.Change, *state.Resource, *state.Task) error) provider.Handler {
	return func(backend provider.Backend, q *arm.Request) (answer arm.Reply, err error) {
		_, err = backend.Submit(q.Context, func(c *provider.Change, j *state.Job) error {
			r, err := c.Resource(q.Subject())
			if err != nil {
				return err
			}
			t := &state.Task{}
			c.Assign(j, t)
			err = act(c, r, t)
			c.Progress(j)
			answer = arm.OK(c.Show(r))
			return err
		})
		return answer, err
	}
}

// stopResize gives up the nodes that are still being made.
func stopResize(c *provider.Change, r *state.Resource, t *state.Task) error {
	if pools.AllocationState(c.MachinesOf(r)) == "Steady" {
		return arm.Conflict("PoolNotResizing", "The specified pool is not being resized.")
	}
	for _, m := range c.MachinesOf(r) {
		if m.Status == arm.Creating {
			t.Direct(m, state.PowerDeleted, arm.Deleting)
		}
	}
	return nil
}

func disableAutoScale(_ *provider.Change, r *state.Resource, _ *state.Task) error {
	r.Body.Set(scalePath, document.Object{"fixedScale": document.Object{"targetDedicatedNodes": r.Pool.Dedicated, "targetLowPriorityNodes": r.Pool.Spot}})
	return nil
}

// showPool leaves out keys and passwords, but not the start task's variables.
func showPool(s *provider.View, r *state.Resource, body document.Object) {
	nodes := s.MachinesOf(r)
	spot := len(arm.Filter(nodes, func(m *state.Machine) bool { return m.Spot }))
	body.Object("properties").Merge(document.Object{
		"allocationState": pools.AllocationState(nodes), "currentDedicatedNodes": len(nodes) - spot, "currentLowPriorityNodes": spot,
		"resizeOperationStatus": document.Object{"targetDedicatedNodes": r.Pool.Dedicated, "targetLowPriorityNodes": r.Pool.Spot, "errors": r.Pool.Errors},
	})
	for _, mount := range body.Objects("properties.mountConfiguration") {
		mount.Delete("azureFileShareConfiguration.accountKey", "azureBlobFileSystemConfiguration.accountKey")
	}
	for _, registry := range body.Objects(modelPath + ".containerConfiguration.containerRegistries") {
		registry.Delete("password")
	}
}
