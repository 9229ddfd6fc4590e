//go:build linux

package node

import (
	"testing"

	"azrig/resources/rehearsal/internal/node/spec"
)

func someDisks() []spec.Disk {
	return []spec.Disk{
		{Name: "sda", Use: spec.SystemDisk, GB: 30},
		{Name: "sdb", Use: spec.TemporaryDisk, GB: 50},
		{Name: "sdc", Use: spec.DataDisk, GB: 100, Model: "Virtual Disk", Links: []string{"disk/azure/scsi1/lun0"}},
		{Name: "sdd", Use: spec.DataDisk, GB: 100},
		{Name: "nvme0n1", Use: spec.LocalDisk, GB: 900},
	}
}

func TestDiskStandIns(t *testing.T) {
	newRig(t).check(Command{Root: true, Hardware: spec.Hardware{Disks: someDisks()}}, []transcript{
		{"listing", "lsblk -nro NAME,TYPE,MOUNTPOINT /dev/sda /dev/sdb | xargs; lsblk -dnrpo NAME,SIZE,MODEL /dev/disk/azure/scsi1/lun0",
			"sda disk sda1 part / sdb disk sdb1 part /mnt\n/dev/sdc 100G Virtual\\x20Disk"},
		{"disks in use", "mkfs.ext4 /dev/sda; mkfs.ext4 /dev/sdb1; mdadm -C /dev/md0 -l0 -n2 /dev/sda /dev/sdc",
			"mkfs.ext4: /dev/sda is in use\nmkfs.ext4: /dev/sdb1 is in use\nmdadm: /dev/sda is in use"},
		{"mistakes", "mkfs.xfs /dev/sde; mount /dev/sdc /opt; mdadm --create /dev/md0 --level 0 --raid-devices 3 /dev/sd[cd]",
			"mkfs.xfs: cannot open /dev/sde: No such file or directory\nmount: /opt: wrong fs type, or bad superblock on /dev/sdc.\n" +
				"mdadm: 2 devices were given, and --raid-devices asks for 3"},
		{"an array of partitions", `parted -s /dev/sdc mklabel gpt mkpart primary 0% 100%; printf 'n\np\n1\n\n\nw\n' | fdisk /dev/sdd
			mdadm --create /dev/md10 --level 0 --raid-devices 2 /dev/sd[cd]1; mkfs -t xfs -L big /dev/md10; mount LABEL=big /opt
			lsblk -dnro TYPE,SIZE,FSTYPE,MOUNTPOINT /dev/md10; findmnt -nro SOURCE,FSTYPE /opt; umount /dev/md10; mountpoint /opt
			wipefs -a /dev/sdc1; ls /dev/md10`,
			"raid0 200G xfs /opt\n/dev/md10 xfs\n/opt is not a mountpoint\nls: cannot access '/dev/md10': No such file or directory"},
		{"other mounts", "mount -t tmpfs other /opt; findmnt -nro SOURCE /opt; umount /opt; mountpoint /opt", "other\n/opt is not a mountpoint"},
	})
}

func TestDataDisksLastAndLocalOnesDoNot(t *testing.T) {
	r := newRig(t)
	s := r.spec("vm", 1)
	s.Hardware.Disks = someDisks()
	r.boot(s).run(`for disk in sdc nvme0n1; do
		sudo mkfs.ext4 /dev/$disk; sudo mkdir /$disk
		echo "UUID=$(sudo blkid -o value -s UUID /dev/$disk) /$disk ext4 nofail 0 0" | sudo tee -a /etc/fstab
	done; sudo mount -a; sudo touch /sdc/file /nvme0n1/file`)
	const look = "find /nvme0n1 /sdc -type f | xargs"
	must(t, r.Stop(t.Context(), "vm"))
	equal(t, r.boot(s).run(look), "/nvme0n1/file /sdc/file")
	must(t, r.Stop(t.Context(), "vm"))
	s.Deallocations++
	equal(t, r.boot(s).run(look), "/sdc/file")
}
