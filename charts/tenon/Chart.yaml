apiVersion: v2
name: tenon
description: A Kubernetes node autoscaler for AWS that speaks Karpenter's API
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [autoscaling, aws, eks, karpenter, openshift]
annotations:
  artifacthub.io/license: Apache-2.0
  tenon.sh/image: tenon
