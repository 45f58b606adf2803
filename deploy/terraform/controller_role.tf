locals {
  features = concat(
    ["launch"],
    tolist(var.features),
    var.create_queue ? ["interruptions"] : [],
    length(var.kms_key_arns) > 0 ? ["kms-keys"] : [],
    length(var.ssm_parameter_arns) > 0 ? ["ssm-parameters"] : [],
  )

  statements = yamldecode(templatefile("${path.module}/permissions.yaml", {
    partition      = local.partition
    region         = local.region
    account        = local.account
    cluster        = var.cluster_name
    queue          = local.queue_name
    node_roles     = jsonencode(sort(concat(local.own_node_role_arns, var.other_node_role_arns)))
    kms_keys       = jsonencode(sort(var.kms_key_arns))
    ssm_parameters = jsonencode(sort(var.ssm_parameter_arns))
  }))

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      for statement in local.statements :
      { for key, value in statement : key => value if key != "For" }
      if contains(local.features, statement.For)
    ]
  })

  issuer = var.identity == "irsa" ? split(":oidc-provider/", var.oidc_provider_arn)[1] : ""
}

data "aws_iam_policy_document" "irsa" {
  count = var.identity == "irsa" ? 1 : 0

  statement {
    actions = ["sts:AssumeRoleWithWebIdentity"]

    principals {
      type        = "Federated"
      identifiers = [var.oidc_provider_arn]
    }
    condition {
      test     = "StringEquals"
      variable = "${local.issuer}:sub"
      values   = ["system:serviceaccount:${var.namespace}:${var.service_account}"]
    }
    condition {
      test     = "StringEquals"
      variable = "${local.issuer}:aud"
      values   = ["sts.amazonaws.com"]
    }
  }
}

data "aws_iam_policy_document" "pod_identity" {
  statement {
    actions = ["sts:AssumeRole", "sts:TagSession"]

    principals {
      type        = "Service"
      identifiers = ["pods.eks.amazonaws.com"]
    }
    condition {
      test     = "StringEquals"
      variable = "aws:RequestTag/eks-cluster-name"
      values   = [var.cluster_name]
    }
    condition {
      test     = "StringEquals"
      variable = "aws:RequestTag/kubernetes-namespace"
      values   = [var.namespace]
    }
    condition {
      test     = "StringEquals"
      variable = "aws:RequestTag/kubernetes-service-account"
      values   = [var.service_account]
    }
  }
}

resource "aws_iam_role" "controller" {
  name                 = coalesce(var.controller_role_name, "KarpenterControllerRole-${var.cluster_name}")
  assume_role_policy   = concat(data.aws_iam_policy_document.irsa[*].json, [data.aws_iam_policy_document.pod_identity.json])[0]
  permissions_boundary = var.permissions_boundary_arn
  tags                 = var.tags
}

resource "aws_iam_role_policy" "controller" {
  name   = "tenon"
  role   = aws_iam_role.controller.name
  policy = local.policy
}

resource "aws_eks_pod_identity_association" "controller" {
  count = var.identity == "pod-identity" ? 1 : 0

  cluster_name    = var.cluster_name
  namespace       = var.namespace
  service_account = var.service_account
  role_arn        = aws_iam_role.controller.arn
  tags            = var.tags
}
