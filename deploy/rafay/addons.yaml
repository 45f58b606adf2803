# Not tried against Rafay's service. See docs/install-rafay.md.
apiVersion: infra.k8smgmt.io/v3
kind: Addon
metadata:
  name: tenon
  project: defaultproject
spec:
  version: v1
  namespace: karpenter
  artifact:
    type: Helm
    artifact:
      chartPath:
        name: file://tenon.tgz
      valuesPaths:
        - name: file://values.yaml
    options:
      timeout: 5m0s
---
apiVersion: infra.k8smgmt.io/v3
kind: Addon
metadata:
  name: tenon-nodes
  project: defaultproject
spec:
  version: v1
  namespace: karpenter
  artifact:
    type: Yaml
    artifact:
      paths:
        - name: file://nodes.yaml
