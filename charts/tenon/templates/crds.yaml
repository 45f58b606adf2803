{{- /*
CRDs are templates because Helm never upgrades a crds/ folder. One that something else installed,
such as Karpenter, is left as it is. None is ever deleted, as that would take every node with it.
*/}}
{{- if and (dig "install" true (.Values.crds | default dict)) (not .Values.dryRun) (not (include "tenon.hosted" .)) }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
  {{- $crd := $.Files.Get $path | fromYaml }}
  {{- if $crd.Error }}{{ fail (print $path ": " $crd.Error) }}{{ end }}
  {{- $wanted := or (not (contains "openshift" $crd.spec.group)) (include "tenon.onOpenShift" $) }}
  {{- if and $wanted (not (include "tenon.othersCrd" (dict "root" $ "name" $crd.metadata.name))) }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ $crd.metadata.name }}
  {{- include "tenon.marks" (dict "root" $ "annotations" (merge (dict "helm.sh/resource-policy" "keep") ($crd.metadata.annotations | default dict))) | nindent 2 }}
spec:
  {{- toYaml $crd.spec | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}
