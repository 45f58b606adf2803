{{- if not (or .Values.dryRun (include "tenon.hosted" .)) }}
# Adds Tenon's kinds to the built-in role `admin`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "tenon.fullname" . | printf "%s-admin" | quote }}
  {{- include "tenon.marks" (dict "root" . "labels" (dict "rbac.authorization.k8s.io/aggregate-to-admin" "true")) | nindent 2 }}
rules:
  - apiGroups: [karpenter.sh]
    resources: [nodepools, nodepools/status, nodeclaims, nodeclaims/status, provisioners]
    verbs: &verbs [get, list, watch, create, patch, delete]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses, awsnodetemplates]
    verbs: *verbs
  - apiGroups: [karpenter.hypershift.openshift.io]
    resources: [openshiftec2nodeclasses]
    verbs: *verbs
{{- end }}
