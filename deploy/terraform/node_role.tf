locals {
  node_role_name = coalesce(var.node_role_name, "KarpenterNodeRole-${var.cluster_name}")
  # Spelt out, so that a plan can show the controller's policy before the role exists.
  own_node_role_arns = var.create_node_role ? ["arn:${local.partition}:iam::${local.account}:role/${local.node_role_name}"] : []

  node_policies = merge({
    for name in ["AmazonEC2ContainerRegistryReadOnly", "AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy"] :
    name => "arn:${local.partition}:iam::aws:policy/${name}"
  }, var.node_policy_arns)
}

data "aws_iam_policy_document" "node" {
  statement {
    actions = ["sts:AssumeRole"]

    principals {
      type        = "Service"
      identifiers = ["ec2.${data.aws_partition.current.dns_suffix}"]
    }
  }
}

resource "aws_iam_role" "node" {
  count = var.create_node_role ? 1 : 0

  name                 = local.node_role_name
  assume_role_policy   = data.aws_iam_policy_document.node.json
  permissions_boundary = var.permissions_boundary_arn
  tags                 = var.tags
}

resource "aws_iam_role_policy_attachment" "node" {
  for_each = var.create_node_role ? local.node_policies : {}

  role       = aws_iam_role.node[0].name
  policy_arn = each.value
}

# For classes that set instanceProfile, where the controller may not make its own.
resource "aws_iam_instance_profile" "node" {
  count = var.create_node_role && !contains(var.features, "profiles") ? 1 : 0

  name = local.node_role_name
  role = aws_iam_role.node[0].name
  tags = var.tags
}

resource "aws_eks_access_entry" "node" {
  count = var.create_node_role && var.node_access_type != null ? 1 : 0

  cluster_name  = var.cluster_name
  principal_arn = aws_iam_role.node[0].arn
  type          = var.node_access_type
  tags          = var.tags
}

resource "aws_iam_service_linked_role" "spot" {
  count = var.create_spot_role ? 1 : 0

  aws_service_name = "spot.amazonaws.com"
  tags             = var.tags
}
