variables:
  space: &space internal
machines:
  0: {constraints: cores=8 mem=32G}
  "1":
    constraints: tags=storage
  2:
applications:
  ceph:
    charm: ceph-osd
    num_units: 4
    to: [0, "1", 2]
    constraints: mem=16G
    options: {password: hunter2}
  api:
    charm: nova-cloud-controller
    num_units: 2
    to: [lxd:0, "lxd:ceph/3"]
    bindings: {"": *space, public: alpha}
  ntp:
    charm: ntp
relations:
  - [ntp, ceph]
