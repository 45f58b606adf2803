# Karpenter's values work as they are, old spellings included. Unknown values are ignored.

# Watch beside Karpenter, with read-only rights, and report what Tenon would do.
dryRun: false

openshift:
  # true, false, or auto: whether the cluster serves security.openshift.io/v1.
  enabled: auto
  # Ask OpenShift for AWS credentials: true, false, or auto, which is unless other values bring some.
  credentialsRequest: auto
  # The IAM role for that request, on a cluster with short-term credentials.
  roleARN: ""
  # Serve the hosted cluster whose control plane is in the release's namespace.
  hosted: false
  # The secret there whose key `kubeconfig` reaches that cluster.
  guestKubeconfigSecret: service-network-admin-kubeconfig

crds:
  # Install the CRDs that the cluster lacks, and upgrade those that this release installed.
  install: true
  # Also replace those that something else installed. Needs Helm's --take-ownership.
  takeOver: false

# Warn at `kubectl apply` about misspelt NodePools, where the cluster has admission policies.
admissionWarnings: true

# Objects are named after Karpenter, because IAM trust policies and upgrades depend on the names.
nameOverride: ""
fullnameOverride: ""
additionalLabels: {}
additionalAnnotations: {}

serviceAccount:
  create: true
  name: ""  # Unset: the full name.
  annotations: {}
additionalClusterRoleRules: []

service:
  annotations: {}
serviceMonitor:
  enabled: false  # Takes effect where the cluster serves monitoring.coreos.com/v1.
  additionalLabels: {}
  relabelings: []
  metricRelabelings: []
  endpointConfig: {}
  sampleLimit: null

# Unset: 2. With dryRun, or the top-level clusterName of Karpenter 0.13: 1.
replicas: null
revisionHistoryLimit: 10
strategy:
  rollingUpdate:
    maxUnavailable: 1
podDisruptionBudget:
  name: karpenter
  maxUnavailable: 1

podLabels: {}
podAnnotations: {}
# On OpenShift, which assigns them, user and group ids are left out.
podSecurityContext:
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
priorityClassName: system-cluster-critical
schedulerName: default-scheduler
terminationGracePeriodSeconds: null
# The node's resolver, since the cluster's DNS may itself be waiting for a node.
dnsPolicy: Default
dnsConfig: {}
hostNetwork: false
imagePullPolicy: IfNotPresent
imagePullSecrets: []
initContainers: []
extraVolumes: []

nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists
# Terms with no labelSelector get that of the controller's pods.
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - key: karpenter.sh/nodepool
              operator: DoesNotExist
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: DoNotSchedule

controller:
  containerName: controller
  image:
    repository: ""  # Where you pushed the image. Unset: the one that the chart was packaged with.
    tag: ""  # Unset: the chart's appVersion.
    digest: ""
  # These replace the chart's variables of the same name.
  env: []
  envFrom: []
  resources: {}  # Empty: requests of 100m and 128Mi, and no limits.
  securityContext: {}  # Takes appArmorProfile, seLinuxOptions and seccompProfile.
  extraVolumeMounts: []
  sidecarContainer: []
  sidecarVolumeMounts: []
  metrics:
    port: 8080
  healthProbe:
    port: 8081

logLevel: info
logOutputPaths: [stdout]
logErrorOutputPaths: [stderr]

# Text may hold templates. Where a setting is null here, an older spelling or envFrom may give it.
settings:
  clusterName: ""  # Required, except on OpenShift.
  clusterEndpoint: ""
  clusterCABundle: ""
  clusterServiceCIDR: ""
  interruptionQueue: ""
  eksControlPlane: null  # Unset: false.
  isolatedVPC: null  # Unset: false.
  enableZonalShift: false
  batchMaxDuration: null  # Unset: 10s.
  batchIdleDuration: null  # Unset: 1s.
  amiRefreshInterval: 1m
  subnetRefreshInterval: 1m
  launchTimeout: 5m
  registrationTimeout: 15m
  calmPeriod: 2m  # No node is disrupted for this long after a take-over.
  preferencePolicy: Respect
  minValuesPolicy: Strict
  vmMemoryOverheadPercent: null  # Unset: 0.075.
  reservedENIs: null  # Unset: 0.
  ignoreDRARequests: true
  schedulerConfig: null
  disableDryRun: false  # Of the EC2 dry runs that try out each class.
  disableSteering: false
  disableClusterStateObservability: false
  disableProvisioners: false  # Leave v1alpha5 Provisioners alone.
  nameInstancesByPool: false
  disableCertificateApproval: false  # On OpenShift.
  nodeDNSDomains: []  # On OpenShift: the custom DHCP domains of the VPC.
  featureGates:
    reservedCapacity: true
    spotToSpotConsolidation: false
    nodeRepair: false
    nodeOverlay: false
    staticCapacity: false
    capacityBuffer: false
