{{- if include "tenon.requestsCredentials" . }}
{{- $fullname := include "tenon.fullname" . }}
apiVersion: cloudcredential.openshift.io/v1
kind: CredentialsRequest
metadata:
  name: {{ printf "%s-%s" .Release.Namespace $fullname | quote }}
  namespace: openshift-cloud-credential-operator
  {{- include "tenon.marks" (dict "root" .) | nindent 2 }}
spec:
  secretRef:
    name: {{ print $fullname "-aws-credentials" | quote }}
    namespace: {{ .Release.Namespace | quote }}
  serviceAccountNames: [{{ include "tenon.serviceAccount" . | quote }}]
  {{- if (.Values.openshift).roleARN }}
  cloudTokenPath: /etc/tenon/identity/token
  {{- end }}
  providerSpec:
    apiVersion: cloudcredential.openshift.io/v1
    kind: AWSProviderSpec
    {{- with (.Values.openshift).roleARN }}
    stsIAMRoleARN: {{ quote . }}
    {{- end }}
    statementEntries:
      - effect: Allow
        resource: '*'
        action:
          - ec2:DescribeCapacityReservations
          - ec2:DescribeImages
          - ec2:DescribeInstanceStatus
          - ec2:DescribeInstanceTypeOfferings
          - ec2:DescribeInstanceTypes
          - ec2:DescribeInstances
          - ec2:DescribeLaunchTemplates
          - ec2:DescribePlacementGroups
          - ec2:DescribeSecurityGroups
          - ec2:DescribeSpotPriceHistory
          - ec2:DescribeSubnets
          - pricing:GetProducts
      {{- if not .Values.dryRun }}
      - effect: Allow
        resource: '*'
        action: [ec2:CreateFleet, ec2:CreateLaunchTemplate, ec2:RunInstances]
      - effect: Allow
        resource: '*'
        action: [ec2:CreateTags]
        policyCondition:
          StringLike: {ec2:CreateAction: '*'}
      - effect: Allow
        resource: '*'
        action: [ec2:CreateTags, ec2:DeleteLaunchTemplate, ec2:TerminateInstances]
        policyCondition:
          StringLike: {aws:ResourceTag/karpenter.k8s.aws/ec2nodeclass: '*'}
      - effect: Allow
        resource: '*'
        action: [iam:PassRole]
        policyCondition:
          StringLike: {iam:PassedToService: 'ec2.amazonaws.com*'}
      # For disks that are encrypted with your own key.
      - effect: Allow
        resource: '*'
        action: [kms:CreateGrant, kms:Decrypt, kms:DescribeKey, kms:GenerateDataKeyWithoutPlaintext, kms:ReEncrypt*]
        policyCondition:
          StringLike: {kms:ViaService: 'ec2.*'}
      {{- with (.Values.settings).interruptionQueue }}
      - effect: Allow
        resource: {{ printf "arn:*:sqs:*:*:%s" (tpl . $) | quote }}
        action: [sqs:DeleteMessage, sqs:GetQueueUrl, sqs:ReceiveMessage]
      {{- end }}
      {{- end }}
{{- end }}
