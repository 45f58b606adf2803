{{- $served := .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy" }}
{{- if and $served (ne (toString .Values.admissionWarnings) "false") (not .Values.dryRun) (not (include "tenon.hosted" .)) }}
{{- $fullname := include "tenon.fullname" . }}
{{- range $text := .Files.Get "files/warnings.yaml" | splitList "\n---\n" }}
  {{- $object := fromYaml $text }}
  {{- if $object.Error }}{{ fail (print "files/warnings.yaml: " $object.Error) }}{{ end }}
  {{- $name := print $fullname (trimPrefix "tenon" $object.metadata.name) }}
  {{- if and (contains "openshift" $object.metadata.name) (not (include "tenon.onOpenShift" $)) }}{{ continue }}{{ end }}
  {{- if $object.spec.policyName }}{{ $_ := set $object.spec "policyName" $name }}{{ end }}
---
apiVersion: {{ $object.apiVersion }}
kind: {{ $object.kind }}
metadata:
  name: {{ quote $name }}
  {{- include "tenon.marks" (dict "root" $) | nindent 2 }}
spec:
  {{- toYaml $object.spec | nindent 2 }}
{{- end }}
{{- end }}
