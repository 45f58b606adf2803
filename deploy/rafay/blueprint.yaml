# Not tried against Rafay's service. See docs/install-rafay.md.
apiVersion: infra.k8smgmt.io/v3
kind: Blueprint
metadata:
  name: tenon
  project: defaultproject
spec:
  version: v1
  type: custom
  base:
    name: minimal
  customAddons:
    - name: tenon
      version: v1
    # The chart brings the CRDs.
    - name: tenon-nodes
      version: v1
      dependsOn: [tenon]
