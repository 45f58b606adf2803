apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: provisioners.karpenter.sh
spec:
  group: karpenter.sh
  scope: Cluster
  names:
    kind: Provisioner
    listKind: ProvisionerList
    plural: provisioners
    singular: provisioner
    categories: [karpenter]
  versions:
    - name: v1alpha5
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Template, type: string, jsonPath: '.spec.providerRef.name'}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
        - {name: Weight, type: integer, priority: 1, jsonPath: '.spec.weight'}
      schema:
        # The controller checks the rest, and reports in Ready: clusters of this API's day have no
        # validation rules.
        openAPIV3Schema:
          description: >-
            The forerunner of NodePool. Tenon keeps a NodePool and an EC2NodeClass of the same name
            for it. `tenon convert` prints them.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              properties:
                labels:
                  description: Labels for every node.
                  type: object
                  additionalProperties: {type: string}
                annotations:
                  description: Annotations for every node.
                  type: object
                  additionalProperties: {type: string}
                requirements:
                  description: >-
                    Rules that the node's labels must all meet. Where they are silent, nodes are
                    On-Demand, amd64 and Linux, in categories c, m and r from generation 3.
                  type: array
                  items:
                    type: object
                    required: [key, operator]
                    properties:
                      key: {type: string}
                      operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist, Gt, Lt]}
                      values: {type: array, items: {type: string}}
                taints:
                  description: Taints that pods must tolerate to run on the node.
                  type: array
                  items: &taint
                    type: object
                    required: [key]
                    properties:
                      key: {type: string}
                      value: {type: string}
                      effect: {type: string}
                      timeAdded: {type: string, format: date-time}
                startupTaints:
                  description: Taints that something else removes once the node is set up.
                  type: array
                  items: *taint
                providerRef:
                  description: The AWSNodeTemplate that says how to launch. Set this or provider.
                  type: object
                  required: [name]
                  properties:
                    apiVersion: {type: string}
                    kind: {type: string}
                    name: {type: string}
                provider:
                  description: >-
                    The spec of an AWSNodeTemplate, in place, without userData, amiSelector and
                    detailedMonitoring.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                ttlSecondsAfterEmpty:
                  description: How long an empty node is kept. Unset, it stays.
                  type: integer
                  format: int64
                  minimum: 0
                ttlSecondsUntilExpired:
                  description: The age at which a node is drained and removed. Unset, never.
                  type: integer
                  format: int64
                  minimum: 0
                consolidation:
                  type: object
                  properties:
                    enabled:
                      description: Remove and replace nodes to save money. Excludes ttlSecondsAfterEmpty.
                      type: boolean
                limits:
                  type: object
                  properties:
                    resources: &amounts
                      description: Capacity by resource.
                      type: object
                      additionalProperties:
                        anyOf: [{type: integer}, {type: string}]
                        x-kubernetes-int-or-string: true
                weight:
                  description: A greater weight is tried first, whatever the price.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 100
                kubeletConfiguration:
                  description: As spec.kubelet of an EC2NodeClass.
                  type: object
                  properties:
                    clusterDNS: {type: array, items: {type: string}}
                    containerRuntime: {type: string, description: Only containerd is possible.}
                    maxPods: &count {type: integer, format: int32, minimum: 0}
                    podsPerCore: *count
                    systemReserved: *amounts
                    kubeReserved: *amounts
                    evictionHard: &by-signal {type: object, additionalProperties: {type: string}}
                    evictionSoft: *by-signal
                    evictionSoftGracePeriod: *by-signal
                    evictionMaxPodGracePeriod: {type: integer, format: int32}
                    imageGCHighThresholdPercent: &percent {type: integer, format: int32, minimum: 0, maximum: 100}
                    imageGCLowThresholdPercent: *percent
                    cpuCFSQuota: {type: boolean}
            status:
              type: object
              properties:
                resources: *amounts
                lastScaleTime: {type: string, format: date-time, description: Not set by Tenon.}
                conditions:
                  type: array
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64}
