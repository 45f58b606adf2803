apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: capacitybuffers.autoscaling.x-k8s.io
spec:
  group: autoscaling.x-k8s.io
  scope: Namespaced
  names:
    kind: CapacityBuffer
    listKind: CapacityBufferList
    plural: capacitybuffers
    singular: capacitybuffer
    shortNames: [cb]
    categories: [autoscaling]
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Strategy, type: string, jsonPath: '.spec.provisioningStrategy'}
        - {name: PodTemplate, type: string, jsonPath: '.status.podTemplateRef.name'}
        - {name: Replicas, type: integer, jsonPath: '.status.replicas'}
        - {name: ConditionsType, type: string, jsonPath: '.status.conditions[*].type'}
        - {name: ConditionsStatus, type: string, jsonPath: '.status.conditions[*].status'}
        - {name: ConditionsReason, type: string, jsonPath: '.status.conditions[*].reason'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      schema:
        openAPIV3Schema:
          description: >-
            Room that Tenon keeps free for pods that do not exist yet. It needs the feature gate
            CapacityBuffer.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              x-kubernetes-validations:
                - rule: '!has(self.podTemplateRef) || !has(self.scalableRef)'
                  message: set podTemplateRef or scalableRef, not both
                - rule: '!has(self.podTemplateRef) || has(self.replicas) || has(self.limits)'
                  message: podTemplateRef needs replicas or limits, to say how many pods
              properties:
                provisioningStrategy:
                  description: Copied to the status. Tenon has only one strategy.
                  type: string
                  default: buffer.x-k8s.io/active-capacity
                podTemplateRef: &template-ref
                  description: A PodTemplate in the same namespace, which gives the pods' shape.
                  type: object
                  required: [name]
                  properties:
                    name: {type: string, minLength: 1}
                scalableRef:
                  description: A Deployment, StatefulSet or ReplicaSet in the same namespace, which gives it instead.
                  type: object
                  required: [kind, name]
                  properties:
                    apiGroup: {type: string}
                    kind: {type: string, minLength: 1}
                    name: {type: string, minLength: 1}
                replicas:
                  description: How many pods to keep room for.
                  type: integer
                  format: int32
                  minimum: 0
                percentage:
                  description: The same, as a share of scalableRef's replicas, rounded up. The larger counts.
                  type: integer
                  format: int32
                  minimum: 0
                limits:
                  description: The most that those pods may request together.
                  type: object
                  additionalProperties:
                    anyOf: [{type: integer}, {type: string}]
                    x-kubernetes-int-or-string: true
                    pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?$'
            status:
              type: object
              properties:
                provisioningStrategy: {type: string}
                podTemplateRef: *template-ref
                podTemplateGeneration:
                  description: The generation of the PodTemplate that was read.
                  type: integer
                  format: int64
                replicas: {type: integer, format: int32, description: How many pods the buffer comes to.}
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
