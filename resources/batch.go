package resources

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"azrig/internal/pattern"
	"azrig/resources/internal/arm"
)

// BatchSettings are those of a [BatchPool], whose Count is the sum of its
// dedicated and spot nodes, or 0 with a Formula.
type BatchSettings struct {
	SpotNodes int
	// Formula, if set, is evaluated at each Interval to give the numbers of nodes.
	Formula  string
	Interval time.Duration
	// Agent is the node agent's SKU, which must suit the image.
	Agent string
	// Containers are images for each node to pull. Tasks then run in one.
	Containers []string
	Registry   *Registry
	Mounts     []Mount
	InterNode  bool
	// StartTask is nil until it has been worked out from the steps, and for so
	// long the pool is neither created nor changed.
	StartTask *StartTask
}

// Registry is a private container registry.
type Registry struct {
	Server, Username string
	Password         Secret
}

// Mount is a file system that the service mounts on each node.
type Mount struct {
	// Name is a folder in the node's folder of mounts.
	Name string
	// Source is the address of a file share or a blob container, or host:/path for NFS.
	Source  string
	Options string
	// Key is the storage account's. If it is zero, Azure is asked for it.
	Key Secret
}

var storageAddress = pattern.New(`^https://([a-z0-9]{3,24})\.(file|blob)\.[a-z0-9.]+/([a-z0-9][a-z0-9-]{2,62})$`)

// Storage splits the Source into an account, "file" or "blob", and the share or
// container. All are empty if it is no such address.
func (m Mount) Storage() (account, service, name string) {
	if parts := storageAddress.FindStringSubmatch(m.Source); parts != nil {
		return parts[1], parts[2], parts[3]
	}
	return "", "", ""
}

// StartTask is what a node runs, as root, whenever it boots. The zero value is none.
type StartTask struct {
	Command string
	// Env and Secrets are its variables, and Batch shows both. A template has parameters
	// for the latter, which hold values that are read from Azure and no real secret.
	Env, Secrets map[string]string
	// Hash changes when the task counts as changed.
	Hash string
}

// CheckSize refuses a task that is larger than Batch allows.
func (t StartTask) CheckSize() error {
	const most, framing = 32768, 32
	size := len(t.Command) + 4*framing
	for _, variables := range []map[string]string{t.Env, t.Secrets} {
		for name, v := range variables {
			size += len(name) + len(v) + framing
		}
	}
	if size > most {
		return fmt.Errorf("its steps come to %d characters when packed, and a start task takes %d; put large files in the image, a mount or a container", size, most)
	}
	return nil
}

// NodeAgent returns the SKU of the Batch node agent for a marketplace image, if its name shows that.
func (i Image) NodeAgent() string {
	name := strings.ToLower(i.Publisher + ":" + i.Offer + ":" + i.SKU)
	for _, known := range []struct{ pattern, agent string }{
		{`ubuntu.*24[_.-]?04`, "ubuntu 24.04"}, {`ubuntu.*22[_.-]?04`, "ubuntu 22.04"}, {`almalinux.*:8`, "el 8"}, {`almalinux.*:9`, "el 9"},
	} {
		if regexp.MustCompile(known.pattern).MatchString(name) {
			return "batch.node." + known.agent
		}
	}
	return ""
}

// HasStartTask reports whether the machine's steps run as a start task, and not over SSH.
func (m Machine) HasStartTask() bool { return m.Pool != nil && m.Pool.Batch != nil }

// AwaitsSteps reports whether the machine cannot be written until its start task has been worked out.
func (m Machine) AwaitsSteps() bool { return m.HasStartTask() && m.Pool.Batch.StartTask == nil }

// MixesSpot reports whether some of the machine's hosts may be spot machines, and others not.
func (m Machine) MixesSpot() bool {
	return m.HasStartTask() && (m.Pool.Batch.Formula != "" || m.SpotCount() > 0 && !m.Spot)
}

// SpotCount is how many of the machine's Count are spot machines.
func (m Machine) SpotCount() int {
	switch {
	case m.HasStartTask():
		return m.Pool.Batch.SpotNodes
	case m.Spot:
		return m.Count
	}
	return 0
}

// accountKey is zero for NFS.
func (m Mount) accountKey() Secret {
	if account, _, _ := m.Storage(); account != "" && m.Key.IsZero() {
		return Secret{Lookup: Lookup{Kind: StorageKey, Name: account}}
	}
	return m.Key
}

