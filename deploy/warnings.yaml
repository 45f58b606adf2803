# Says at `kubectl apply` what the controller later says in events. It never refuses anything.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: tenon-nodepools}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [karpenter.sh]
        apiVersions: [v1]
        resources: [nodepools]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: spec-is-new
      expression: oldObject == null || object.spec != oldObject.spec
  variables:
    - {name: claim, expression: object.spec.template.spec}
    - {name: keys, expression: 'variables.claim.requirements.map(each, each.key)'}
    - {name: budgets, expression: 'object.spec.?disruption.?budgets.orValue([])'}
  validations:
    - expression: '!has(variables.claim.nodeLabels)'
      message: >-
        spec.template.spec.nodeLabels: read as spec.template.metadata.labels; move the labels there
    - expression: '!has(object.spec.labels)'
      message: 'spec.labels: read as spec.template.metadata.labels; move the labels there'
    - expression: >-
        !variables.claim.?startupTaints.orValue([]).exists(each, each.key == 'karpenter.sh/unregistered')
      message: >-
        spec.template.spec.startupTaints: karpenter.sh/unregistered is ignored here, as only the
        kubelet can set it in time; remove it
    - expression: "!('karpenter.sh/instance-family' in variables.keys)"
      message: >-
        spec.template.spec.requirements: karpenter.sh/instance-family is read as
        karpenter.k8s.aws/instance-family; write that
    - expression: "!('karpenter.sh/instance-size' in variables.keys)"
      message: >-
        spec.template.spec.requirements: karpenter.sh/instance-size is read as
        karpenter.k8s.aws/instance-size; write that
    - expression: variables.claim.nodeClassRef.kind != 'OpenshiftEC2NodeClass'
      message: >-
        spec.template.spec.nodeClassRef: read as the EC2NodeClass of the same name; write group
        karpenter.k8s.aws and kind EC2NodeClass
    - expression: '!object.spec.?disruption.?expireAfter.hasValue()'
      message: >-
        spec.disruption.expireAfter: this is its place in v1beta1, and it counts only while
        spec.template.spec.expireAfter is the default; move it there
    - expression: >-
        variables.budgets.size() == 0 || has(object.spec.replicas) ||
        object.spec.disruption.consolidationPolicy == 'WhenEmpty' ||
        object.spec.disruption.?consolidateAfter.orValue('') == 'Never' ||
        variables.budgets.exists(each, !has(each.reasons) || 'Underutilized' in each.reasons)
      message: >-
        spec.disruption.budgets: none covers Underutilized, and they replace the default of 10%, so
        any number of nodes may be consolidated at once; add a budget without reasons
    - expression: >-
        variables.budgets.size() == 0 ||
        variables.budgets.exists(each, !has(each.reasons) || 'Drifted' in each.reasons)
      message: >-
        spec.disruption.budgets: none covers Drifted, and they replace the default of 10%, so any
        number of nodes may be replaced at once; add a budget without reasons
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: tenon-nodepools}
spec:
  policyName: tenon-nodepools
  validationActions: [Warn]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: tenon-openshift-nodeclasses}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [karpenter.hypershift.openshift.io]
        apiVersions: [v1]
        resources: [openshiftec2nodeclasses]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: spec-is-new
      expression: oldObject == null || object.spec != oldObject.spec
  validations:
    - expression: >-
        object.spec.?blockDeviceMappings.orValue([]).all(each, !has(each.ebs) || has(each.ebs.volumeType))
      message: >-
        spec.blockDeviceMappings: a disk has no volumeType, and a list of disks inherits nothing of
        the default one, so EC2 chooses; add volumeType GP3
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: tenon-openshift-nodeclasses}
spec:
  policyName: tenon-openshift-nodeclasses
  validationActions: [Warn]
