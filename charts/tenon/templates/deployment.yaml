{{- $values := .Values }}
{{- $controller := $values.controller }}
{{- $openshift := include "tenon.openshiftExtras" . | fromYaml }}
{{- $selector := dict "matchLabels" (include "tenon.selector" . | fromYaml) }}

{{- $podSecurity := merge (deepCopy ($values.podSecurityContext | default dict)) (dict "seccompProfile" (dict "type" "RuntimeDefault")) }}
{{- $security := merge (pick ($controller.securityContext | default dict) "appArmorProfile" "seLinuxOptions" "seccompProfile") (dict "runAsUser" 65532 "runAsGroup" 65532) }}
{{- if include "tenon.onOpenShift" . }}
  {{- $podSecurity = omit $podSecurity "runAsUser" "runAsGroup" "fsGroup" }}
  {{- $security = omit $security "runAsUser" "runAsGroup" }}
{{- end }}

{{- $affinity := deepCopy ($values.affinity | default dict) }}
{{- $spread := deepCopy ($values.topologySpreadConstraints | default list) }}
{{- $terms := $spread }}
{{- range $rules := pick $affinity "podAffinity" "podAntiAffinity" }}
  {{- $terms = concat $terms (($rules).requiredDuringSchedulingIgnoredDuringExecution | default list) }}
  {{- range ($rules).preferredDuringSchedulingIgnoredDuringExecution }}
    {{- $terms = append $terms .podAffinityTerm }}
  {{- end }}
{{- end }}
{{- range $term := $terms }}
  {{- if not (hasKey $term "labelSelector") }}
    {{- $_ := set $term "labelSelector" $selector }}
  {{- end }}
{{- end }}

{{- /* A hosted cluster's API server is a Service of the management cluster. */}}
{{- $dnsPolicy := ternary "ClusterFirst" $values.dnsPolicy (ne (include "tenon.hosted" .) "") }}

{{- $replicas := $values.replicas }}
{{- if kindIs "invalid" $replicas }}
  {{- $replicas = ternary 2 1 (not (or $values.dryRun $values.clusterName)) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "tenon.fullname" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  {{- include "tenon.marks" (dict "root" .) | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  revisionHistoryLimit: {{ $values.revisionHistoryLimit }}
  {{- with $values.strategy }}
  strategy:
    {{- ternary (omit . "rollingUpdate") . (eq (.type | default "") "Recreate") | toYaml | nindent 4 }}
  {{- end }}
  selector:
    {{- toYaml $selector | nindent 4 }}
  template:
    metadata:
      labels:
        {{- merge dict $selector.matchLabels ($values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "tenon.serviceAccount" . | quote }}
      automountServiceAccountToken: true
      securityContext:
        {{- toYaml $podSecurity | nindent 8 }}
      {{- if and $values.priorityClassName (not $values.dryRun) }}
      priorityClassName: {{ $values.priorityClassName | quote }}
      {{- end }}
      {{- if not (kindIs "invalid" $values.terminationGracePeriodSeconds) }}
      terminationGracePeriodSeconds: {{ int $values.terminationGracePeriodSeconds }}
      {{- end }}
      {{- $plain := dict
            "schedulerName" $values.schedulerName "dnsPolicy" $dnsPolicy "dnsConfig" $values.dnsConfig
            "hostNetwork" $values.hostNetwork "imagePullSecrets" $values.imagePullSecrets
            "nodeSelector" $values.nodeSelector "tolerations" $values.tolerations
            "affinity" $affinity "topologySpreadConstraints" $spread
            "initContainers" $values.initContainers "volumes" (concat ($values.extraVolumes | default list) $openshift.volumes) }}
      {{- range $key, $value := $plain }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: {{ $controller.containerName | default "controller" | quote }}
          image: {{ include "tenon.image" . | quote }}
          imagePullPolicy: {{ $values.imagePullPolicy }}
          args: [run]
          securityContext:
            runAsNonRoot: true
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            {{- with $security }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            {{- include "tenon.env" . | nindent 12 }}
          {{- with $controller.envFrom }}
          envFrom:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: http-metrics
              containerPort: {{ $controller.metrics.port }}
              protocol: TCP
            - name: http
              containerPort: {{ $controller.healthProbe.port }}
              protocol: TCP
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 30
            timeoutSeconds: 30
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            initialDelaySeconds: 5
            timeoutSeconds: 30
          resources:
            {{- $controller.resources | default (dict "requests" (dict "cpu" "100m" "memory" "128Mi")) | toYaml | nindent 12 }}
          {{- with concat ($controller.extraVolumeMounts | default list) $openshift.mounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
        {{- range $sidecar := $controller.sidecarContainer }}
          {{- $sidecar = deepCopy $sidecar }}
          {{- with concat ($sidecar.volumeMounts | default list) ($controller.extraVolumeMounts | default list) ($controller.sidecarVolumeMounts | default list) }}
            {{- $_ := set $sidecar "volumeMounts" (uniq .) }}
          {{- end }}
        {{- list $sidecar | toYaml | nindent 8 }}
        {{- end }}
