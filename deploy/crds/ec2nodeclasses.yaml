apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ec2nodeclasses.karpenter.k8s.aws
spec:
  group: karpenter.k8s.aws
  scope: Cluster
  names:
    kind: EC2NodeClass
    listKind: EC2NodeClassList
    plural: ec2nodeclasses
    singular: ec2nodeclass
    shortNames: [ec2nc, ec2ncs]
    categories: [karpenter]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Role, type: string, jsonPath: .spec.role, priority: 1}
      schema:
        openAPIV3Schema:
          type: object
          description: How a pool's nodes are launched on EC2, from network and image to disks and kubelet.
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [amiSelectorTerms, securityGroupSelectorTerms, subnetSelectorTerms]
              x-kubernetes-validations:
                - rule: >-
                    has(self.role) ? !has(self.instanceProfile) :
                    has(self.instanceProfile) || (has(self.amiFamily) && self.amiFamily == 'Custom')
                  message: set exactly one of role and instanceProfile; only the Custom family can do without
                - rule: has(self.amiFamily) || self.amiSelectorTerms.exists(t, has(t.alias))
                  message: set amiFamily, or select images by an alias such as al2023@latest
                - rule: >-
                    !has(self.amiFamily) || self.amiFamily == 'Custom' ||
                    self.amiSelectorTerms.all(t, !has(t.alias) || t.alias.startsWith(self.amiFamily.lowerAscii() + '@'))
                  message: with an alias, amiFamily must be the alias's family or Custom
              properties:
                subnetSelectorTerms:
                  type: array
                  description: The subnets to launch into. A subnet is chosen if it matches any term.
                  minItems: 1
                  maxItems: 30
                  x-kubernetes-validations:
                    - rule: self.all(t, has(t.tags) || has(t.id))
                      message: each term needs tags or an id
                    - rule: self.exists(t, !(has(t.id) && has(t.tags)))
                      message: id cannot be combined with tags; use one term for each
                  items:
                    type: object
                    properties:
                      id: {type: string, pattern: 'subnet-[0-9a-z]+', description: A subnet id.}
                      tags: &selector-tags
                        type: object
                        description: Tags that must all match. Values may use the wildcards * and ?.
                        maxProperties: 20
                        additionalProperties: {type: string, minLength: 1}
                        x-kubernetes-validations:
                          - {rule: "!('' in self)", message: a tag key cannot be empty}
                securityGroupSelectorTerms:
                  type: array
                  description: The security groups to attach. A group is chosen if it matches any term.
                  minItems: 1
                  maxItems: 30
                  x-kubernetes-validations:
                    - rule: self.all(t, has(t.tags) || has(t.id) || has(t.name))
                      message: each term needs tags, an id or a name
                    - rule: self.exists(t, !(has(t.id) && (has(t.tags) || has(t.name))))
                      message: id cannot be combined with tags or name; use one term for each
                    - rule: self.exists(t, !(has(t.name) && (has(t.tags) || has(t.id))))
                      message: name cannot be combined with tags or id; use one term for each
                  items:
                    type: object
                    properties:
                      id: {type: string, pattern: 'sg-[0-9a-z]+', description: A security group id.}
                      name: {type: string, description: "The group's name, which is not its Name tag."}
                      tags: *selector-tags
                amiSelectorTerms:
                  type: array
                  description: The images to boot. Of those that suit an instance type, the newest is used.
                  minItems: 1
                  maxItems: 30
                  x-kubernetes-validations:
                    - rule: self.all(t, has(t.tags) || has(t.id) || has(t.name) || has(t.alias) || has(t.ssmParameter))
                      message: each term needs an alias, an id, a name, tags or an ssmParameter
                    - rule: self.all(t, !has(t.id) || !(has(t.alias) || has(t.tags) || has(t.name) || has(t.owner)))
                      message: id cannot be combined with alias, tags, name or owner
                    - rule: self.all(t, !has(t.alias) || !(has(t.tags) || has(t.name) || has(t.owner)))
                      message: alias cannot be combined with tags, name or owner
                    - rule: size(self) == 1 || self.all(t, !has(t.alias))
                      message: an alias must be the only term
                  items:
                    type: object
                    properties:
                      alias:
                        type: string
                        description: AWS's images for EKS, as family@version. With @latest, each release replaces the nodes.
                        maxLength: 30
                        x-kubernetes-validations:
                          - rule: self.matches('^(al2|al2023|bottlerocket|windows20(19|22|25))@.+$')
                            message: write family@version, where family is al2023, al2, bottlerocket, windows2019, windows2022 or windows2025
                          - rule: "!self.startsWith('windows') || self.contains('@latest')"
                            message: a Windows alias takes only the version latest
                      id: {type: string, pattern: 'ami-[0-9a-z]+', description: An image id.}
                      name: {type: string, description: "The image's name, which may use the wildcards * and ?."}
                      owner: {type: string, description: "An account id, self, amazon or aws-marketplace. With a name, the default is self and amazon."}
                      ssmParameter: {type: string, description: The name or ARN of a parameter that holds an image id.}
                      tags: *selector-tags
                amiFamily:
                  type: string
                  description: Decides the format of the user data and the default disks. An alias implies it.
                  enum: [AL2, AL2023, Bottlerocket, Custom, Windows2019, Windows2022, Windows2025]
                  maxLength: 12
                capacityReservationSelectorTerms:
                  type: array
                  description: Capacity reservations and blocks to use before Spot and On-Demand.
                  minItems: 1
                  maxItems: 30
                  x-kubernetes-validations:
                    - rule: self.all(t, has(t.tags) || has(t.id) || has(t.instanceMatchCriteria))
                      message: each term needs tags, an id or instanceMatchCriteria
                    - rule: self.exists(t, !(has(t.id) && (has(t.tags) || has(t.ownerID) || has(t.instanceMatchCriteria))))
                      message: id cannot be combined with other fields; use one term for each
                  items:
                    type: object
                    properties:
                      id: {type: string, pattern: '^cr-[0-9a-z]+$', description: A reservation id.}
                      ownerID: {type: string, pattern: '^[0-9]{12}$', description: The account that owns the reservation.}
                      instanceMatchCriteria: {type: string, enum: [open, targeted], description: Only reservations of this kind.}
                      tags: *selector-tags
                placementGroupSelector:
                  type: object
                  description: The placement group to launch into.
                  x-kubernetes-validations:
                    - {rule: has(self.name) != has(self.id), message: set exactly one of name and id}
                  properties:
                    id: {type: string, pattern: '^pg-[0-9a-z]+$'}
                    name: {type: string, minLength: 1}
                role:
                  type: string
                  description: The nodes' IAM role. An instance profile is made for it, and removed with the class.
                  minLength: 1
                instanceProfile:
                  type: string
                  description: An instance profile that you manage. It needs no access to the IAM API.
                  minLength: 1
                userData:
                  type: string
                  description: Merged with the generated user data. With the Custom family it is sent unchanged.
                tags:
                  type: object
                  description: Tags for instances, volumes, interfaces, launch templates and instance profiles.
                  additionalProperties: {type: string}
                  x-kubernetes-validations:
                    - {rule: "!('' in self)", message: a tag key cannot be empty}
                    - rule: >-
                        ['eks:eks-cluster-name', 'karpenter.sh/nodepool', 'karpenter.sh/nodeclaim',
                        'karpenter.k8s.aws/ec2nodeclass'].all(key, !(key in self))
                      message: eks:eks-cluster-name, karpenter.sh/nodepool, karpenter.sh/nodeclaim and karpenter.k8s.aws/ec2nodeclass are reserved tags
                    - rule: self.all(key, !key.startsWith('kubernetes.io/cluster'))
                      message: tags that start with kubernetes.io/cluster are reserved
                kubelet:
                  type: object
                  description: Kubelet settings. They go into the user data and into the predicted size of a node.
                  x-kubernetes-validations:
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
                  properties:
                    clusterDNS:
                      type: array
                      description: DNS servers for pods. The default is the address of kube-system/kube-dns.
                      items: {type: string}
                    maxPods: {type: integer, format: int32, minimum: 0, description: The default is as many as the type has addresses for.}
                    podsPerCore: {type: integer, format: int32, minimum: 0, description: A further limit on pods. Bottlerocket ignores it.}
                    systemReserved: &reserved
                      type: object
                      description: Amounts of cpu, memory, ephemeral-storage and pid that pods cannot have.
                      maxProperties: 4
                      additionalProperties:
                        type: string
                        pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9.]+)?$'
                      x-kubernetes-validations:
                        - rule: self.all(key, key in ['cpu', 'memory', 'ephemeral-storage', 'pid'])
                          message: only cpu, memory, ephemeral-storage and pid can be reserved
                    kubeReserved: *reserved
                    evictionHard: &thresholds
                      type: object
                      description: Eviction thresholds by signal, as quantities or percentages.
                      maxProperties: 6
                      additionalProperties:
                        type: string
                        pattern: '^(([0-9]{1,2}(\.[0-9]{1,2})?|100(\.0{1,2})?)%|[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9.]+)?)?$'
                      x-kubernetes-validations: &signals
                        - rule: >-
                            self.all(key, key in ['memory.available', 'nodefs.available', 'nodefs.inodesFree',
                            'imagefs.available', 'imagefs.inodesFree', 'pid.available'])
                          message: the signals are memory.available, nodefs.available, nodefs.inodesFree, imagefs.available, imagefs.inodesFree and pid.available
                    evictionSoft: *thresholds
                    evictionSoftGracePeriod:
                      type: object
                      description: How long each soft threshold may be crossed, such as 1m30s.
                      maxProperties: 6
                      additionalProperties: {type: string}
                      x-kubernetes-validations: *signals
                    evictionMaxPodGracePeriod: {type: integer, format: int32, description: The most seconds that a pod gets to stop after a soft eviction.}
                    imageGCHighThresholdPercent: {type: integer, format: int32, minimum: 0, maximum: 100, description: The disk usage at which images are removed.}
                    imageGCLowThresholdPercent: {type: integer, format: int32, minimum: 0, maximum: 100, description: The disk usage at which that stops.}
                    cpuCFSQuota: {type: boolean, description: Whether CPU limits are enforced.}
                blockDeviceMappings:
                  type: array
                  description: The instance's disks. A list replaces all of the family's default disks.
                  maxItems: 50
                  x-kubernetes-validations:
                    - rule: size(self.filter(m, has(m.rootVolume) && m.rootVolume)) <= 1
                      message: only one mapping can be the rootVolume
                  items:
                    type: object
                    properties:
                      deviceName: {type: string, description: Such as /dev/xvda.}
                      rootVolume: {type: boolean, description: Marks the disk that holds the kubelet's directory and so the ephemeral storage.}
                      ebs:
                        type: object
                        x-kubernetes-validations:
                          - rule: has(self.volumeSize) || has(self.snapshotID)
                            message: set volumeSize or snapshotID
                          - rule: "!has(self.volumeInitializationRate) || (has(self.snapshotID) && self.snapshotID != '')"
                            message: volumeInitializationRate needs a snapshotID
                        properties:
                          deleteOnTermination: {type: boolean}
                          encrypted: {type: boolean}
                          iops: {type: integer, format: int64}
                          kmsKeyID: {type: string, description: "A KMS key's id, alias or ARN."}
                          snapshotID: {type: string}
                          throughput: {type: integer, format: int64, description: "MiB a second, for gp3."}
                          volumeInitializationRate: {type: integer, format: int32, minimum: 100, maximum: 300, description: MiB a second at which the snapshot is read.}
                          volumeSize:
                            type: string
                            description: A whole number of Gi (to 59000), G (to 64000), Ti (to 58) or T (to 64).
                            pattern: '^(([1-9][0-9]{0,3}|[1-4][0-9]{4}|5[0-8][0-9]{3}|59000)Gi|([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-3][0-9]{3}|64000)G|([1-9]|[1-4][0-9]|5[0-8])Ti|([1-9]|[1-5][0-9]|6[0-4])T)$'
                          volumeType: {type: string, enum: [standard, io1, io2, gp2, gp3, sc1, st1]}
                instanceStorePolicy:
                  type: string
                  description: RAID0 joins the local disks and keeps ephemeral storage on them.
                  enum: [RAID0]
                networkInterfaces:
                  type: array
                  description: The interfaces to launch with. The default is one, or one EFA per card if pods ask for EFA.
                  maxItems: 150
                  x-kubernetes-validations:
                    - rule: size(self) == 0 || self.exists(i, i.networkCardIndex == 0 && i.deviceIndex == 0 && i.interfaceType == 'interface')
                      message: card 0, device 0 must be listed with the type interface
                    - rule: self.all(a, self.exists_one(b, a.networkCardIndex == b.networkCardIndex && a.deviceIndex == b.deviceIndex))
                      message: each pair of card and device can be listed only once
                    - rule: self.all(a, a.interfaceType != 'efa-only' || self.exists_one(b, b.interfaceType == 'efa-only' && a.networkCardIndex == b.networkCardIndex))
                      message: a card can have only one efa-only interface
                  items:
                    type: object
                    required: [networkCardIndex, deviceIndex, interfaceType]
                    properties:
                      networkCardIndex: {type: integer, format: int32, minimum: 0}
                      deviceIndex: {type: integer, format: int32, minimum: 0}
                      interfaceType: {type: string, enum: [interface, efa-only], maxLength: 9}
                associatePublicIPAddress:
                  type: boolean
                  description: Whether instances get a public address. Unset leaves it to the subnet.
                ipPrefixCount:
                  type: integer
                  format: int32
                  minimum: 0
                  description: Address prefixes for each interface at launch, in the cluster's IP family.
                detailedMonitoring:
                  type: boolean
                  description: CloudWatch metrics every minute, which AWS charges for.
                metadataOptions:
                  type: object
                  description: Access to the instance metadata service. The defaults keep it from pods that are not on the host's network.
                  default: {httpEndpoint: enabled, httpProtocolIPv6: disabled, httpPutResponseHopLimit: 1, httpTokens: required}
                  properties:
                    httpEndpoint: {type: string, enum: [enabled, disabled], default: enabled}
                    httpProtocolIPv6: {type: string, enum: [enabled, disabled], default: disabled}
                    httpPutResponseHopLimit: {type: integer, format: int64, minimum: 1, maximum: 64, default: 1}
                    httpTokens: {type: string, enum: [required, optional], default: required}
                connectionTracking:
                  type: object
                  description: Seconds for which security groups remember an idle connection. Only Nitro types support it.
                  minProperties: 1
                  properties:
                    tcpEstablishedTimeout: {type: integer, format: int32, minimum: 60, maximum: 432000}
                    udpStreamTimeout: {type: integer, format: int32, minimum: 60, maximum: 180}
                    udpTimeout: {type: integer, format: int32, minimum: 30, maximum: 60}
                context:
                  type: string
                  description: Passed to CreateFleet as its Context.
                cpuOptions:
                  type: object
                  properties:
                    nestedVirtualization: {type: string, enum: [enabled, disabled], description: Enabling it leaves only the types that support it.}
            status:
              type: object
              description: What the selectors matched when they were last looked up.
              properties:
                subnets:
                  type: array
                  description: Those with the most free addresses come first.
                  items:
                    type: object
                    required: [id, zone]
                    properties:
                      id: {type: string}
                      zone: {type: string}
                      zoneID: {type: string}
                securityGroups:
                  type: array
                  items:
                    type: object
                    required: [id]
                    properties:
                      id: {type: string}
                      name: {type: string}
                amis:
                  type: array
                  description: An instance type boots the first image whose requirements it meets.
                  items:
                    type: object
                    required: [id, requirements]
                    properties:
                      id: {type: string}
                      name: {type: string}
                      deprecated: {type: boolean}
                      requirements:
                        type: array
                        items:
                          type: object
                          required: [key, operator]
                          properties:
                            key: {type: string}
                            operator: {type: string}
                            values: {type: array, items: {type: string}, x-kubernetes-list-type: atomic}
                capacityReservations:
                  type: array
                  items:
                    type: object
                    required: [id, availabilityZone, instanceType, ownerID, instanceMatchCriteria]
                    properties:
                      id: {type: string}
                      availabilityZone: {type: string}
                      instanceType: {type: string}
                      ownerID: {type: string}
                      instanceMatchCriteria: {type: string, enum: [open, targeted]}
                      endTime: {type: string, format: date-time}
                      interruptible: {type: boolean}
                      reservationType: {type: string, enum: [default, capacity-block], default: default}
                      state: {type: string, enum: [active, expiring], default: active}
                instanceProfile:
                  type: string
                  description: The profile that new instances get.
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
