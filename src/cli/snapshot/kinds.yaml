# The kinds in a snapshot, and the only fields of theirs that it keeps. A mask is a map of the keys
# to keep, and applies to each item of a list. It ends in one of:
#   all    the whole value
#   known  the annotations that have a bearing on scheduling
#   ours   the managedFields entries that Tenon wrote
# An `optional` kind is left out if the cluster does not serve it, or the user may not list it.
masks:
  metadata: &metadata
    name: all
    namespace: all
    uid: all
    resourceVersion: all
    generation: all
    creationTimestamp: all
    deletionTimestamp: all
    labels: all
    annotations: known
    ownerReferences: {apiVersion: all, kind: all, name: all, uid: all, controller: all}
  container: &container
    name: all
    resources: all
    restartPolicy: all
    ports: {containerPort: all, hostPort: all, hostIP: all, protocol: all}
  claimSpec: &claim-spec {storageClassName: all, volumeName: all, resources: all, selector: all}
  claim: &claim {metadata: *metadata, spec: *claim-spec}
  podSpec: &pod-spec
    nodeName: all
    nodeSelector: all
    affinity: all
    tolerations: {key: all, operator: all, value: all, effect: all}
    topologySpreadConstraints: all
    priority: all
    priorityClassName: all
    schedulerName: all
    schedulingGates: all
    hostNetwork: all
    overhead: all
    resources: all
    resourceClaims: {name: all}
    terminationGracePeriodSeconds: all
    initContainers: *container
    containers: *container
    volumes: {name: all, persistentVolumeClaim: {claimName: all}, ephemeral: {volumeClaimTemplate: *claim}}
  template: &template {metadata: *metadata, spec: *pod-spec}
  sizes: &sizes {name: all, resources: {requests: all}, allocatedResources: all}
  whole: &whole {metadata: *metadata, spec: all, status: all}
  workload: &workload
    metadata: *metadata
    spec: {replicas: all, selector: all, template: *template, ordinals: all, volumeClaimTemplates: *claim}
  selecting: &selecting {metadata: *metadata, spec: {selector: all}}

kinds:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, plural: nodepools, keep: *whole}
  - {apiVersion: karpenter.sh/v1, kind: NodeClaim, plural: nodeclaims, keep: *whole}
  # Its userData has been taken out by then.
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, plural: ec2nodeclasses, keep: *whole}
  - {apiVersion: karpenter.sh/v1alpha1, kind: NodeOverlay, plural: nodeoverlays, optional: true, keep: *whole}
  - {apiVersion: autoscaling.x-k8s.io/v1beta1, kind: CapacityBuffer, plural: capacitybuffers, namespaced: true, optional: true, keep: *whole}
  - apiVersion: v1
    kind: Node
    plural: nodes
    keep:
      metadata: *metadata
      spec: {providerID: all, taints: all, unschedulable: all}
      status:
        capacity: all
        allocatable: all
        conditions: {type: all, status: all, reason: all, lastTransitionTime: all}
  - apiVersion: v1
    kind: Pod
    plural: pods
    namespaced: true
    keep:
      metadata: {<<: *metadata, managedFields: ours}
      spec: *pod-spec
      status:
        phase: all
        startTime: all
        nominatedNodeName: all
        conditions: {type: all, status: all, reason: all, message: all}
        initContainerStatuses: *sizes
        containerStatuses: *sizes
  - {apiVersion: apps/v1, kind: DaemonSet, plural: daemonsets, namespaced: true, keep: *workload}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    plural: poddisruptionbudgets
    namespaced: true
    keep: {metadata: *metadata, spec: all, status: {disruptionsAllowed: all}}
  - {apiVersion: v1, kind: Namespace, plural: namespaces, keep: {metadata: *metadata}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    plural: persistentvolumeclaims
    namespaced: true
    keep: {<<: *claim, status: {phase: all}}
  - apiVersion: v1
    kind: PersistentVolume
    plural: persistentvolumes
    keep:
      metadata: *metadata
      spec:
        capacity: all
        storageClassName: all
        claimRef: {namespace: all, name: all}
        nodeAffinity: all
        csi: {driver: all}
        awsElasticBlockStore: {}
        local: {}
        hostPath: {}
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    plural: storageclasses
    keep: {metadata: *metadata, provisioner: all, volumeBindingMode: all, allowedTopologies: all}
  - apiVersion: storage.k8s.io/v1
    kind: CSINode
    plural: csinodes
    keep: {metadata: *metadata, spec: {drivers: {name: all, allocatable: all}}}
  - {apiVersion: apps/v1, kind: Deployment, plural: deployments, namespaced: true, optional: true, keep: *workload}
  - {apiVersion: apps/v1, kind: ReplicaSet, plural: replicasets, namespaced: true, optional: true, keep: *workload}
  - {apiVersion: apps/v1, kind: StatefulSet, plural: statefulsets, namespaced: true, optional: true, keep: *workload}
  - apiVersion: batch/v1
    kind: Job
    plural: jobs
    namespaced: true
    optional: true
    keep:
      metadata: *metadata
      spec: {parallelism: all, completions: all, suspend: all, manualSelector: all, template: *template}
      status: {active: all, succeeded: all, conditions: {type: all, status: all}}
  - {apiVersion: v1, kind: PodTemplate, plural: podtemplates, namespaced: true, optional: true, keep: {metadata: *metadata, template: *template}}
  - {apiVersion: v1, kind: ReplicationController, plural: replicationcontrollers, namespaced: true, optional: true, keep: *selecting}
  - {apiVersion: v1, kind: Service, plural: services, namespaced: true, optional: true, keep: *selecting}
  - {apiVersion: v1, kind: LimitRange, plural: limitranges, namespaced: true, optional: true, keep: *whole}
  - apiVersion: scheduling.k8s.io/v1
    kind: PriorityClass
    plural: priorityclasses
    optional: true
    keep: {metadata: *metadata, value: all, globalDefault: all}
  # Only the controller knows what EC2 has sold out of.
  - apiVersion: v1
    kind: Event
    plural: events
    namespaced: true
    optional: true
    fieldSelector: source=karpenter,reason=FailedScheduling
    keep: {metadata: *metadata, involvedObject: {uid: all}, message: all, lastTimestamp: all}
