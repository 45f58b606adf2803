# What every OpenShift flavour has. manifests.cpp fills in the words with a dollar sign.
apiVersion: config.openshift.io/v1
kind: Infrastructure
metadata: {name: cluster}
status:
  infrastructureName: "$NAME"
  controlPlaneTopology: $TOPOLOGY
  platformStatus: {type: AWS, aws: {region: us-east-1}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-cloud-credential-operator}}
---
apiVersion: v1
kind: Secret
metadata: {name: aws-creds, namespace: kube-system}
data: {aws_access_key_id: $KEY_ID, aws_secret_access_key: $SECRET_KEY}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-machine-config-operator}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: node-bootstrapper, namespace: openshift-machine-config-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: system-bootstrap-node-bootstrapper}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-bootstrapper"}
subjects:
  - {kind: ServiceAccount, name: node-bootstrapper, namespace: openshift-machine-config-operator}
---
# The rule of the restricted-v2 constraint that manifests for other clusters break.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: restricted-v2}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  matchConditions:
    - name: in-a-project
      expression: >-
        request.namespace != 'default' && !request.namespace.startsWith('kube-') &&
        !request.namespace.startsWith('openshift')
  validations:
    - expression: >-
        [object.spec.?securityContext.?runAsUser, object.spec.?securityContext.?fsGroup].all(id,
        id.orValue(1000710000) / 10000 == 100071) &&
        object.spec.containers.all(each,
        each.?securityContext.?runAsUser.orValue(1000710000) / 10000 == 100071)
      reason: Forbidden
      message: >-
        unable to validate against any security context constraint: runAsUser and fsGroup must be
        in the project's range, 1000710000 to 1000719999
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: restricted-v2}
spec: {policyName: restricted-v2, validationActions: [Deny]}
