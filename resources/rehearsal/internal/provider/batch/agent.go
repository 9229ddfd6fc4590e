package batch

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"azrig/internal/pattern"
	"azrig/internal/shell"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider/pools"
	"azrig/resources/rehearsal/internal/state"
)

//go:embed agent.sh
var agentScript string

const (
	nodeRoot  = "/mnt/batch/tasks"
	startUnit = "start"
	// agentPatience bounds one visit to a node.
	agentPatience = time.Minute
)

// agentKey is the same for the life of a pool.
func agentKey(r *state.Resource) (ssh.Signer, error) {
	seed := sha256.Sum256([]byte(r.Seed))
	return ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(seed[:]))
}

// unit is the start task or a task, as a node reports it.
type unit struct {
	began time.Time
	// exit is nil while it runs.
	exit *int
}

// commandWord is a word of a command line, which Batch splits without a shell.
var commandWord = pattern.New(`'([^']*)'|"([^"]*)"|(\S+)`)

// ensure returns the agent's call for a task's definition.
func ensure(name, folder string, definition document.Object, env map[string]string) string {
	user := agentUser
	env = maps.Clone(env)
	if definition.Is("userIdentity.autoUser.elevationLevel", "admin") {
		user = "root"
	}
	for _, variable := range definition.Objects("environmentSettings") {
		env[variable.Text("name")] = variable.Text("value")
	}
	var assignments []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		assignments = append(assignments, name+"="+env[name])
	}
	limit, _ := pools.ParseISO(definition.Text("constraints.maxWallClockTime")) // without one, 0 is no limit
	words := []string{"ensure", name, folder, user, strconv.Itoa(int(limit.Seconds()))}
	for _, parts := range commandWord.FindAllStringSubmatch(cmp.Or(definition.Text("commandLine"), "true"), -1) {
		words = append(words, parts[1]+parts[2]+parts[3])
	}
	return fmt.Sprintf("az_env=(%s)\n%s\n", shell.Join(assignments...), shell.Join(words...))
}

// visit has a node run its start task and these tasks, and no others. It returns
// how each stands, by name.
func (e *Endpoint) visit(ctx context.Context, pool *state.Resource, m *state.Machine, tasks []*state.BatchTask) (map[string]unit, error) {
	env := map[string]string{
		"AZ_BATCH_ACCOUNT_NAME": arm.LastSegment(arm.ParentID(pool.ID)), "AZ_BATCH_POOL_ID": pool.Name(), "AZ_BATCH_NODE_ID": pools.NodeID(m),
		"AZ_BATCH_NODE_IS_DEDICATED": strconv.FormatBool(!m.Spot), "AZ_BATCH_NODE_ROOT_DIR": nodeRoot, "AZ_BATCH_NODE_SHARED_DIR": nodeRoot + "/shared",
		"AZ_BATCH_NODE_STARTUP_DIR": nodeRoot + "/startup", "AZ_BATCH_NODE_MOUNTS_DIR": nodeRoot + "/fsmounts",
	}
	script := agentScript
	for _, mount := range pool.Body.Objects("properties.mountConfiguration") {
		for _, kind := range mount.Keys() {
			script += shell.Join("mkdir", "-p", "-m", "777", nodeRoot+"/fsmounts/"+mount.Text(kind+".relativeMountPath")) + "\n"
		}
	}
	script += ensure(startUnit, "startup", pool.Body.Object("properties.startTask"), env)
	for _, t := range tasks {
		env["AZ_BATCH_JOB_ID"] = t.Job
		env["AZ_BATCH_TASK_ID"] = taskID(t)
		script += ensure(unitOf(t), folderOf(t), t.Body, env)
	}
	out, err := e.onNode(ctx, pool, m, script+"sweep\n")
	units := map[string]unit{}
	for line := range strings.Lines(string(out)) {
		var name string
		var began int64
		var exit int
		if n, _ := fmt.Sscan(line, &name, &began, &exit); n == 3 {
			units[name] = unit{time.Unix(0, began).UTC(), &exit}
		} else if n == 2 {
			units[name] = unit{began: time.Unix(0, began).UTC()}
		}
	}
	return units, err
}

// onNode runs a script as root, through the node's own SSH server.
func (e *Endpoint) onNode(ctx context.Context, pool *state.Resource, m *state.Machine, script string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, agentPatience)
	defer cancel()
	key, err := agentKey(pool)
	if err != nil {
		return nil, err
	}
	conn, err := e.Nodes.Dial(ctx, m.ID, arm.SSHPort)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	// The connection is a socket from the node's keeper, which nobody can be in the middle of.
	config := &ssh.ClientConfig{User: agentUser, Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: ssh.InsecureIgnoreHostKey()}
	link, channels, requests, err := ssh.NewClientConn(conn, m.Name, config)
	if err != nil {
		return nil, err
	}
	session, err := ssh.NewClient(link, channels, requests).NewSession()
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	session.Stdin = strings.NewReader(script)
	session.Stdout = &out
	err = session.Run("sudo -n bash --norc -s")
	return out.Bytes(), err
}

// readNodeFile takes a path below the node's root folder.
func (e *Endpoint) readNodeFile(ctx context.Context, pool *state.Resource, m *state.Machine, name string) (arm.Reply, error) {
	if m == nil || m.Power != state.PowerOn || m.Status != arm.Succeeded {
		return arm.Reply{}, arm.Conflict("NodeNotReady", "The node is not in a state in which its files can be read.")
	}
	content, err := e.onNode(ctx, pool, m, shell.Join("exec", "cat", "--", nodeRoot+"/"+name)+"\n")
	if _, ran := errors.AsType[*ssh.ExitError](err); ran || strings.Contains(name, "..") {
		return arm.Reply{}, arm.NotFound("FileNotFound", "The specified file does not exist.")
	} else if err != nil {
		return arm.Reply{}, cmp.Or[error](ctx.Err(), arm.Conflict("NodeNotReady", "The node did not answer."))
	}
	return arm.OK(append([]byte{}, content...)), nil
}
