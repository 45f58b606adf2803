{{- if and .Values.podDisruptionBudget (not .Values.dryRun) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Values.podDisruptionBudget.name | default (include "tenon.fullname" .) | quote }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tenon.marks" (dict "root" .) | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "tenon.selector" . | nindent 6 }}
{{- end }}
