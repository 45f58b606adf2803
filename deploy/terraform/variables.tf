variable "cluster_name" {
  description = "The EKS cluster's name."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9][A-Za-z0-9_-]*$", var.cluster_name))
    error_message = "Give the cluster's name, which has only letters, digits, - and _."
  }
}

variable "tags" {
  description = "Tags for all that the module creates in AWS."
  type        = map(string)
  default     = {}
}

# The controller's role

variable "identity" {
  description = "How the controller gets its role: pod-identity, which needs EKS's agent add-on, or irsa."
  type        = string
  default     = "pod-identity"

  validation {
    condition     = contains(["pod-identity", "irsa"], var.identity)
    error_message = "Choose pod-identity or irsa."
  }
}

variable "oidc_provider_arn" {
  description = "The cluster's OIDC provider in IAM, for irsa."
  type        = string
  default     = null

  validation {
    condition     = var.identity != "irsa" || can(regex(":oidc-provider/.+", var.oidc_provider_arn))
    error_message = "With irsa, set oidc_provider_arn to the ARN of the cluster's OIDC provider."
  }
}

variable "controller_role_name" {
  description = "Unset: KarpenterControllerRole-<cluster_name>."
  type        = string
  default     = null
}

variable "permissions_boundary_arn" {
  description = "A permissions boundary for both roles."
  type        = string
  default     = null
}

variable "features" {
  description = "What the policy allows beyond launching, by the names of `tenon iam --with`. The queue's permissions follow create_queue."
  type        = set(string)
  default     = ["aliases", "eks", "prices", "profiles"]

  validation {
    condition = length(setsubtract(var.features, [
      "aliases", "eks", "placement-groups", "prices", "profiles", "reservations", "zonal-shift",
    ])) == 0
    error_message = "Choose from aliases, eks, placement-groups, prices, profiles, reservations and zonal-shift."
  }
}

variable "kms_key_arns" {
  description = "The keys that node classes encrypt volumes with."
  type        = list(string)
  default     = []
}

variable "ssm_parameter_arns" {
  description = "Parameters of your own that node classes take image ids from."
  type        = list(string)
  default     = []
}

# The nodes' role

variable "create_node_role" {
  description = "Whether to create the nodes' role. If not, name yours in other_node_role_arns."
  type        = bool
  default     = true
}

variable "node_role_name" {
  description = "Unset: KarpenterNodeRole-<cluster_name>."
  type        = string
  default     = null
}

variable "node_policy_arns" {
  description = "Further policies for the nodes' role, by a name of your choice."
  type        = map(string)
  default     = {}
}

variable "other_node_role_arns" {
  description = "Existing roles that nodes may be launched with. Their access to the cluster is yours to grant."
  type        = list(string)
  default     = []

  validation {
    condition     = var.create_node_role || length(var.other_node_role_arns) > 0
    error_message = "Nodes need a role: set create_node_role, or name one in other_node_role_arns."
  }
}

variable "node_access_type" {
  description = "The type of the node role's access entry: EC2_LINUX, EC2_WINDOWS, or null for a cluster that has only the aws-auth ConfigMap."
  type        = string
  default     = "EC2_LINUX"
}

variable "create_spot_role" {
  description = "Whether to create Spot's service-linked role, of which an account has at most one."
  type        = bool
  default     = false
}

# Interruptions

variable "create_queue" {
  description = "Whether to create the interruption queue and its rules."
  type        = bool
  default     = true
}

variable "queue_name" {
  description = "Unset: the cluster's name."
  type        = string
  default     = null
}

# Discovery

variable "subnet_ids" {
  description = "Subnets to tag karpenter.sh/discovery=<cluster_name>."
  type        = list(string)
  default     = []
}

variable "security_group_ids" {
  description = "Security groups to tag in the same way."
  type        = list(string)
  default     = []
}

# The Helm release

variable "install_chart" {
  description = "Whether to install the chart. If not, give the output helm_values to whatever does."
  type        = bool
  default     = true
}

variable "image_repository" {
  description = "Where you pushed Tenon's image. Unset: the one that the chart was packaged with."
  type        = string
  default     = null
}

variable "chart" {
  description = "The chart's path or OCI address. Unset: the one beside this module."
  type        = string
  default     = null
}

variable "chart_version" {
  description = "The version of a chart that is not a path."
  type        = string
  default     = null
}

variable "release_name" {
  description = "The Helm release's name."
  type        = string
  default     = "karpenter"
}

variable "namespace" {
  description = "The controller's namespace, which is created if need be."
  type        = string
  default     = "kube-system"
}

variable "service_account" {
  description = "The controller's service account, which the chart creates."
  type        = string
  default     = "karpenter"
}

variable "values" {
  description = "Further Helm values, as YAML. They override the module's."
  type        = list(string)
  default     = []
}

variable "wait" {
  description = "Whether to wait until the controller is ready."
  type        = bool
  default     = true
}
