{{- $monitor := .Values.serviceMonitor }}
{{- if and $monitor.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}
{{- $endpoint := dict "port" "http-metrics" "path" "/metrics" }}
{{- range $key, $rules := pick $monitor "relabelings" "metricRelabelings" }}
  {{- if $rules }}{{ $_ := set $endpoint $key $rules }}{{ end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "tenon.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tenon.marks" (dict "root" . "labels" $monitor.additionalLabels) | nindent 2 }}
spec:
  jobLabel: app.kubernetes.io/name
  {{- with $monitor.sampleLimit }}
  sampleLimit: {{ int . }}
  {{- end }}
  namespaceSelector:
    matchNames: [{{ .Release.Namespace | quote }}]
  selector:
    matchLabels:
      {{- include "tenon.selector" . | nindent 6 }}
  endpoints:
    {{- mergeOverwrite $endpoint ($monitor.endpointConfig | default dict) | list | toYaml | nindent 4 }}
{{- end }}
