# Every statement that the controller's IAM policy can have. `tenon iam` and the Terraform module
# both fill in this template, and keep the statements whose `For` is a feature in use.
- For: launch
  Sid: Describe
  Effect: Allow
  Action:
    - ec2:DescribeImages
    - ec2:DescribeInstanceStatus
    - ec2:DescribeInstanceTypeOfferings
    - ec2:DescribeInstanceTypes
    - ec2:DescribeInstances
    - ec2:DescribeLaunchTemplates
    - ec2:DescribeSecurityGroups
    - ec2:DescribeSpotPriceHistory
    - ec2:DescribeSubnets
  Resource: "*"
  Condition:
    StringLike: {"aws:RequestedRegion": "${region}"}

# Subnets and security groups may be shared by another account.
- For: launch
  Sid: LaunchWith
  Effect: Allow
  Action: [ec2:CreateFleet, ec2:RunInstances]
  Resource:
    - "arn:${partition}:ec2:${region}::image/*"
    - "arn:${partition}:ec2:${region}::snapshot/*"
    - "arn:${partition}:ec2:${region}:*:security-group/*"
    - "arn:${partition}:ec2:${region}:*:subnet/*"

- For: launch
  Sid: UseOwnTemplates
  Effect: Allow
  Action: [ec2:CreateFleet, ec2:DeleteLaunchTemplate, ec2:RunInstances]
  Resource: "arn:${partition}:ec2:${region}:${account}:launch-template/*"
  Condition:
    StringEquals: {"aws:ResourceTag/kubernetes.io/cluster/${cluster}": owned}
    "Null": {"aws:ResourceTag/karpenter.sh/nodepool": "false"}

- For: launch
  Sid: CreateOnlyWithTheClustersTag
  Effect: Allow
  Action: [ec2:CreateFleet, ec2:CreateLaunchTemplate, ec2:RunInstances]
  Resource:
    - "arn:${partition}:ec2:${region}:${account}:fleet/*"
    - "arn:${partition}:ec2:${region}:${account}:instance/*"
    - "arn:${partition}:ec2:${region}:${account}:launch-template/*"
    - "arn:${partition}:ec2:${region}:${account}:network-interface/*"
    - "arn:${partition}:ec2:${region}:${account}:spot-instances-request/*"
    - "arn:${partition}:ec2:${region}:${account}:volume/*"
  Condition:
    StringEquals: {"aws:RequestTag/kubernetes.io/cluster/${cluster}": owned}

- For: launch
  Sid: TagAtCreation
  Effect: Allow
  Action: [ec2:CreateTags]
  Resource: "arn:${partition}:ec2:${region}:${account}:*"
  Condition:
    StringEquals:
      ec2:CreateAction: [CreateFleet, CreateLaunchTemplate, RunInstances]

- For: launch
  Sid: NameOwnInstances
  Effect: Allow
  Action: [ec2:CreateTags]
  Resource: "arn:${partition}:ec2:${region}:${account}:instance/*"
  Condition:
    StringEquals: {"aws:ResourceTag/kubernetes.io/cluster/${cluster}": owned}
    "Null": {"aws:ResourceTag/karpenter.sh/nodepool": "false"}
    ForAllValues:StringEquals:
      aws:TagKeys: [Name, "eks:eks-cluster-name", karpenter.sh/nodeclaim]

- For: launch
  Sid: TerminateOwnInstances
  Effect: Allow
  Action: [ec2:TerminateInstances]
  Resource: "arn:${partition}:ec2:${region}:${account}:instance/*"
  Condition:
    StringEquals: {"aws:ResourceTag/kubernetes.io/cluster/${cluster}": owned}
    "Null": {"aws:ResourceTag/karpenter.sh/nodepool": "false"}

- For: launch
  Sid: PassNodeRoles
  Effect: Allow
  Action: [iam:PassRole]
  Resource: ${node_roles}
  Condition:
    StringEquals:
      iam:PassedToService: [ec2.amazonaws.com, ec2.amazonaws.com.cn]

- For: eks
  Sid: DescribeCluster
  Effect: Allow
  Action: [eks:DescribeCluster]
  Resource: "arn:${partition}:eks:${region}:${account}:cluster/${cluster}"

- For: prices
  Sid: ReadPrices
  Effect: Allow
  Action: [pricing:GetProducts]
  Resource: "*"

- For: aliases
  Sid: ReadPublicParameters
  Effect: Allow
  Action: [ssm:GetParameter]
  Resource: "arn:${partition}:ssm:${region}::parameter/aws/service/*"

- For: profiles
  Sid: ReadProfiles
  Effect: Allow
  Action: [iam:GetInstanceProfile, iam:ListInstanceProfiles]
  Resource: "*"

# Older releases of Karpenter made theirs with no path.
- For: profiles
  Sid: ManageOwnProfiles
  Effect: Allow
  Action:
    - iam:AddRoleToInstanceProfile
    - iam:CreateInstanceProfile
    - iam:DeleteInstanceProfile
    - iam:RemoveRoleFromInstanceProfile
    - iam:TagInstanceProfile
  Resource:
    - "arn:${partition}:iam::${account}:instance-profile/karpenter/${region}/${cluster}/*"
    - "arn:${partition}:iam::${account}:instance-profile/${cluster}_*"

- For: interruptions
  Sid: ReadInterruptions
  Effect: Allow
  Action: [sqs:DeleteMessage, sqs:GetQueueUrl, sqs:ReceiveMessage]
  Resource: "arn:${partition}:sqs:${region}:${account}:${queue}"

- For: reservations
  Sid: DescribeReservations
  Effect: Allow
  Action: [ec2:DescribeCapacityReservations]
  Resource: "*"

- For: reservations
  Sid: LaunchIntoReservations
  Effect: Allow
  Action: [ec2:CreateFleet, ec2:RunInstances]
  Resource: "arn:${partition}:ec2:${region}:*:capacity-reservation/*"

- For: placement-groups
  Sid: DescribePlacementGroups
  Effect: Allow
  Action: [ec2:DescribePlacementGroups]
  Resource: "*"

- For: placement-groups
  Sid: LaunchIntoPlacementGroups
  Effect: Allow
  Action: [ec2:CreateFleet, ec2:RunInstances]
  Resource: "arn:${partition}:ec2:${region}:*:placement-group/*"

- For: zonal-shift
  Sid: ReadZonalShifts
  Effect: Allow
  Action: [arc-zonal-shift:GetManagedResource]
  Resource: "*"
  Condition:
    StringLike:
      arc-zonal-shift:ResourceIdentifier: "arn:${partition}:eks:${region}:${account}:cluster/${cluster}"

- For: ssm-parameters
  Sid: ReadOwnParameters
  Effect: Allow
  Action: [ssm:GetParameter]
  Resource: ${ssm_parameters}

- For: kms-keys
  Sid: EncryptVolumes
  Effect: Allow
  Action:
    - kms:CreateGrant
    - kms:Decrypt
    - kms:DescribeKey
    - kms:GenerateDataKeyWithoutPlaintext
    - kms:ReEncryptFrom
    - kms:ReEncryptTo
  Resource: ${kms_keys}
  Condition:
    StringLike: {"kms:ViaService": "ec2.${region}.*"}
