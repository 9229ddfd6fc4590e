package configfile

import (
	"slices"
	"strings"
	"testing"

	"azrig/engine/config"
)

// adaKey is the public half of a key that was made for this test.
const adaKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDpwfCgwFuT1fchqydqBMRRr5370tUsKF/DwxZdGxG60 ada@laptop"

func slurmWith(keys string) string {
	return "slurm \"main\" {\ncontroller = vm.head\nnodes = \"gpu\"\n" + keys + "\n}\n"
}

func nfsMount(name, tag, path, keys string) string {
	return `mount "` + name + "\" {\ntag = \"" + tag + "\"\npath = \"" + path + "\"\nserver = \"nas\"\nexport = \"/srv\"\n" + keys + "\n}\n"
}

func embeddedStep(name, tag, script string) string {
	return `step "` + name + "\" {\ntag = \"" + tag + "\"\nscript = \"" + script + "\"\nsudo = true\n}\n"
}

func stepNamed(t *testing.T, c *config.Config, name string) config.Step {
	t.Helper()
	i := slices.IndexFunc(c.Steps, func(s config.Step) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("no step %s among %q", name, order(c))
	}
	return c.Steps[i]
}

func TestSlurmBecomesStepsInOrder(t *testing.T) {
	const (
		sharing = "slurm.nfs_server; slurm.nfs_client < slurm.nfs_server; "
		first   = "slurm.users; slurm.controller; "
		node    = "slurm.node < slurm.controller"
	)
	for _, c := range []struct{ name, blocks, want string }{
		{"alone", slurmWith(""), sharing + first + node},
		{"a node takes jobs after the later steps", namedStep("a", "gpu", "") + slurmWith("") + namedStep("b", "gpu", ""), "a; " + sharing + first + "b; " + node},
		{
			"but before one that waits for Slurm", slurmWith("") + namedStep("a", "gpu", "") + namedStep("b", "head", "after = [slurm.main]") + namedStep("c", "gpu", ""),
			sharing + first + "a; " + node + "; b < slurm.nfs_server, slurm.nfs_client, slurm.users, slurm.controller, slurm.node; c",
		},
		{"homes on a later mount", slurmWith("") + nfsMount("m", "slurm.hosts", "/share", ""), "m; " + first + node},
		{"a mount beside the homes", nfsMount("m", "gpu", "/share/home2", "") + slurmWith(""), "m; " + sharing + first + node},
		{"the config's own NFS server", slurmWith("") + embeddedStep("own", "head", "install-nfsserver.sh"), "own; slurm.nfs_client < own; " + first + node},
		{
			"everything", slurmWith("login = \"build\"\naccounting = true\ncontainers = true\nmetrics = true"),
			sharing + "slurm.users; slurm.accounting; slurm.accounts; slurm.controller; slurm.login < slurm.controller; " +
				"slurm.containers < slurm.controller; slurm.exporters; slurm.metrics < slurm.exporters; " + node,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			equal(t, strings.Join(order(hclWith(c.blocks).mustLoad(t, config.Options{})), "; "), c.want)
		})
	}
}

func TestSlurmsStepsGetTheirInputs(t *testing.T) {
	c := hclWith(slurmWith(`login = "build"
		homes = "/users/"
		accounting = true
		settings = { mpidefault = "pmix", PrivateData = ["jobs", "usage"], DisableRootJobs = true, KillWait = null, InteractiveStepOptions = "--pty $SHELL" }
		partitions = { gpu = { MaxTime = 30, Default = true }, debug = { Nodes = "ALL" }, DEFAULT = { DefaultTime = "1:00" } }`)+`
		user "zoe" {
		  uid = 2002
		  sudo = true
		}
		user "ada" {
		  uid = 2001
		  account = "vision"
		  ssh_keys = [file("ada.pub")]
		}`).and("ada.pub", "\ufeff# laptop\r\n"+adaKey+"\r\n\r\n"+adaKey+"2 \r\n").mustLoad(t, config.Options{})

	equal(t, stepNamed(t, c, "slurm.controller").Args, []string{
		"DisableRootJobs=YES", `InteractiveStepOptions="--pty $SHELL"`, "MpiDefault=pmix", "PrivateData=jobs,usage",
		"PartitionName=DEFAULT DefaultTime=1:00", "PartitionName=gpu Default=YES MaxTime=30", "PartitionName=debug Nodes=ALL",
	})
	equal(t, stepNamed(t, c, "slurm.accounts").Args, []string{"ada:vision", "zoe:users"})
	users := stepNamed(t, c, "slurm.users")
	equal(t, users.Args, []string{"head", "homes=/users", "target=/share/home", "server_logins=sudo", "ada:2001", "zoe:2002:sudo"})
	inputs, err := users.Inputs(config.Facts{})
	equal(t, err, nil)
	equal(t, len(inputs.Env), 1)
	equal(t, inputs.Env["AZRIG_KEYS_2001"].Text, adaKey+"\n"+adaKey+"2")
	equal(t, expectedTags(c)[users.Tag], []string{"head", "builder", "gpu000000", "gpu000001"})

	inputs, err = stepNamed(t, c, "slurm.nfs_client").Inputs(config.Facts{Hosts: map[string][]config.HostFacts{"head": {{Name: "head", PrivateIP: "10.2.4.9"}}}})
	equal(t, err, nil)
	equal(t, inputs.Args[0].Text, "10.2.4.9")
}