// Credentials returns the keys and the password of a Batch pool by their places
// in its block, such as registry.password. Any other machine has none.
func (m Machine) Credentials() map[string]Secret {
	if !m.HasStartTask() {
		return nil
	}
	all := map[string]Secret{}
	if registry := m.Pool.Batch.Registry; registry != nil {
		all["registry.password"] = registry.Password
	}
	for _, mount := range m.Pool.Batch.Mounts {
		if key := mount.accountKey(); !key.IsZero() {
			all["mounts."+mount.Name+".key"] = key
		}
	}
	return all
}

// parameters returns a pool's secrets by the names that the template gives them.
func (b *BatchSettings) parameters(pool string) map[string]Parameter {
	all := map[string]Parameter{}
	if b.Registry != nil {
		all[pool+"-registryPassword"] = b.Registry.Password.parameter()
	}
	for i, mount := range b.Mounts {
		if key := mount.accountKey(); !key.IsZero() {
			all[mountKey(pool, i)] = key.parameter()
		}
	}
	if b.StartTask != nil {
		for name, text := range b.StartTask.Secrets {
			all[pool+"-"+name] = Secret{Text: text}.parameter()
		}
	}
	return all
}

func mountKey(pool string, i int) string { return pool + "-mountKey" + strconv.Itoa(i+1) }

func declareBatchPool(c Cluster, m Machine) arm.Resource {
	b := m.Pool.Batch
	pool := arm.BatchPool{Size: arm.Text(m.Size), InterNode: enabled(b.InterNode)}
	pool.Deployment.Machine = arm.BatchMachine{Image: m.Image.reference(), Agent: arm.Text(b.Agent), Containers: b.containers(m.Name)}
	pool.Deployment.Machine.Security.EncryptionAtHost = m.EncryptionAtHost
	if b.Formula != "" {
		pool.Scale.Auto = &arm.AutoScale{Formula: arm.Text(b.Formula), Interval: arm.Duration(b.Interval)}
	} else {
		pool.Scale.Fixed = &arm.FixedScale{Dedicated: m.Count - b.SpotNodes, Spot: b.SpotNodes}
	}
	if m.Subnet != "" {
		pool.Network.Subnet = c.subnetReference(m.Subnet).ID
	}
	for i, mount := range b.Mounts {
		pool.Mounts = append(pool.Mounts, mount.declare(parameter(mountKey(m.Name, i))))
	}
	pool.StartTask = b.StartTask.declare(m.Name)
	r := arm.NewResource(arm.TypeBatchPool, m.PoolName(), pool)
	if pool.StartTask != nil {
		r.Tags.Set(arm.StartTaskTag, b.StartTask.Hash)
	}
	r.Secrets = references(m.parameters(c))
	r.DependsOn = []arm.String{arm.ResourceID("", arm.TypeBatchAccount, m.Pool.Parent)}
	return r
}

func (b *BatchSettings) containers(pool string) *arm.Containers {
	if len(b.Containers) == 0 {
		return nil
	}
	containers := &arm.Containers{Type: "DockerCompatible", Images: arm.Texts(b.Containers...)}
	if r := b.Registry; r != nil {
		containers.Registries = []arm.Registry{{Server: arm.Text(r.Server), Username: arm.Text(r.Username), Password: parameter(pool + "-registryPassword")}}
	}
	return containers
}

func (m Mount) declare(key arm.String) arm.BatchMount {
	path := arm.Text(m.Name)
	options := arm.Text(m.Options)
	switch account, service, name := m.Storage(); service {
	case "file":
		return arm.BatchMount{Files: &arm.Mount{Path: path, Account: arm.Text(account), Key: key, Share: arm.Text(m.Source), Options: options}}
	case "blob":
		return arm.BatchMount{Blobs: &arm.Mount{Path: path, Account: arm.Text(account), Key: key, Container: arm.Text(name), BlobOptions: options}}
	}
	return arm.BatchMount{NFS: &arm.Mount{Path: path, Source: arm.Text(m.Source), Options: options}}
}

func (t *StartTask) declare(pool string) *arm.StartTask {
	if t == nil || t.Command == "" {
		return nil
	}
	env := map[arm.String]arm.String{}
	for name, v := range t.Env {
		env[arm.Text(name)] = arm.Text(v)
	}
	for name := range t.Secrets {
		env[arm.Text(name)] = parameter(pool + "-" + name)
	}
	task := &arm.StartTask{Command: arm.Text(t.Command), Env: arm.Pairs(env), WaitForSuccess: true}
	task.User.Auto = arm.AutoUser{Scope: "Pool", Elevation: "Admin"}
	return task
}
