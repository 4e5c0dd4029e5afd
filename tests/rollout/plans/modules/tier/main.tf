terraform {
  required_providers {
    openstack = { source = "hashicorp/openstack" }
  }
}

variable "name" {}
variable "group" {}
variable "zone" { default = null }

resource "openstack_compute_instance_v2" "node" {
  count             = 2
  name              = "${var.name}-${count.index}"
  flavor_name       = "m1.tiny"
  image_name        = "blank"
  availability_zone = var.zone
  scheduler_hints { group = var.group }
}

output "first" { value = openstack_compute_instance_v2.node[0].id }
