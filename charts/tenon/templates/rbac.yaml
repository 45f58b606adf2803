{{- /* Each role of files/rbac.yaml, renamed for this release and bound to its service account. */}}
{{- $fullname := include "tenon.fullname" . }}
{{- range $text := .Files.Get "files/rbac.yaml" | splitList "\n---\n" }}
  {{- $role := fromYaml $text }}
  {{- if $role.Error }}{{ fail (print "files/rbac.yaml: " $role.Error) }}{{ end }}
  {{- $source := $role.metadata.name }}
  {{- if and (hasSuffix "Role" $role.kind) (not (include "tenon.hosted" $)) (or (not (contains "openshift" $source)) (include "tenon.onOpenShift" $)) }}
    {{- $name := print $fullname (trimPrefix "tenon" $source) }}
    {{- $namespace := $role.metadata.namespace }}
    {{- $rules := $role.rules }}

    {{- if and (eq $source "tenon") (eq $role.kind "Role") }}
      {{- $namespace = include "tenon.usersVariable" (dict "root" $ "name" "LEADER_ELECTION_NAMESPACE") | default $.Release.Namespace }}
      {{- with include "tenon.usersVariable" (dict "root" $ "name" "LEADER_ELECTION_NAME") }}
        {{- $rules = toYaml $rules | replace "karpenter-leader-election" (quote .) | fromYamlArray }}
      {{- end }}
    {{- end }}
    {{- if and (eq $source "tenon-core") $.Values.additionalClusterRoleRules }}
      {{- $rules = concat $rules $.Values.additionalClusterRoleRules }}
    {{- end }}

    {{- if $.Values.dryRun }}
      {{- $reading := list }}
      {{- range $rule := $rules }}
        {{- $verbs := list }}
        {{- range list "get" "list" "watch" }}
          {{- if has . $rule.verbs }}{{ $verbs = append $verbs . }}{{ end }}
        {{- end }}
        {{- if $verbs }}{{ $reading = append $reading (merge (dict "verbs" $verbs) $rule) }}{{ end }}
      {{- end }}
      {{- $rules = $reading }}
    {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.kind }}
metadata:
  name: {{ quote $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  {{- include "tenon.marks" (dict "root" $) | nindent 2 }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role.kind }}Binding
metadata:
  name: {{ quote $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  {{- include "tenon.marks" (dict "root" $) | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $role.kind }}
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "tenon.serviceAccount" $ | quote }}
    namespace: {{ quote $.Release.Namespace }}
  {{- end }}
{{- end }}
