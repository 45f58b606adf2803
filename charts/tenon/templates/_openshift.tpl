{{/* Not empty if the release is in a management cluster, and serves the cluster that is hosted there. */}}
{{- define "tenon.hosted" -}}
{{- if (.Values.openshift).hosted -}}
true
{{- end -}}
{{- end -}}

{{/* Not empty if OpenShift is asked for AWS credentials, as the values bring none of their own. */}}
{{- define "tenon.requestsCredentials" -}}
{{- $own := or .Values.controller.envFrom (hasKey (.Values.serviceAccount.annotations | default dict) "eks.amazonaws.com/role-arn") -}}
{{- range .Values.controller.env -}}
{{- $own = or $own (has .name (list "AWS_SHARED_CREDENTIALS_FILE" "AWS_CONFIG_FILE" "AWS_ACCESS_KEY_ID" "AWS_ROLE_ARN")) -}}
{{- end -}}
{{- $served := .Capabilities.APIVersions.Has "cloudcredential.openshift.io/v1" -}}
{{- $said := toString (.Values.openshift).credentialsRequest -}}
{{- if or (eq $said "true") (and (ne $said "false") $served (not $own) (include "tenon.onOpenShift" .)) -}}
true
{{- end -}}
{{- end -}}

{{/* What the pod has on OpenShift besides: lists named env, volumes and mounts. */}}
{{- define "tenon.openshiftExtras" -}}
{{- $env := list -}}
{{- $volumes := list -}}
{{- $mounts := list -}}
{{- if include "tenon.hosted" . -}}
{{- $env = list
      (dict "name" "HOSTED_CONTROL_PLANE_NAMESPACE" "value" .Release.Namespace)
      (dict "name" "KUBECONFIG" "value" "/etc/tenon/guest/kubeconfig")
      (dict "name" "LEADER_ELECTION_NAMESPACE" "value" "kube-system") -}}
{{- $secret := .Values.openshift.guestKubeconfigSecret | default "service-network-admin-kubeconfig" -}}
{{- $volumes = append $volumes (dict "name" "tenon-guest" "secret" (dict "secretName" $secret)) -}}
{{- $mounts = append $mounts (dict "name" "tenon-guest" "mountPath" "/etc/tenon/guest" "readOnly" true) -}}
{{- end -}}
{{- if include "tenon.requestsCredentials" . -}}
{{- $env = append $env (dict "name" "AWS_SHARED_CREDENTIALS_FILE" "value" "/etc/tenon/aws/credentials") -}}
{{- /* Optional, so that the controller starts and says what it lacks. */ -}}
{{- $volumes = append $volumes (dict "name" "tenon-aws" "secret" (dict "secretName" (print (include "tenon.fullname" .) "-aws-credentials") "optional" true)) -}}
{{- $mounts = append $mounts (dict "name" "tenon-aws" "mountPath" "/etc/tenon/aws" "readOnly" true) -}}
{{- if (.Values.openshift).roleARN -}}
{{- $token := dict "serviceAccountToken" (dict "audience" "openshift" "path" "token") -}}
{{- $volumes = append $volumes (dict "name" "tenon-identity" "projected" (dict "sources" (list $token))) -}}
{{- $mounts = append $mounts (dict "name" "tenon-identity" "mountPath" "/etc/tenon/identity" "readOnly" true) -}}
{{- end -}}
{{- end -}}
{{- dict "env" $env "volumes" $volumes "mounts" $mounts | toYaml -}}
{{- end -}}
