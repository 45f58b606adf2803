apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: awsnodetemplates.karpenter.k8s.aws
spec:
  group: karpenter.k8s.aws
  scope: Cluster
  names:
    kind: AWSNodeTemplate
    listKind: AWSNodeTemplateList
    plural: awsnodetemplates
    singular: awsnodetemplate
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
      schema:
        openAPIV3Schema:
          description: >-
            The forerunner of EC2NodeClass. Tenon makes one from it for each Provisioner that names it.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              properties:
                apiVersion: {type: string, description: Ignored.}
                kind: {type: string, description: Ignored.}
                subnetSelector: &selector
                  description: >-
                    Tags that must all match, where * is any value and commas part alternatives. Or
                    the key aws-ids alone, with ids.
                  type: object
                  additionalProperties: {type: string}
                securityGroupSelector: *selector
                amiSelector:
                  description: >-
                    As subnetSelector, with the further keys aws::name and aws::owners. Unset, the
                    family's newest image.
                  type: object
                  additionalProperties: {type: string}
                amiFamily:
                  description: AL2 (the default), AL2023, Bottlerocket, Ubuntu, Windows2019, Windows2022 or Custom.
                  type: string
                instanceProfile:
                  description: The nodes' instance profile. Unset, the controller's AWS_DEFAULT_INSTANCE_PROFILE.
                  type: string
                userData:
                  description: Merged with the generated user data. With the Custom family it is sent unchanged.
                  type: string
                tags:
                  description: Tags for instances, volumes and launch templates.
                  type: object
                  additionalProperties: {type: string}
                metadataOptions:
                  description: Access to the instance metadata service. The hop limit is 2 unless it is set.
                  type: object
                  properties:
                    httpEndpoint: {type: string, enum: [enabled, disabled]}
                    httpProtocolIPv6: {type: string, enum: [enabled, disabled]}
                    httpPutResponseHopLimit: {type: integer, format: int64, minimum: 1, maximum: 64}
                    httpTokens: {type: string, enum: [required, optional]}
                blockDeviceMappings:
                  description: The instance's disks. A list replaces all of the family's default disks.
                  type: array
                  items:
                    type: object
                    properties:
                      deviceName: {type: string}
                      ebs:
                        type: object
                        properties:
                          deleteOnTermination: {type: boolean}
                          encrypted: {type: boolean}
                          iops: {type: integer, format: int64}
                          kmsKeyID: {type: string}
                          snapshotID: {type: string}
                          throughput: {type: integer, format: int64}
                          volumeSize:
                            description: From 1G to 64T. It is rounded up to whole Gi.
                            anyOf: [{type: integer}, {type: string}]
                            x-kubernetes-int-or-string: true
                          volumeType: {type: string}
                detailedMonitoring: {type: boolean, description: CloudWatch metrics every minute.}
                context: {type: string, description: Passed to CreateFleet.}
                launchTemplate:
                  description: Not supported. A template that sets it is not ready.
                  type: string
            status:
              description: What the class of the first Provisioner that names it has found.
              type: object
              properties:
                subnets:
                  type: array
                  items:
                    type: object
                    properties:
                      id: {type: string}
                      zone: {type: string}
                securityGroups:
                  type: array
                  items:
                    type: object
                    properties:
                      id: {type: string}
                      name: {type: string}
                amis:
                  type: array
                  items:
                    type: object
                    properties:
                      id: {type: string}
                      name: {type: string}
                      requirements:
                        type: array
                        items:
                          type: object
                          properties:
                            key: {type: string}
                            operator: {type: string}
                            values: {type: array, items: {type: string}}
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
