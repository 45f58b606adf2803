# The management cluster's side of a hosted cluster, tagged as ROSA tags one.
{apiVersion: v1, kind: Namespace, metadata: {name: $HOME}}
---
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedControlPlane
metadata:
  name: "$NAME"
  namespace: $HOME
  annotations:
    hypershift.openshift.io/aws-karpenter-default-instance-profile: $NAME-worker
spec:
  infraID: "$NAME"
  releaseImage: registry.example.com/ocp-release:$VERSION-multi
  platform:
    type: AWS
    aws:
      region: us-east-1
      resourceTags:
        - {key: red-hat-managed, value: "true"}
        - {key: kubernetes.io/cluster/$NAME, value: owned}
status:
  versionStatus:
    desired: {version: $VERSION}
    history: [{state: Completed, version: $VERSION}]
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: "$NAME", namespace: $HOME}
---
apiVersion: v1
kind: Secret
metadata: {name: service-network-admin-kubeconfig, namespace: $HOME}
data: {kubeconfig: $KUBECONFIG}
