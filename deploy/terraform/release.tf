locals {
  helm_values = yamlencode({
    serviceAccount = {
      name        = var.service_account
      annotations = var.identity == "irsa" ? { "eks.amazonaws.com/role-arn" = aws_iam_role.controller.arn } : {}
    }
    controller = {
      image = { repository = var.image_repository == null ? "" : var.image_repository }
      env   = [{ name = "AWS_REGION", value = local.region }]
    }
    settings = {
      clusterName       = var.cluster_name
      interruptionQueue = var.create_queue ? aws_sqs_queue.interruptions[0].name : ""
      enableZonalShift  = contains(var.features, "zonal-shift")
    }
  })
}

resource "helm_release" "tenon" {
  count = var.install_chart ? 1 : 0

  name             = var.release_name
  namespace        = var.namespace
  create_namespace = true
  chart            = coalesce(var.chart, "${path.module}/../../charts/tenon")
  version          = var.chart_version
  values           = concat([local.helm_values], var.values)
  wait             = var.wait

  # A pod that starts before its association exists never gets credentials.
  depends_on = [
    aws_eks_access_entry.node,
    aws_eks_pod_identity_association.controller,
    aws_iam_role_policy.controller,
    aws_iam_role_policy_attachment.node,
  ]
}
