{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "tenon.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tenon.marks" (dict "root" . "annotations" .Values.serviceAccount.annotations) | nindent 2 }}
automountServiceAccountToken: false
{{- end }}
