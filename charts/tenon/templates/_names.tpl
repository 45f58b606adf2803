{{/* A dry run stands beside Karpenter, so it shares no name with it, whatever the values say. */}}
{{- define "tenon.distinct" -}}
{{- if .root.Values.dryRun -}}
{{- .name | trimSuffix "-dry-run" | trunc 55 | trimSuffix "-" }}-dry-run
{{- else -}}
{{- .name | trunc 63 | trimSuffix "-" -}}
{{- end -}}
{{- end -}}

{{- define "tenon.name" -}}
{{- include "tenon.distinct" (dict "root" . "name" (.Values.nameOverride | default "karpenter")) -}}
{{- end -}}

{{- define "tenon.fullname" -}}
{{- $app := .Values.nameOverride | default "karpenter" -}}
{{- $name := .Release.Name -}}
{{- if not (or .Values.dryRun (contains $app $name)) -}}
{{- $name = printf "%s-%s" $name $app -}}
{{- end -}}
{{- include "tenon.distinct" (dict "root" . "name" (.Values.fullnameOverride | default $name)) -}}
{{- end -}}

{{- define "tenon.serviceAccount" -}}
{{- $account := .Values.serviceAccount -}}
{{- if not $account.create -}}
{{- $account.name | default "default" -}}
{{- else -}}
{{- include "tenon.distinct" (dict "root" . "name" ($account.name | default (include "tenon.fullname" .))) -}}
{{- end -}}
{{- end -}}

{{/* A Deployment's selector cannot change, so this one is Karpenter's. */}}
{{- define "tenon.selector" -}}
app.kubernetes.io/name: {{ include "tenon.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* An object's labels and annotations. Takes root and, optionally, labels and annotations. */}}
{{- define "tenon.marks" -}}
{{- $root := .root -}}
{{- $ours := dict
      "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" | trunc 63)
      "app.kubernetes.io/version" $root.Chart.AppVersion
      "app.kubernetes.io/managed-by" $root.Release.Service -}}
labels:
  {{- merge (include "tenon.selector" $root | fromYaml) (.labels | default dict) ($root.Values.additionalLabels | default dict) $ours | toYaml | nindent 2 }}
{{- with merge dict (.annotations | default dict) ($root.Values.additionalAnnotations | default dict) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end -}}
{{- end -}}

{{/* Not empty on OpenShift. */}}
{{- define "tenon.onOpenShift" -}}
{{- $said := toString (.Values.openshift).enabled -}}
{{- if or (eq $said "true") (and (ne $said "false") (.Capabilities.APIVersions.Has "security.openshift.io/v1")) -}}
true
{{- end -}}
{{- end -}}

{{/* Not empty if the values name Karpenter's own image, as those of its releases often do. */}}
{{- define "tenon.foreignImage" -}}
{{- $image := .Values.controller.image -}}
{{- if kindIs "string" $image -}}
{{- $image -}}
{{- else if regexMatch "(^|/)karpenter/controller$" (dig "repository" "" ($image | default dict) | toString) -}}
{{- $image.repository -}}
{{- end -}}
{{- end -}}

{{- define "tenon.image" -}}
{{- $image := ternary dict (.Values.controller.image | default dict) (ne (include "tenon.foreignImage" .) "") -}}
{{- $image.repository | default (index .Chart.Annotations "tenon.sh/image") -}}
:{{ $image.tag | default .Chart.AppVersion }}{{ with $image.digest }}@{{ . }}{{ end }}
{{- end -}}

{{/* Not empty if the cluster has this CRD and it is not this release's to change. Takes root and name. */}}
{{- define "tenon.othersCrd" -}}
{{- $release := .root.Release -}}
{{- if not (.root.Values.crds).takeOver -}}
{{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" .name -}}
{{- $owner := .metadata.annotations | default dict -}}
{{- if or (ne (get $owner "meta.helm.sh/release-name") $release.Name) (ne (get $owner "meta.helm.sh/release-namespace") $release.Namespace) -}}
true
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
