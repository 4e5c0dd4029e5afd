# create.json is the first plan of this configuration. change.json is the plan for `-var generation=2` after that apply.
terraform {
  required_providers {
    openstack = { source = "hashicorp/openstack" }
  }
}

variable "generation" { default = 1 }
variable "project" { default = "web" }
variable "password" {
  default   = "hunter2-password"
  sensitive = true
}

provider "openstack" {
  cloud       = "lab-member"
  tenant_name = var.project
}

resource "openstack_compute_servergroup_v2" "tier" {
  for_each = { front = "anti-affinity", back = "affinity" }
  name     = each.key
  policies = [each.value]
}

module "tier" {
  source   = "./modules/tier"
  for_each = toset(["front", "back"])
  name     = each.key
  group    = openstack_compute_servergroup_v2.tier[each.key].id
}

resource "openstack_compute_instance_v2" "db" {
  count             = var.generation == 1 ? 2 : 1
  name              = "db-${count.index}"
  flavor_name       = "m1.tiny"
  image_name        = "blank"
  availability_zone = "rack-a"
  user_data         = "generation ${var.generation}"
  admin_pass        = var.password
}

resource "openstack_compute_instance_v2" "app" {
  name        = "app"
  flavor_name = "m1.tiny"
  image_name  = "blank"
  user_data   = "generation ${var.generation}"
  depends_on  = [openstack_compute_instance_v2.db]
}

resource "openstack_compute_instance_v2" "proxy" {
  name        = "proxy"
  flavor_name = "m1.tiny"
  image_name  = "blank"
  user_data   = "generation ${var.generation}"
  metadata    = { front = module.tier["front"].first }
  lifecycle { create_before_destroy = true }
}

resource "openstack_compute_instance_v2" "cache" {
  name        = "cache"
  flavor_name = var.generation == 1 ? "m1.tiny" : "m1.small"
  image_name  = "blank"
}

resource "terraform_data" "zone" { input = "rack-b" }

resource "openstack_compute_instance_v2" "late" {
  name              = "late"
  flavor_name       = "m1.tiny"
  image_name        = "blank"
  availability_zone = terraform_data.zone.output
}
