apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeoverlays.karpenter.sh
spec:
  group: karpenter.sh
  scope: Cluster
  names:
    kind: NodeOverlay
    listKind: NodeOverlayList
    plural: nodeoverlays
    singular: nodeoverlay
    shortNames: [overlays]
    categories: [karpenter]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
        - {name: Weight, type: integer, priority: 1, jsonPath: '.spec.weight'}
      schema:
        openAPIV3Schema:
          description: >-
            Changes the price or capacity that Tenon assumes for some instance types. It needs the
            feature gate NodeOverlay.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              required: [requirements]
              x-kubernetes-validations:
                - rule: '!has(self.price) || !has(self.priceAdjustment)'
                  message: set price or priceAdjustment, not both
              properties:
                requirements:
                  description: Rules that a node's labels must all meet for the overlay to apply.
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
                        pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$'
                        x-kubernetes-validations:
                          - rule: self != 'kubernetes.io/hostname'
                            message: an instance type has no kubernetes.io/hostname
                          - rule: >-
                              self in ['karpenter.sh/capacity-type', 'karpenter.sh/nodepool'] ||
                              !self.find('^[^/]+').endsWith('karpenter.sh')
                            message: >-
                              the domain karpenter.sh is restricted to capacity-type and nodepool;
                              instance labels are under karpenter.k8s.aws
                      operator:
                        type: string
                        enum: [In, NotIn, Exists, DoesNotExist, Gt, Lt, Gte, Lte]
                      values:
                        type: array
                        items: {type: string}
                        x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                      - rule: >-
                          !(self.operator in ['In', 'NotIn']) ||
                          (has(self.values) && self.values.size() > 0)
                        message: In and NotIn need at least one value
                      - rule: >-
                          !(self.operator in ['Gt', 'Lt', 'Gte', 'Lte']) ||
                          (has(self.values) && self.values.size() == 1 && int(self.values[0]) >= 0)
                        message: Gt, Lt, Gte and Lte need exactly one whole number, 0 or more
                price:
                  description: Dollars an hour, in place of AWS's price.
                  type: string
                  pattern: '^([0-9]+(\.[0-9]+)?|\.[0-9]+)$'
                priceAdjustment:
                  description: A signed amount or percentage to add to AWS's price, such as +0.1 or -20%.
                  type: string
                  pattern: '^([+-][0-9]*\.?[0-9]+|\+[0-9]*\.?[0-9]+%|-([0-9]{1,2}|[0-9]{0,2}\.[0-9]+|100)%)$'
                capacity:
                  description: Extended resources that these nodes will report once they have started.
                  type: object
                  additionalProperties:
                    anyOf: [{type: integer}, {type: string}]
                    x-kubernetes-int-or-string: true
                    pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$'
                  x-kubernetes-validations:
                    - rule: "['cpu', 'memory', 'ephemeral-storage', 'pods'].all(name, !(name in self))"
                      message: cpu, memory, ephemeral-storage and pods cannot be overlaid
                weight:
                  description: Where overlays meet, the one with the greater weight wins.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 10000
            status:
              type: object
              properties:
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
