package plan

import (
	"context"
	"slices"
	"strings"

	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/azure/internal/diff"
	"azrig/resources/azure/internal/live"
	"azrig/resources/azure/internal/tag"
	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
	"azrig/resources/preflight"
)

// compareTagged reports whether r is to be deployed, and if so fits it to what
// exists. A resource that differs only in its tags is not.
func compareTagged(ctx context.Context, p *Plan, r *arm.Resource) (change azure.Change, deploy bool, err error) {
	e := p.Existing(*r)
	stamp(p, r)
	_, bootable := r.Properties.(arm.Bootable)
	if e != nil && !p.parentIsFresh(*r) {
		return compareExisting(ctx, p, r, e, bootable)
	}
	change.Action = azure.Create
	if bootable {
		change, err = fitMachine(ctx, p, r, nil, change)
	}
	return change, true, err
}

func compareExisting(ctx context.Context, p *Plan, r *arm.Resource, e *live.Existing, bootable bool) (change azure.Change, deploy bool, err error) {
	differences := append(moved(*r, p.Definitions[e]), compareSettings(p, *r, e).Differences...)
	if bootable {
		differences, err = withImage(ctx, p, differences, p.Machines[r.ID()], e)
		if err != nil {
			return change, false, err
		}
	}
	// What stops a machine has been settled with it.
	if _, ofMachine := p.MachineOf(*r); !ofMachine && len(blockers(differences)) > 0 {
		return refuseUpdate(p, *r, describe(blockers(differences))), false, nil
	}
	kept := noteKept(p, *r, differences)
	change = changeFrom(p, slices.DeleteFunc(differences, diff.Difference.Kept), e)
	if bootable {
		change, err = fitMachine(ctx, p, r, e, change)
		if err != nil {
			return change, false, err
		}
	} else if len(change.Reasons) == 0 {
		change.Action = azure.Unchanged
	}
	edit := NewTagEdit(r.Tags, e)
	edit.dropShareKeeps(*r, p.Declared)
	deploy = change.Action == azure.Update
	if deploy {
		err = rewrite(p, r, e, edit)
	} else if retags(p, *r, edit) {
		p.TagEdits = append(p.TagEdits, edit)
	}
	if len(edit.Reasons) > 0 {
		change.Action = azure.Update
	}
	change.Reasons = slices.Concat(change.Reasons, edit.Reasons, kept)
	return change, deploy, err
}

func changeFrom(p *Plan, differences []diff.Difference, e *live.Existing) azure.Change {
	change := azure.Change{Action: azure.Update, Reasons: describe(differences)}
	if e.Unfinished() {
		change.Reasons = append(change.Reasons, "it is in the state "+e.Provisioning)
	} else if e.Is(arm.TypeScaleSet) && api.ContainsFold(p.Options.Retry, e.Name) {
		change.Reasons = append(change.Reasons, "it has instances in the state Failed")
	}
	change.Restarts = p.neverProvisioned[e] == nil && slices.ContainsFunc(differences, func(d diff.Difference) bool { return d.Rule == arm.Restarts })
	return change
}

// retags spares a resource without a record until there is something to note,
// so that a newer azrig alone writes nothing.
func retags(p *Plan, r arm.Resource, edit TagEdit) bool {
	if _, recorded := edit.Target.Tags.Record(); recorded {
		return !edit.isEmpty()
	}
	return len(edit.Reasons) > 0 || edit.Merge.Has(tag.Image) || len(edit.Merge.Notes("")) > 0 || p.gainsChild[r.ID()]
}

func refuseUpdate(p *Plan, r arm.Resource, reasons []string) azure.Change {
	p.Problem(preflight.CheckChanges, "", "", "make the config match it, or give it another name and pass --prune, which deletes this one with all that it holds",
		"Azure cannot change %s in place: %s", azure.Label(r.Type, r.Name.String()), strings.Join(reasons, "; "))
	return azure.Change{Action: azure.NeedsReplace, Reasons: reasons}
}

// noteKept warns of each outside change that stays, and describes them.
func noteKept(p *Plan, r arm.Resource, differences []diff.Difference) (reasons []string) {
	m, _ := p.MachineOf(r)
	for _, d := range differences {
		if d.Kept() {
			reasons = append(reasons, d.String())
			p.Warnings = append(p.Warnings, preflight.Finding{
				Check: preflight.CheckChanges, Severity: preflight.Warning, Machine: m.Name, Key: d.Key,
				Summary: azure.Label(r.Type, r.Name.String()) + ": " + d.String(), Remedy: "it stays as it is; make the config match it",
			})
		}
	}
	return reasons
}

// rewrite makes r Azure's own copy of the resource, with the config's settings
// laid over it, since a deployment removes whatever it leaves out.
func rewrite(p *Plan, r *arm.Resource, e *live.Existing, edit TagEdit) error {
	update := compareSettings(p, *r, e).Update
	reattachDisks(p, update)
	tags := arm.Tags{}
	for name, v := range edit.Result() {
		// These two last only for as long as each write repeats them.
		if _, repeated := r.Tags[arm.Text(name)]; repeated || name != tag.Count && name != tag.FirstWrite {
			tags.Set(name, api.Value(v))
		}
	}
	r.Tags = tags
	return r.Rewrite(update)
}

// reattachDisks has a VM take back a data disk that was detached, where it would make a new one.
func reattachDisks(p *Plan, vm armjson.Object) {
	for _, disk := range armjson.Items(vm, "properties.storageProfile.dataDisks") {
		if e := p.Survey.Find(arm.TypeDisk, armjson.Text(disk, "name")); e != nil && armjson.Text(disk, "managedDisk.id") == "" {
			disk["createOption"] = "Attach"
			disk["managedDisk"] = armjson.Object{"id": e.ID}
			delete(disk, "diskSizeGB")
		}
	}
}
