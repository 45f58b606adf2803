{{- /* All that the controller may do in a management cluster, which gets none of the chart's other roles. */}}
{{- if include "tenon.hosted" . }}
{{- $fullname := include "tenon.fullname" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $fullname }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tenon.marks" (dict "root" .) | nindent 2 }}
rules:
  - apiGroups: [hypershift.openshift.io]
    resources: [hostedcontrolplanes]
    verbs: [list, watch]
  {{- if not .Values.dryRun }}
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [hypershift.openshift.io]
    resources: [hostedcontrolplanes, hostedcontrolplanes/status]
    verbs: [patch]
  - apiGroups: [hypershift.openshift.io]
    resources: [hostedcontrolplanes/finalizers]
    verbs: [update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $fullname }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tenon.marks" (dict "root" .) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ quote $fullname }}
subjects:
  - kind: ServiceAccount
    name: {{ include "tenon.serviceAccount" . | quote }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
