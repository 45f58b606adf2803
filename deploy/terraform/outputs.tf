output "controller_role_arn" {
  description = "The controller's role."
  value       = aws_iam_role.controller.arn
}

output "controller_policy" {
  description = "Its policy, as `tenon iam` prints it."
  value       = local.policy
}

output "node_role_name" {
  description = "For an EC2NodeClass's role."
  value       = one(aws_iam_role.node[*].name)
}

output "node_role_arn" {
  description = "For the aws-auth ConfigMap, where there is no access entry."
  value       = one(aws_iam_role.node[*].arn)
}

output "instance_profile_name" {
  description = "For an EC2NodeClass's instanceProfile. It is made only without the feature profiles."
  value       = one(aws_iam_instance_profile.node[*].name)
}

output "queue_name" {
  description = "The interruption queue."
  value       = one(aws_sqs_queue.interruptions[*].name)
}

output "helm_values" {
  description = "The values that connect the chart to all this, as YAML."
  value       = local.helm_values
}
