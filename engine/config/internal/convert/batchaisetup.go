package convert

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"azrig/engine/config/internal/source"
	"azrig/engine/config/internal/tree"
	"azrig/internal/pattern"
)

var (
	// commandPlaceholder leaves out the forms that are bash's own.
	commandPlaceholder = pattern.New(`<[A-Z][A-Z0-9_-]+>|\{\{ *\w+ *\}\}|__[A-Z][A-Z0-9_]*?__`)
	secretInCommand    = pattern.New(`(?i)(password|passwd|key|secret|token|sig)=[^\s$<]`)
)

// nodeSetup returns the pool's mounts, and adds the steps for what is a command.
func (c *batchAI) nodeSetup(setup *tree.Object, tag string) []string {
	volumes := c.inside(setup, "mountVolumes")
	var lines []string
	for _, kind := range []struct {
		key    string
		source func(*tree.Object) string
	}{{"azureFileShares", c.share}, {"azureBlobFileSystems", c.container}, {"fileServers", c.fileServer}} {
		for _, item := range volumes.List(kind.key) {
			o := c.Open(item, "A mount", item.At)
			lines = append(lines, c.mount(o, kind.source(o)))
		}
	}
	for i, item := range volumes.List("unmanagedFileSystems") {
		c.addMountCommand(c.Open(item, "A mount", item.At), fmt.Sprint("mount-", i+1), tag)
	}
	if setup.Get("setupTask") != nil {
		c.addSetupTask(c.inside(setup, "setupTask"), tag)
	}
	c.leave(volumes)
	c.leave(setup)
	if lines == nil {
		return nil
	}
	return []string{"# Under $AZ_BATCH_NODE_MOUNTS_DIR. A build asks Azure for the accounts' keys.\n" + hclBlock("mounts =", lines)}
}

func (c *batchAI) mount(o *tree.Object, address string) string {
	name := c.expression(o.RequiredText("relativeMountPath"), "mount")
	if strings.HasPrefix(name, "var.") {
		name = "(" + name + ")"
	}
	keys := "source = " + address
	if options := o.Text("mountOptions"); options.Text != "" && c.mayCopy(options, "mountOptions") {
		keys += ", options = " + c.filled(options, commandPlaceholder, "options")
	}
	c.leave(o)
	return c.line(name, "{ "+keys+" }")
}

func (c *batchAI) share(o *tree.Object) string {
	o.Allow("credentials")
	address := o.RequiredText("azureFileUrl")
	address.Text, _, _ = strings.Cut(address.Text, "?") // which may be a signature
	if account := o.Text("accountName").Text; !batchAIPlaceholder.MatchString(account+address.Text) && !strings.Contains(address.Text, "//"+account) {
		c.flag(address.At, "Accounts differ", "The share is not in the account %s. The address counts.", account)
	}
	return c.expression(address, "share")
}

func (c *batchAI) container(o *tree.Object) string {
	o.Allow("credentials")
	account := cmp.Or(o.Text("accountName").Text, "<storage_account>")
	return c.expression(source.Field{Text: "https://" + account + ".blob.core.windows.net/" + o.RequiredText("containerName").Text, At: o.Head}, "container")
}

// fileServer leaves the address to the user, since Batch AI's own servers went with the service.
func (c *batchAI) fileServer(o *tree.Object) string {
	o.Allow("fileServer")
	server := c.variable("file_server")
	c.flag(o.Head, "File server", "Batch AI's file servers are gone. Give %s the address of an NFS server that exports /data, and the pool a subnet that reaches it.", server)
	export := c.expression(source.Field{Text: path.Join("/data", o.Text("sourceDirectory").Text), At: o.Head}, "directory")
	return `"${` + server + "}:" + export[1:]
}

// addMountCommand adds the folder to the command, as Batch AI did.
func (c *batchAI) addMountCommand(o *tree.Object, name, tag string) {
	folder := c.expression(o.RequiredText("relativeMountPath"), "mount")
	command := o.RequiredText("mountCommand")
	const frame = `folder=$AZ_BATCH_NODE_MOUNTS_DIR/$1; mkdir -p "$folder"; mountpoint -q "$folder" || %s "$folder"`
	copied := c.mayCopy(command, "mountCommand")
	c.leave(o)
	if copied {
		command.Text = fmt.Sprintf(frame, command.Text)
		c.addStep(name, tag, command, "args = ["+folder+"]", "sudo = true")
	}
}

func (c *batchAI) addSetupTask(o *tree.Object, tag string) {
	o.Allow("stdOutErrPathPrefix", "stdOutErrPathSuffix") // azrig logs has its output
	command := o.RequiredText("commandLine")
	keys := []string{fmt.Sprint("sudo = ", o.Flag("runElevated", true))}
	var env []string
	for _, item := range o.List("environmentVariables") {
		variable := c.Open(item, "A variable", item.At)
		name := variable.RequiredText("name").Text
		value := variable.Text("value")
		if tree.IsSecretName(name) {
			c.secrets = append(c.secrets, value.Text)
		}
		if c.mayCopy(value, name) {
			env = append(env, c.line(quoteText(name), c.filled(value, commandPlaceholder, "value")))
		}
		variable.Finish()
	}
	if env != nil {
		keys = append(keys, hclBlock("env =", env))
	}
	if o.Get("secrets") != nil {
		c.refuseSecret(o.KeyAt("secrets"), "The task's secrets")
	}
	copied := c.mayCopy(command, "commandLine")
	c.leave(o)
	if copied {
		command.Text = strings.ReplaceAll(command.Text, "AZ_BATCHAI_MOUNT_ROOT", "AZ_BATCH_NODE_MOUNTS_DIR")
		c.addStep("setup", tag, command, keys...)
	}
}

// addStep runs a command at every boot, as Batch AI did, and without the set -e of an inline script.
func (c *batchAI) addStep(name, tag string, command source.Field, keys ...string) {
	command.Text = "#!/bin/bash\n" + command.Text
	inline := c.filled(command, commandPlaceholder, "value")
	lines := append([]string{c.line("tag", quoteText(tag)), "inline = " + inline, "every_boot = true"}, keys...)
	c.steps = append(c.steps, hclBlock("step "+quoteText(name), lines))
}

// mayCopy flags a text that holds one of the file's secrets, or looks as if it had its own.
func (c *batchAI) mayCopy(f source.Field, what string) bool {
	holds := func(secret string) bool {
		return secret != "" && !batchAIPlaceholder.MatchString(secret) && strings.Contains(f.Text, secret)
	}
	if slices.ContainsFunc(c.secrets, holds) || secretInCommand.MatchString(f.Text) {
		c.refuseSecret(f.At, what+", which holds a secret,")
		return false
	}
	return true
}

func (c *batchAI) refuseSecret(at source.Span, what string) {
	c.flag(at, "Not copied", "%s could not be copied, since every reader of a pool sees its start task. Have a step read secrets from a vault.", what)
}
