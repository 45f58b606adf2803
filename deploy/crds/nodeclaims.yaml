apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeclaims.karpenter.sh
spec:
  group: karpenter.sh
  scope: Cluster
  names:
    kind: NodeClaim
    listKind: NodeClaimList
    plural: nodeclaims
    singular: nodeclaim
    categories: [karpenter]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Type, type: string, jsonPath: '.metadata.labels.node\.kubernetes\.io/instance-type'}
        - {name: Capacity, type: string, jsonPath: '.metadata.labels.karpenter\.sh/capacity-type'}
        - {name: Zone, type: string, jsonPath: '.metadata.labels.topology\.kubernetes\.io/zone'}
        - {name: Node, type: string, jsonPath: '.status.nodeName'}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
        - {name: ImageID, type: string, priority: 1, jsonPath: '.status.imageID'}
        - {name: ID, type: string, priority: 1, jsonPath: '.status.providerID'}
        - {name: NodePool, type: string, priority: 1, jsonPath: '.metadata.labels.karpenter\.sh/nodepool'}
        - {name: NodeClass, type: string, priority: 1, jsonPath: '.spec.nodeClassRef.name'}
        - {name: Drifted, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Drifted")].status'}
      schema:
        openAPIV3Schema:
          description: A request for one node, and the record of its life from launch to termination.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [nodeClassRef, requirements]
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: a NodeClaim's spec cannot change; create another NodeClaim
              properties:
                nodeClassRef:
                  description: The node class that says how to launch, such as an EC2NodeClass.
                  type: object
                  required: [group, kind, name]
                  properties:
                    group: {type: string, minLength: 1, pattern: '^[^/]*$'}
                    kind: {type: string, minLength: 1}
                    name: {type: string, minLength: 1}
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
                              self in ['karpenter.sh/capacity-type', 'karpenter.sh/nodepool'] ||
                              !self.find('^[^/]+').endsWith('karpenter.sh')
                            message: >-
                              the domain karpenter.sh is restricted to karpenter.sh/capacity-type and karpenter.sh/nodepool;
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
                resources:
                  type: object
                  properties:
                    requests:
                      description: What the node must have room for.
                      type: object
                      additionalProperties: &quantity
                        anyOf: [{type: integer}, {type: string}]
                        x-kubernetes-int-or-string: true
                        pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$'
            status:
              type: object
              properties:
                providerID: {type: string, description: The instance that was launched.}
                nodeName: {type: string, description: The Node that the instance registered as.}
                imageID: {type: string, description: The image that the instance booted from.}
                capacity:
                  description: What the instance is expected to have in all.
                  type: object
                  additionalProperties: *quantity
                allocatable:
                  description: What it is expected to have for pods.
                  type: object
                  additionalProperties: *quantity
                lastPodEventTime:
                  description: When a pod last came or went. consolidateAfter counts from here.
                  type: string
                  format: date-time
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, lastTransitionTime]
                    properties:
                      type: {type: string, maxLength: 316}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string, maxLength: 1024}
                      message: {type: string, maxLength: 32768}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64, minimum: 0}
