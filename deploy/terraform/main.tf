data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}
data "aws_region" "current" {}

locals {
  account   = data.aws_caller_identity.current.account_id
  partition = data.aws_partition.current.partition
  region    = data.aws_region.current.region
}

# These count by position, since ids that the same apply creates cannot be keys.
resource "aws_ec2_tag" "subnet" {
  count = length(var.subnet_ids)

  resource_id = var.subnet_ids[count.index]
  key         = "karpenter.sh/discovery"
  value       = var.cluster_name
}

resource "aws_ec2_tag" "security_group" {
  count = length(var.security_group_ids)

  resource_id = var.security_group_ids[count.index]
  key         = "karpenter.sh/discovery"
  value       = var.cluster_name
}