func TestSlurmSharesNoFolderThatTheConfigMounts(t *testing.T) {
	disk := edit(embeddedStep("disk", "gpu", "make_filesystem.sh"), "sudo", `args = ["/dev/md10", "xfs", "/scratch/"]`+"\nsudo")
	c := hclWith(nfsMount("a", "gpu", "/data", "")+slurmWith("")+nfsMount("b", "gpu", "/apps/more", "")+disk).mustLoad(t, config.Options{})
	for _, name := range []string{"slurm.nfs_server", "slurm.nfs_client"} {
		inputs, err := stepNamed(t, c, name).Inputs(config.Facts{})
		equal(t, err, nil)
		equal(t, inputs.Env["AZRIG_NFS_TAKEN"].Text, "/data /scratch")
	}
}

func TestSlurmTakesTheProjectsCopyOfAScript(t *testing.T) {
	c := hclWith(slurmWith("")).and("scripts/slurm_node.sh", "true\n").mustLoad(t, config.Options{})
	var names []string
	for _, file := range stepNamed(t, c, "slurm.node").Files {
		names = append(names, file.Name)
	}
	equal(t, names, []string{"slurm_node.sh", "azrig-library.sh", "azrig-slurm.sh"})
	equal(t, stepNamed(t, c, "slurm.node").Revision, 0)
}

func TestSlurmMistakes(t *testing.T) {
	user := func(name, keys string) string { return `user "` + name + "\" {\n" + keys + "\n}\n" }
	checkMistakes(t, "slurm", config.Options{}, []mistake{
		{"nothing", hclWith(`slurm "main" {}`)},
		{"two", hclWith(slurmWith("") + edit(slurmWith(""), "main", "other"))},
		{"unknown hosts", hclWith(edit(slurmWith(`login = "bild"`), "vm.head", `"haed"`, `"gpu"`, `"gpus"`))},
		{"a scale set as controller", hclWith(edit(slurmWith(""), "vm.head", `"gpu"`))},
		{"a second controller", hclWith(slurmWith("") + embeddedStep("own", "build", "slurm_controller.sh"))},
		{"no cluster key", hclWith(slurmWith("") + "host \"box\" {\naddress = \"192.0.2.1\"\ntags = [\"gpu\"]\n}")},
		{"a login node of another image", hclWith(slurmWith(`login = "build"`), "pub:offer:sku:1.0.0", "microsoft-dsvm:ubuntu-hpc:2404:latest")},
		{"setting names", hclWith(slurmWith(`settings = { DefMemPerCUP = 1, MaxTime = 1, ClusterName = "a", Turbo = 1, KillWait = 1, killwait = 2 }`))},
		{"setting values", hclWith(slurmWith(`settings = { Prolog = "/a\nSlurmUser=root", Epilog = "/a#b", KillWait = {} }` + "\nversion = \"25.05\""))},
		{"partitions", hclWith(slurmWith(`partitions = { gpu = { MaxTme = 1, KillWait = 1 } }`))},
		{"partition names", hclWith(slurmWith(`partitions = { gpus = { MaxTime = 1 }, "a b" = { Nodes = "ALL" }, gpu = 1 }`))},
		{"the queue on the temporary disk", hclWith(slurmWith(`settings = { StateSaveLocation = "/mnt/slurm" }`))},
		{"the queue on an ephemeral disk", hclWith(slurmWith(""), "public_ip = true", "public_ip = true\nephemeral_os_disk = true")},
		{"homes on some hosts", hclWith(slurmWith("") + nfsMount("m", "gpu", "/share/home", ""))},
		{"homes that cannot be written", hclWith(slurmWith("") + nfsMount("m", "slurm.hosts", "/share", "read_only = true"))},
		{"a mount that a shared folder would hide", hclWith(nfsMount("m", "gpu", "/data/sets", "") + slurmWith(""))},
		{"homes over the admin's", hclWith(slurmWith(`homes = "/home"`))},
		{"homes from another server", hclWith(slurmWith("") + embeddedStep("own", "gpu", "nfsclient.sh"))},
		{"a step's name", hclWith(slurmWith("") + namedStep("slurm.users", "gpu", ""))},
		{"a user without Slurm", hclWith(user("ada", "uid = 2001"))},
		{"user names", hclWith(slurmWith("") + user("Ada", "uid = 2001") + user("hpcadmin", "uid = 2002") + user("a", "uid = 2003") + user("b", "name = \"a\"\nuid = 2004"))},
		{"ids", hclWith(slurmWith("") + user("a", "") + user("b", "uid = 1000") + user("c", "uid = 64030") + user("d", "uid = 2001") + user("e", "uid = 2001"))},
		{"keys", hclWith(slurmWith("")+user("a", "uid = 2001\nssh_keys = [file(\"a\")]")+user("b", "uid = 2002\nssh_keys = []")+user("c", "uid = 2003\nssh_keys = [\"c.pub\"]")).
			and("a", "-----BEGIN OPENSSH PRIVATE KEY-----\n")},
		{"an account without accounting", hclWith(slurmWith("") + user("a", "uid = 2001\naccount = \"lab\""))},
	})
}
