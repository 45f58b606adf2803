# All that the controller may do. The chart renames each role for its release, takes those with
# `openshift` in their name only there, and keeps only the reading verbs for a dry run. The sandbox
# applies this file as it is.
apiVersion: v1
kind: ServiceAccount
metadata: {name: tenon, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tenon-core}
rules:
  # What decisions depend on.
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, volumeattachments]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs]
    resourceNames: [kubernetes]
    verbs: [get]
  # The constraints of SCHEDULER_CONFIG count the pods that these select, and capacity buffers take
  # their shape and size from them.
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [podtemplates, replicationcontrollers]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get, list, watch]

  # Tenon's own kinds.
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [get, list, watch, patch]
  - apiGroups: [karpenter.sh]
    resources: [nodeoverlays]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims/status, nodepools/status, nodeoverlays/status]
    verbs: [patch]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [capacitybuffers]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [capacitybuffers/status]
    verbs: [patch]
  # OpenShift asks for this before it lets an owner reference block a deletion.
  - apiGroups: [karpenter.sh]
    resources: [nodeclaims/finalizers, nodepools/finalizers]
    verbs: [update]

  # Registering, draining and removing nodes. Pods are deleted only at a drain's deadline.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]

  # Steering pods to the nodes that were bought for them. Optional.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tenon-core}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon-core}
subjects: [{kind: ServiceAccount, name: tenon, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tenon}
rules:
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [get, list, watch, patch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses/status]
    verbs: [patch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses/finalizers]
    verbs: [update]

  # Each v1alpha5 Provisioner gets a NodePool and an EC2NodeClass, which go when it does.
  - apiGroups: [karpenter.sh]
    resources: [provisioners]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [awsnodetemplates]
    verbs: [get, list, watch]
  - apiGroups: [karpenter.sh]
    resources: [provisioners/status]
    verbs: [patch]
  - apiGroups: [karpenter.k8s.aws]
    resources: [awsnodetemplates/status]
    verbs: [patch]
  - apiGroups: [karpenter.sh]
    resources: [provisioners/finalizers]
    verbs: [update]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [create]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tenon}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon}
subjects: [{kind: ServiceAccount, name: tenon, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tenon-openshift}
rules:
  # The cluster's name, region and tags, and how its workers are launched.
  - apiGroups: [config.openshift.io]
    resources: [infrastructures]
    resourceNames: [cluster]
    verbs: [get]
  - apiGroups: [machine.openshift.io]
    resources: [machinesets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [worker-user-data, worker-user-data-managed]
    verbs: [get]

  # Each OpenshiftEC2NodeClass gets an EC2NodeClass, which an admission policy protects.
  - apiGroups: [karpenter.hypershift.openshift.io]
    resources: [openshiftec2nodeclasses]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [karpenter.hypershift.openshift.io]
    resources: [openshiftec2nodeclasses/status]
    verbs: [patch]
  - apiGroups: [karpenter.hypershift.openshift.io]
    resources: [openshiftec2nodeclasses/finalizers]
    verbs: [update]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [create, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [karpenter.ec2nodeclass.hypershift.io, karpenter-binding.ec2nodeclass.hypershift.io]
    verbs: [list, watch, create, patch]

  # Approving the certificates of the nodes that Tenon launched.
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [get, list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests/approval]
    verbs: [patch]
  - apiGroups: [certificates.k8s.io]
    resources: [signers]
    resourceNames: [kubernetes.io/kube-apiserver-client-kubelet, kubernetes.io/kubelet-serving]
    verbs: [approve]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tenon-openshift}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon-openshift}
subjects: [{kind: ServiceAccount, name: tenon, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: tenon, namespace: kube-system}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [karpenter-leader-election]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tenon, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenon}
subjects: [{kind: ServiceAccount, name: tenon, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: tenon-dns, namespace: kube-system}
rules:
  # The cluster's DNS address goes into each node's user data.
  - apiGroups: [""]
    resources: [services]
    resourceNames: [kube-dns]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tenon-dns, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenon-dns}
subjects: [{kind: ServiceAccount, name: tenon, namespace: kube-system}]
