apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: openshiftec2nodeclasses.karpenter.hypershift.openshift.io
spec:
  group: karpenter.hypershift.openshift.io
  scope: Cluster
  names:
    kind: OpenshiftEC2NodeClass
    listKind: OpenshiftEC2NodeClassList
    plural: openshiftec2nodeclasses
    singular: openshiftec2nodeclass
    shortNames: [oec2nc, oec2ncs, openshiftnodeclasses]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: >-
            How OpenShift nodes are launched on EC2. The cluster supplies the image, the user data and
            the instance profile. NodePools refer to the EC2NodeClass of the same name that is made from it.
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              minProperties: 1
              properties:
                subnetSelectorTerms:
                  type: array
                  description: The subnets to launch into, by any of the terms. Unset, those of the class `default`.
                  minItems: 1
                  maxItems: 30
                  items:
                    type: object
                    x-kubernetes-validations:
                      - {rule: has(self.id) != has(self.tags), message: a term needs either an id or tags}
                    properties:
                      id: {type: string, maxLength: 256, pattern: '^subnet-[0-9a-z]+$', description: A subnet id.}
                      tags: &selector-tags
                        type: object
                        description: Tags that must all match. The value * matches any.
                        minProperties: 1
                        maxProperties: 20
                        additionalProperties: {type: string, minLength: 1, maxLength: 256}
                        x-kubernetes-validations:
                          - {rule: "!('' in self)", message: a tag key cannot be empty}
                securityGroupSelectorTerms:
                  type: array
                  description: The security groups to attach, by any of the terms. Unset, those of the class `default`.
                  minItems: 1
                  maxItems: 30
                  items:
                    type: object
                    x-kubernetes-validations:
                      - rule: '[has(self.id), has(self.name), has(self.tags)].exists_one(given, given)'
                        message: a term needs exactly one of id, name and tags
                    properties:
                      id: {type: string, maxLength: 256, pattern: '^sg-[0-9a-z]+$', description: A security group id.}
                      name: {type: string, minLength: 1, maxLength: 256, description: "The group's name, which is not its Name tag."}
                      tags: *selector-tags
                capacityReservationSelectorTerms:
                  type: array
                  description: Capacity reservations and blocks to use before Spot and On-Demand.
                  minItems: 1
                  maxItems: 30
                  items:
                    type: object
                    x-kubernetes-validations:
                      - rule: has(self.id) != (has(self.tags) || has(self.ownerID) || has(self.instanceMatchCriteria))
                        message: a term needs either an id alone, or some of tags, ownerID and instanceMatchCriteria
                    properties:
                      id: {type: string, maxLength: 256, pattern: '^cr-[0-9a-z]+$', description: A reservation id.}
                      ownerID: {type: string, pattern: '^[0-9]{12}$', description: The account that owns the reservation.}
                      instanceMatchCriteria: {type: string, enum: [Open, Targeted], description: Only reservations of this kind.}
                      tags: *selector-tags
                ipAddressAssociation:
                  type: string
                  description: Public gives each instance a public address, and SubnetDefault none. Only leaving this unset defers to the subnet.
                  enum: [Public, SubnetDefault]
                tags:
                  type: object
                  description: Added to the cluster's own tags, which win unless their overridePolicy is Allow.
                  minProperties: 1
                  additionalProperties: {type: string, maxLength: 256}
                  x-kubernetes-validations:
                    - {rule: "!('' in self)", message: a tag key cannot be empty}
                    - rule: >-
                        ['eks:eks-cluster-name', 'karpenter.sh/nodepool', 'karpenter.sh/nodeclaim',
                        'karpenter.k8s.aws/ec2nodeclass'].all(key, !(key in self))
                      message: eks:eks-cluster-name, karpenter.sh/nodepool, karpenter.sh/nodeclaim and karpenter.k8s.aws/ec2nodeclass are reserved tags
                    - rule: self.all(key, !key.startsWith('kubernetes.io/cluster'))
                      message: tags that start with kubernetes.io/cluster are reserved
                blockDeviceMappings:
                  type: array
                  description: The instance's disks. A list inherits nothing of the default, an encrypted gp3 disk of 120 GiB at /dev/xvda.
                  minItems: 1
                  maxItems: 50
                  x-kubernetes-validations:
                    - rule: size(self.filter(m, has(m.rootVolume) && m.rootVolume == 'RootVolume')) <= 1
                      message: only one mapping can be the RootVolume
                  items:
                    type: object
                    minProperties: 1
                    properties:
                      deviceName: {type: string, minLength: 1, maxLength: 256, description: Such as /dev/xvda.}
                      rootVolume: {type: string, enum: [RootVolume, NotRootVolume], maxLength: 13, description: Marks the disk that holds the ephemeral storage.}
                      ebs:
                        type: object
                        x-kubernetes-validations:
                          - rule: has(self.volumeSizeGiB) || has(self.snapshotID)
                            message: set volumeSizeGiB or snapshotID
                        properties:
                          deleteOnTermination: {type: string, enum: [Delete, Retain]}
                          encrypted: {type: string, enum: [Encrypted, Unencrypted]}
                          iops: {type: integer, format: int64}
                          kmsKeyID: {type: string, minLength: 1, maxLength: 2048, description: "A KMS key's id, alias or ARN. On ROSA the key needs the tag red-hat=true."}
                          snapshotID: {type: string, minLength: 1, maxLength: 256}
                          throughput: {type: integer, format: int64, description: "MiB a second, for GP3."}
                          volumeSizeGiB: {type: integer, format: int64, minimum: 1, maximum: 65536}
                          volumeType: {type: string, enum: [Standard, IO1, IO2, GP2, GP3, SC1, ST1]}
                instanceStorePolicy:
                  type: string
                  description: RAID0 counts the local disks as ephemeral storage. The boot data must build the array.
                  enum: [RAID0]
                monitoring:
                  type: string
                  description: Detailed gives CloudWatch metrics every minute, which AWS charges for.
                  enum: [Detailed, Basic]
                metadataOptions:
                  type: object
                  description: Access to the instance metadata service. Unset fields are HTTPEndpoint, IPv4, 1 and Required.
                  minProperties: 1
                  properties:
                    access: {type: string, enum: [HTTPEndpoint, None]}
                    httpIPProtocol: {type: string, enum: [IPv4, IPv6]}
                    httpPutResponseHopLimit: {type: integer, format: int64, minimum: 1, maximum: 64}
                    httpTokens: {type: string, enum: [Required, Optional]}
                version:
                  type: string
                  description: Pins a hosted cluster's nodes to an OpenShift version, such as 4.20.1. Unset, they follow the control plane.
                  minLength: 5
                  maxLength: 64
                  x-kubernetes-validations:
                    - rule: self.matches('^(0|[1-9][0-9]*)([.](0|[1-9][0-9]*)){2}(-[0-9A-Za-z.-]+)?([+][0-9A-Za-z.-]+)?$')
                      message: write all three numbers and no v, as in 4.20.1
                kubelet:
                  type: object
                  description: Kubelet settings for a hosted cluster's nodes. Other keys than these are passed on unchecked.
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: '!has(self.maxPods) || !has(self.podsPerCore) || self.podsPerCore <= self.maxPods'
                      message: podsPerCore cannot be above maxPods
                    - rule: >-
                        !has(self.imageGCHighThresholdPercent) || !has(self.imageGCLowThresholdPercent) ||
                        self.imageGCHighThresholdPercent > self.imageGCLowThresholdPercent
                      message: imageGCHighThresholdPercent must be above imageGCLowThresholdPercent
                    - rule: >-
                        !has(self.evictionSoft) ||
                        self.evictionSoft.all(key, has(self.evictionSoftGracePeriod) && key in self.evictionSoftGracePeriod)
                      message: each signal in evictionSoft needs an evictionSoftGracePeriod
                    - rule: >-
                        !has(self.evictionSoftGracePeriod) ||
                        self.evictionSoftGracePeriod.all(key, has(self.evictionSoft) && key in self.evictionSoft)
                      message: each signal in evictionSoftGracePeriod needs a threshold in evictionSoft
                    - rule: >-
                        !has(self.evictionSoft) || !has(self.evictionHard) || self.evictionSoft.all(key,
                        !(key in self.evictionHard) ||
                        self.evictionSoft[key].endsWith('%') != self.evictionHard[key].endsWith('%') ||
                        !quantity(self.evictionSoft[key].replace('%', '')).isLessThan(
                        quantity(self.evictionHard[key].replace('%', ''))))
                      message: a threshold in evictionSoft cannot be below the one in evictionHard
                  properties:
                    maxPods: {type: integer, format: int32, minimum: 1, maximum: 2500, description: The default is 250.}
                    podsPerCore: {type: integer, format: int32, minimum: 1, maximum: 2500, description: A further limit on pods.}
                    systemReserved: &reserved
                      type: object
                      description: Amounts of cpu, memory, ephemeral-storage and pid that pods cannot have.
                      minProperties: 1
                      maxProperties: 4
                      additionalProperties:
                        type: string
                        maxLength: 64
                        pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$'
                      x-kubernetes-validations:
                        - rule: self.all(key, key in ['cpu', 'memory', 'ephemeral-storage', 'pid'])
                          message: only cpu, memory, ephemeral-storage and pid can be reserved
                    kubeReserved: *reserved
                    evictionHard: &thresholds
                      type: object
                      description: Eviction thresholds by signal, as quantities or percentages.
                      minProperties: 1
                      maxProperties: 6
                      additionalProperties:
                        type: string
                        maxLength: 64
                        pattern: '^(([0-9]{1,2}(\.[0-9]{1,2})?|100(\.0{1,2})?)%|\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?)$'
                      x-kubernetes-validations: &signals
                        - rule: >-
                            self.all(key, key in ['memory.available', 'nodefs.available', 'nodefs.inodesFree',
                            'imagefs.available', 'imagefs.inodesFree', 'pid.available'])
                          message: the signals are memory.available, nodefs.available, nodefs.inodesFree, imagefs.available, imagefs.inodesFree and pid.available
                    evictionSoft: *thresholds
                    evictionSoftGracePeriod:
                      type: object
                      description: How long each soft threshold may be crossed, such as 1m30s.
                      minProperties: 1
                      maxProperties: 6
                      additionalProperties: {type: string, maxLength: 64}
                      x-kubernetes-validations: *signals
                    evictionMaxPodGracePeriod: {type: integer, format: int32, description: The most seconds that a pod gets to stop after a soft eviction.}
                    imageGCHighThresholdPercent: {type: integer, format: int32, minimum: 0, maximum: 100, description: The disk usage at which images are removed.}
                    imageGCLowThresholdPercent: {type: integer, format: int32, minimum: 0, maximum: 100, description: The disk usage at which that stops.}
                    cpuCFSQuota: {type: boolean, description: Whether CPU limits are enforced.}
            status:
              type: object
              description: What the EC2NodeClass has found, and the version that new nodes get.
              properties:
                subnets:
                  type: array
                  minItems: 1
                  maxItems: 100
                  items:
                    type: object
                    required: [id, zone]
                    properties:
                      id: {type: string}
                      zone: {type: string}
                      zoneID: {type: string}
                securityGroups:
                  type: array
                  minItems: 1
                  maxItems: 100
                  items:
                    type: object
                    required: [id]
                    properties:
                      id: {type: string}
                      name: {type: string}
                capacityReservations:
                  type: array
                  minItems: 1
                  maxItems: 100
                  items:
                    type: object
                    required: [id, availabilityZone, instanceType]
                    properties:
                      id: {type: string}
                      availabilityZone: {type: string}
                      instanceType: {type: string}
                      ownerID: {type: string}
                      instanceMatchCriteria: {type: string, enum: [Open, Targeted]}
                      endTime: {type: string, format: date-time}
                      reservationType: {type: string, enum: [Default, CapacityBlock]}
                      state: {type: string, enum: [Active, Expiring]}
                releaseImage: {type: string}
                version: {type: string, description: The last version that was resolved.}
                conditions:
                  type: array
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64}
