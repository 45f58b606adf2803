# The chart's values for the add-on. Rafay fills in what is in triple braces.
settings:
  clusterName: "{{{ .global.Rafay.ClusterName }}}"
  interruptionQueue: ""  # Set it before any pool allows Spot.
controller:
  image:
    repository: ""  # Where you pushed the image.

# The account that the cluster's specification creates, with its IAM role.
serviceAccount:
  create: false
  name: karpenter

# Rafay's clusters often start with one node, which is tainted for add-ons.
replicas: 1
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists
  - key: nodeInfra
    operator: Exists
    effect: NoSchedule
