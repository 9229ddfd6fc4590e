package main

import "testing"

const shrinkingConfig = `
cluster "c" {
  location       = "westeurope"
  resource_group = "g"
  admin_user     = "hpcadmin"
}
network "net" {
  address_prefix = "10.2.0.0/20"
  subnets        = { compute = "10.2.4.0/22" }
}
scale_set "gpu" {
  size      = "Standard_ND96isr_H100_v5"
  image     = "Canonical:ubuntu-24_04-lts:server:latest"
  subnet    = "compute"
  instances = 2
  tags      = ["gpu"]
}
check "health" {
  tag        = "gpu"
  on_failure = "drop"
}
`

// Each is killed once the lower count is recorded, and before a host is deleted.
func TestKilledShrinkingLeavesNoHostBilledUnseen(t *testing.T) {
	t.Parallel()
	const recordsCount = `PUT \S+/deployments/azrig-`
	built := func(t *testing.T) workstation {
		w := withConfig(t, shrinkingConfig)
		w.run("build")
		return w
	}
	t.Run("drop", func(t *testing.T) {
		w := built(t)
		w.kill(recordsCount, "build", "--force", "--fault", "gpu-lost=gpu000001")
		w.expect(w.run("build"), `Unhealthy, and dropped: gpu000001`, `Keeping`)
	})
	t.Run("resize", func(t *testing.T) {
		w := built(t)
		w.kill(recordsCount, "resize", "gpu", "1", "--yes")
		w.expect(w.run("build"), `gpu has 2 hosts, though it is held at 1\n.*azrig resize gpu 1`, ``)
	})
}
