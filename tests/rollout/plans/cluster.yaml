apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: shop}
spec:
  controlPlaneRef: {kind: KubeadmControlPlane, name: plane}
  infrastructureRef: {kind: OpenStackCluster, name: shop-cloud}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackCluster
metadata: {name: shop-cloud}
spec:
  controlPlaneAvailabilityZones: [a, b, c]
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: plane}
spec:
  replicas: 3
  version: v1.33.1
  machineTemplate:
    spec:
      infrastructureRef: {kind: OpenStackMachineTemplate, name: large}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: workers}
spec:
  clusterName: shop
  replicas: 2
  template:
    spec:
      version: v1.33.1
      failureDomain: a
      infrastructureRef: {kind: OpenStackMachineTemplate, name: small}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackMachineTemplate
metadata: {name: large}
spec:
  template:
    spec: {flavor: m1.large, image: {filter: {name: ubuntu}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackMachineTemplate
metadata: {name: small}
spec:
  template:
    spec: {flavor: m1.small, image: {filter: {name: ubuntu}}}
