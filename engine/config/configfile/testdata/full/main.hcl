variable "db_password" {
  sensitive = true
  default   = "pa$word1"
}

locals {
  key = storage_key("hpcstore")
}

cluster "config" {
  location                       = "westeurope"
  resource_group                 = "rg"
  admin_user                     = "hpcadmin"
  jump_host                      = vm.head
  ssh_port                       = 2222
  sequential                     = true
  proximity_placement_group_name = "near"
  azure_tags                     = { team = "hpc" }
  group_tags                     = { cost = 12 }
}

network "net" {
  address_prefix = "10.2.0.0/20"
  subnets        = { compute = "10.2.4.0/22", netapp = "10.2.1.0/24", GatewaySubnet = "10.2.0.0/27" }
  dns_domain     = "hpc.internal"
  peers = {
    hub = {
      resource_group               = "hub-rg"
      vnet_name                    = "hubnet"
      vnet_allow_forwarded_traffic = false
      peer_allow_gateway_transit   = true
      vnet_use_remote_gateways     = true
    }
  }
  routes  = { licence = { address_prefix = "192.0.2.7/32", next_hop = vm.head, subnet = "compute" } }
  gateway = { name = "vpn", subnet = "GatewaySubnet", aad_tenant = "t", aad_audience = "a", aad_issuer = "i" }
}

vm "head" {
  size                      = "Standard_D4s_v5"
  image                     = "pub:offer:sku:latest"
  subnet                    = "compute"
  public_ip                 = true
  dns_name                  = "login"
  allow                     = ["ssh", "grafana"]
  allow_from                = ["VirtualNetwork"]
  availability_set          = "heads"
  proximity_placement_group = true
  managed_identity          = { role = "contributor", scope = "subscription" }
  data_disks                = [1024, 0]
  storage_sku               = "StandardSSD_LRS"
  storage_cache             = "ReadOnly"
  custom_data               = "token: ${secret("hpckv", "join")}"
  tags                      = ["head"]
}

scale_set "gpu" {
  size                        = "Standard_ND96isr_H100_v5"
  image                       = image("images", "gpu")
  subnet                      = "compute"
  instances                   = 2
  spot                        = true
  zones                       = [1]
  overprovision               = true
  ephemeral_os_disk           = true
  ephemeral_os_disk_placement = "ResourceDisk"
  managed_identity            = true
  tags                        = ["gpu", "leader[0]"]
}

vm "desk" {
  size     = "Standard_D4s_v5"
  image    = "microsoftwindowsserver:windowsserver:2022:latest"
  subnet   = "compute"
  password = secret("hpckv", "desk")
}

slurm_partition "batch" {
  size          = "Standard_HB176rs_v4"
  image         = "almalinux:almalinux-hpc:9:latest"
  purchase_plan = true
  subnet        = "compute"
  instances     = 8
  tags          = ["batch"]
}

storage_account "hpcstore" {
  sku        = "Standard_ZRS"
  containers = ["data"]
}

netapp "files" {
  subnet      = "netapp"
  join_domain = "hpc.example"
  ad_server   = vm.desk
  ad_username = "joiner"
  ad_password = var.db_password
  pools = {
    fast = {
      size          = 4
      service_level = "Premium"
      volumes       = { home = { size = 1, mount = "/share/home" }, smb = { size = 0.5, protocol = "smb" } }
    }
  }
}

step "auto_netappfiles_mount_gpu" {
  script = "auto_netappfiles_mount.sh"
  tag    = "gpu"
  sudo   = true
}

step "wait_leader" {
  script = "wait.sh"
  tag    = "leader"
  args = [
    local.key,
    expand("$(<hostlists/tags/head):${secret("hpckv", "db")}"),
    sas_url("hpcstore", "data/app/v1.2.tgz", "rl", "7d"),
    sas_token("hpcstore", "data"),
    workspace_id("logs-rg", "logs"),
    workspace_key("logs-rg", "logs"),
    registry_key("hpcacr"),
    image_id("images", "gpu"),
    vm.head.private_ip,
    fqdn("other"),
    var.db_password,
  ]
}

cyclecloud_project "hpc:default:1.0.0" {
  step "wait" {
    script     = "wait.sh"
    args       = [expand("$HOME")]
    background = true
  }
}

cyclecloud_cluster "slurm" {
  template   = "slurm_template.txt"
  parameters = { Nodes = 4, Key = local.key, Server = vm.head.private_ip }
}
