{{/*
The controller's variables, each name once. A row has the variable, its default and the values that
set it, newest spelling first. Unlike unset values, false and 0 are passed on.
*/}}
{{- define "tenon.env" -}}
{{- $values := .Values -}}
{{- $new := $values.settings | default dict -}}
{{- $alpha := $new.aws | default dict -}}
{{- $oldest := $values.aws | default dict -}}
{{- $controller := $values.controller -}}
{{- $gates := $new.featureGates | default dict -}}

{{- if or $alpha.assumeRoleARN $new.assumeRoleARN -}}
{{- fail "assumeRoleARN is not supported, and Tenon will not act as another identity instead. Remove it, and give that role to the service account." -}}
{{- end -}}

{{- $switches := list -}}
{{- range $gate := list "reservedCapacity" "spotToSpotConsolidation" "nodeRepair" "nodeOverlay" "staticCapacity" "capacityBuffer" -}}
{{- if not (kindIs "invalid" (index $gates $gate)) -}}
{{- $switches = append $switches (printf "%s=%s" (title $gate) (tpl (toString (index $gates $gate)) $)) -}}
{{- end -}}
{{- end -}}

{{- $rows := list
      (list "KUBERNETES_MIN_VERSION" "1.29.0-0")
      (list "KARPENTER_SERVICE" (include "tenon.fullname" .))
      (list "DRY_RUN" nil (ternary "true" "" (not (not $values.dryRun))))
      (list "LOG_LEVEL" "info" $controller.logLevel $values.logLevel)
      (list "LOG_OUTPUT_PATHS" nil (join "," $values.logOutputPaths))
      (list "LOG_ERROR_OUTPUT_PATHS" nil (join "," $values.logErrorOutputPaths))
      (list "METRICS_PORT" nil $controller.metrics.port)
      (list "HEALTH_PROBE_PORT" nil $controller.healthProbe.port)
      (list "FEATURE_GATES" nil (join "," $switches))
      (list "CLUSTER_NAME" nil $new.clusterName $alpha.clusterName $values.clusterName)
      (list "CLUSTER_ENDPOINT" nil $new.clusterEndpoint $alpha.clusterEndpoint $values.clusterEndpoint)
      (list "CLUSTER_CA_BUNDLE" nil $new.clusterCABundle $alpha.clusterCABundle)
      (list "CLUSTER_SERVICE_CIDR" nil $new.clusterServiceCIDR)
      (list "INTERRUPTION_QUEUE" nil $new.interruptionQueue $alpha.interruptionQueueName)
      (list "EKS_CONTROL_PLANE" nil $new.eksControlPlane)
      (list "ISOLATED_VPC" nil $new.isolatedVPC $alpha.isolatedVPC)
      (list "ENABLE_ZONAL_SHIFT" nil $new.enableZonalShift)
      (list "BATCH_MAX_DURATION" nil $new.batchMaxDuration $controller.batchMaxDuration)
      (list "BATCH_IDLE_DURATION" nil $new.batchIdleDuration $controller.batchIdleDuration)
      (list "AMI_REFRESH_INTERVAL" nil $new.amiRefreshInterval)
      (list "SUBNET_REFRESH_INTERVAL" nil $new.subnetRefreshInterval)
      (list "LAUNCH_TIMEOUT" nil $new.launchTimeout)
      (list "REGISTRATION_TIMEOUT" nil $new.registrationTimeout)
      (list "CALM_PERIOD" nil $new.calmPeriod)
      (list "PREFERENCE_POLICY" nil $new.preferencePolicy)
      (list "MIN_VALUES_POLICY" nil $new.minValuesPolicy)
      (list "VM_MEMORY_OVERHEAD_PERCENT" nil $new.vmMemoryOverheadPercent $alpha.vmMemoryOverheadPercent)
      (list "RESERVED_ENIS" nil $new.reservedENIs $alpha.reservedENIs)
      (list "IGNORE_DRA_REQUESTS" nil $new.ignoreDRARequests)
      (list "SCHEDULER_CONFIG" nil $new.schedulerConfig)
      (list "DISABLE_DRY_RUN" nil $new.disableDryRun)
      (list "DISABLE_STEERING" nil $new.disableSteering)
      (list "DISABLE_CLUSTER_STATE_OBSERVABILITY" nil $new.disableClusterStateObservability)
      (list "DISABLE_PROVISIONERS" nil $new.disableProvisioners)
      (list "DISABLE_CERTIFICATE_APPROVAL" nil $new.disableCertificateApproval)
      (list "NODE_DNS_DOMAINS" nil (join "," $new.nodeDNSDomains))
      (list "NAME_INSTANCES_BY_POOL" nil $new.nameInstancesByPool)
      (list "AWS_DEFAULT_INSTANCE_PROFILE" nil $alpha.defaultInstanceProfile $oldest.defaultInstanceProfile)
      (list "AWS_ENI_LIMITED_POD_DENSITY" nil $alpha.enableENILimitedPodDensity)
      (list "PROVISIONER_TAGS" nil $alpha.tags)
      (list "PROVISIONER_DRIFT" nil $gates.driftEnabled) -}}

{{- $env := list -}}
{{- range $row := $rows -}}
{{- $text := "" -}}
{{- range $value := append (slice $row 2 (len $row)) (index $row 1) -}}
{{- if and (eq $text "") (not (kindIs "invalid" $value)) -}}
{{- $text = kindIs "map" $value | ternary (toJson $value) (tpl (toString $value) $) -}}
{{- end -}}
{{- end -}}
{{- if ne $text "" -}}
{{- $env = append $env (dict "name" (first $row) "value" $text) -}}
{{- end -}}
{{- end -}}

{{- $container := $controller.containerName | default "controller" -}}
{{- $env = concat $env (list
      (dict "name" "SYSTEM_NAMESPACE" "valueFrom" (dict "fieldRef" (dict "fieldPath" "metadata.namespace")))
      (dict "name" "CPU_REQUESTS" "valueFrom" (dict "resourceFieldRef" (dict "containerName" $container "resource" "requests.cpu" "divisor" "1m")))
      (dict "name" "MEMORY_LIMIT" "valueFrom" (dict "resourceFieldRef" (dict "containerName" $container "resource" "limits.memory" "divisor" "1")))) -}}

{{- $env = concat $env (include "tenon.openshiftExtras" . | fromYaml).env -}}

{{- /* The user's come last, so that they can refer to ours as $(NAME). The last of a name wins. */ -}}
{{- $seen := dict -}}
{{- $once := list -}}
{{- range $variable := concat $env ($controller.env | default list) | reverse -}}
{{- if not (hasKey $seen $variable.name) -}}
{{- $_ := set $seen $variable.name true -}}
{{- $once = prepend $once $variable -}}
{{- end -}}
{{- end -}}

{{- if not (or (hasKey $seen "CLUSTER_NAME") $controller.envFrom (include "tenon.onOpenShift" .) (include "tenon.hosted" .)) -}}
{{- fail "The cluster's name is not set. Add --set settings.clusterName=NAME; on OpenShift, where it is found, --set openshift.enabled=true will do." -}}
{{- end -}}
{{- toYaml $once -}}
{{- end -}}

{{/* The value that controller.env gives a variable, if any. Takes root and name. */}}
{{- define "tenon.usersVariable" -}}
{{- $value := "" -}}
{{- range .root.Values.controller.env -}}
{{- if eq .name $.name -}}
{{- $value = .value | default "" -}}
{{- end -}}
{{- end -}}
{{- $value -}}
{{- end -}}
