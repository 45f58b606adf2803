apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepools.karpenter.sh
spec:
  group: karpenter.sh
  scope: Cluster
  names:
    kind: NodePool
    listKind: NodePoolList
    plural: nodepools
    singular: nodepool
    categories: [karpenter]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.nodes}
      additionalPrinterColumns:
        - {name: NodeClass, type: string, jsonPath: '.spec.template.spec.nodeClassRef.name'}
        - {name: Nodes, type: string, jsonPath: '.status.nodes'}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
        - {name: Weight, type: integer, priority: 1, jsonPath: '.spec.weight'}
        - {name: CPU, type: string, priority: 1, jsonPath: '.status.resources.cpu'}
        - {name: Memory, type: string, priority: 1, jsonPath: '.status.resources.memory'}
      schema:
        openAPIV3Schema:
          description: Which nodes Tenon may launch for pending pods, and when it may remove them.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [template]
              x-kubernetes-validations:
                - rule: has(self.replicas) == has(oldSelf.replicas)
                  message: replicas cannot be added or removed later; create another NodePool
                - rule: '!has(self.replicas) || !has(self.weight)'
                  message: a pool with replicas cannot have a weight
                - rule: >-
                    !has(self.replicas) || !has(self.limits) ||
                    self.limits.size() == ('nodes' in self.limits ? 1 : 0)
                  message: a pool with replicas can only limit nodes
              properties:
                labels:
                  description: Misplaced, but read as template.metadata.labels, with a warning.
                  type: object
                  maxProperties: 100
                  additionalProperties: &label-value
                    type: string
                    maxLength: 63
                    pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
                template:
                  description: What each NodeClaim of the pool starts from.
                  type: object
                  required: [spec]
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels:
                          description: Labels for every node of the pool.
                          type: object
                          maxProperties: 100
                          x-kubernetes-map-type: atomic
                          additionalProperties: *label-value
                          x-kubernetes-validations:
                            - rule: "!('kubernetes.io/hostname' in self)"
                              message: a new node's kubernetes.io/hostname cannot be chosen
                            - rule: >-
                                self.all(key, key == 'karpenter.sh/capacity-type' ||
                                !key.find('^[^/]+').endsWith('karpenter.sh'))
                              message: the domain karpenter.sh is restricted to karpenter.sh/capacity-type
                        annotations:
                          description: Annotations for every node of the pool.
                          type: object
                          additionalProperties: {type: string}
                    spec:
                      type: object
                      required: [nodeClassRef, requirements]
                      properties:
                        nodeLabels:
                          description: Misplaced, but read as template.metadata.labels, with a warning.
                          type: object
                          maxProperties: 100
                          additionalProperties: *label-value
                        nodeClassRef:
                          description: The node class that says how to launch, such as an EC2NodeClass.
                          type: object
                          required: [group, kind, name]
                          properties:
                            group: {type: string, minLength: 1, pattern: '^[^/]*$'}
                            kind: {type: string, minLength: 1}
                            name: {type: string, minLength: 1}
                          x-kubernetes-validations:
                            - rule: >-
                                (self.group == oldSelf.group && self.kind == oldSelf.kind) ||
                                (oldSelf.kind == 'OpenshiftEC2NodeClass' &&
                                self.group == 'karpenter.k8s.aws' && self.kind == 'EC2NodeClass')
                              message: group and kind cannot change; create another NodePool
                        requirements:
                          description: Rules that the node's labels must all meet.
                          type: array
                          maxItems: 100
                          x-kubernetes-list-type: atomic
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key:
                                type: string
                                maxLength: 316
                                pattern: &label-key '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$'
                                x-kubernetes-validations:
                                  - rule: self != 'kubernetes.io/hostname'
                                    message: a new node's kubernetes.io/hostname cannot be chosen
                                  - rule: >-
                                      self in ['karpenter.sh/capacity-type',
                                      'karpenter.sh/instance-family', 'karpenter.sh/instance-size'] ||
                                      !self.find('^[^/]+').endsWith('karpenter.sh')
                                    message: >-
                                      the domain karpenter.sh is restricted to karpenter.sh/capacity-type;
                                      instance labels are under karpenter.k8s.aws
                              operator:
                                type: string
                                enum: [In, NotIn, Exists, DoesNotExist, Gt, Lt, Gte, Lte]
                              values:
                                type: array
                                items: {type: string}
                                x-kubernetes-list-type: atomic
                              minValues:
                                description: How many different values of the key a launch must be able to choose from.
                                type: integer
                                minimum: 1
                                maximum: 50
                            x-kubernetes-validations:
                              - rule: self.operator != 'In' || (has(self.values) && self.values.size() > 0)
                                message: operator In needs at least one value
                              - rule: >-
                                  !(self.operator in ['Gt', 'Lt', 'Gte', 'Lte']) ||
                                  (has(self.values) && self.values.size() == 1 && int(self.values[0]) >= 0)
                                message: Gt, Lt, Gte and Lte need exactly one whole number, 0 or more
                              - rule: >-
                                  self.operator != 'In' || !has(self.minValues) ||
                                  (has(self.values) && self.values.size() >= self.minValues)
                                message: minValues is more than the number of values; add values or lower it
                        taints:
                          description: Taints that pods must tolerate to run on the node.
                          type: array
                          x-kubernetes-list-type: atomic
                          items: &taint
                            type: object
                            required: [key, effect]
                            properties:
                              key: {type: string, minLength: 1, pattern: *label-key}
                              value: {type: string, pattern: *label-key}
                              effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
                              timeAdded: {type: string, format: date-time}
                        startupTaints:
                          description: Taints that something else removes once the node is set up. Pods need not tolerate them.
                          type: array
                          x-kubernetes-list-type: atomic
                          items: *taint
                        expireAfter:
                          description: The age at which the node is drained and removed, whatever the budgets, or Never.
                          type: string
                          default: 720h
                          pattern: '^(([0-9]+[smh])+|Never)$'
                        terminationGracePeriod:
                          description: >-
                            How long a drain may take before pods are deleted in spite of PodDisruptionBudgets
                            and do-not-disrupt. Without it a drain waits for ever.
                          type: string
                          pattern: '^([0-9]+[smh])+$'
                disruption:
                  description: When nodes may be removed or replaced to save money.
                  type: object
                  default: {consolidateAfter: 0s}
                  properties:
                    consolidationPolicy:
                      description: Which nodes may be consolidated.
                      type: string
                      default: WhenEmptyOrUnderutilized
                      enum: [WhenEmptyOrUnderutilized, WhenEmpty, Balanced]
                    consolidateAfter:
                      description: How long a node's pods must have stayed the same first, or Never.
                      type: string
                      default: 0s
                      pattern: '^(([0-9]+[smh])+|Never)$'
                    expireAfter:
                      description: >-
                        Its place in v1beta1. It is honoured, with a warning, unless
                        template.spec.expireAfter differs from its default.
                      type: string
                      pattern: '^(([0-9]+[smh])+|Never)$'
                    budgets:
                      description: >-
                        Caps on how many nodes may be disrupted at once. The smallest active one
                        counts. An empty list sets no cap.
                      type: array
                      default: [{nodes: 10%}]
                      maxItems: 50
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        required: [nodes]
                        x-kubernetes-validations:
                          - rule: has(self.schedule) == has(self.duration)
                            message: schedule and duration go together; set both or neither
                        properties:
                          nodes:
                            description: A number of nodes, or a percentage of the pool, rounded up.
                            type: string
                            default: 10%
                            pattern: '^([0-9]+|([0-9]{1,2}|100)%)$'
                          reasons:
                            description: The reasons that the budget covers. Without it, all.
                            type: array
                            maxItems: 50
                            x-kubernetes-list-type: set
                            items: {type: string, enum: [Underutilized, Empty, Drifted]}
                          schedule:
                            description: When the budget becomes active, in cron syntax and UTC.
                            type: string
                            pattern: '^(@(annually|yearly|monthly|weekly|daily|midnight|hourly)|\s*\S+(\s+\S+){4,}\s*)$'
                          duration:
                            description: How long it then stays active, in hours and minutes.
                            type: string
                            pattern: '^([0-9]+h|[0-9]+m|[0-9]+h[0-9]+m)(0s)?$'
                limits:
                  description: The most capacity that the pool may have, by resource or as `nodes`.
                  type: object
                  additionalProperties: &quantity
                    anyOf: [{type: integer}, {type: string}]
                    x-kubernetes-int-or-string: true
                    pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$'
                weight:
                  description: Pools with a greater weight are tried first, whatever the price.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 100
                replicas:
                  description: A fixed number of nodes. Such a pool launches nothing for pending pods.
                  type: integer
                  format: int64
                  minimum: 0
            status:
              type: object
              properties:
                resources:
                  description: The capacity of the nodes that the pool has or is starting.
                  type: object
                  additionalProperties: *quantity
                nodes: {type: integer, format: int64, default: 0, description: How many those are.}
                nodeClassObservedGeneration:
                  description: The generation of the node class that the conditions speak of.
                  type: integer
                  format: int64
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string, maxLength: 316}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string, maxLength: 1024}
                      message: {type: string, maxLength: 32768}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64, minimum: 0}
