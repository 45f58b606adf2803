# The parameters that the simulator takes, under their names on the wire. Any other is refused.
#
# A value is `text`, `int`, `number`, `bool` or `time`; `text` and `int` may have a range. `a|b`
# is a choice and `[x]` a list. A name that ends in `!` is required. Every EC2 action has DryRun.
shapes:
  - &filters [{Name!: text, Value!: [text]}]
  - &tags [{Key!: text 1..128, Value: text 0..256}]
  - &tag-specifications [{ResourceType!: text, Tag!: *tags}]
  - &switch enabled|disabled
  - &placement
    AvailabilityZone: text
    GroupId: text
    GroupName: text
    PartitionNumber: int 1..7
    Tenancy: default|dedicated|host
  - &disks
    - DeviceName!: text
      VirtualName: text
      NoDevice: text
      Ebs:
        DeleteOnTermination: bool
        Encrypted: bool
        Iops: int 100..256000
        KmsKeyId: text
        SnapshotId: text
        Throughput: int 125..2000
        VolumeInitializationRate: int 100..300
        VolumeSize: int 1..65536
        VolumeType: standard|io1|io2|gp2|gp3|sc1|st1
  - &interfaces
    - AssociatePublicIpAddress: bool
      ConnectionTrackingSpecification:
        TcpEstablishedTimeout: int 60..432000
        UdpStreamTimeout: int 60..180
        UdpTimeout: int 30..60
      DeleteOnTermination: bool
      Description: text
      DeviceIndex: int 0..255
      InterfaceType: interface|efa|efa-only
      Ipv4PrefixCount: int
      Ipv6AddressCount: int
      Ipv6PrefixCount: int
      NetworkCardIndex: int 0..255
      PrimaryIpv6: bool
      SecurityGroupId: [text]
      SubnetId: text
  - &launch
    BlockDeviceMapping: *disks
    CapacityReservationSpecification:
      CapacityReservationPreference: capacity-reservations-only|open|none
      CapacityReservationTarget: {CapacityReservationId: text}
    CpuOptions: {CoreCount: int, ThreadsPerCore: int 1..2, NestedVirtualization: *switch}
    EbsOptimized: bool
    EnclaveOptions: {Enabled: bool}
    IamInstanceProfile: {Arn: text, Name: text}
    ImageId: text
    InstanceMarketOptions: {MarketType: spot|capacity-block|interruptible-capacity-reservation}
    InstanceType: text
    KeyName: text
    MetadataOptions:
      HttpEndpoint: *switch
      HttpProtocolIpv6: *switch
      HttpPutResponseHopLimit: int 1..64
      HttpTokens: optional|required
      InstanceMetadataTags: *switch
    Monitoring: {Enabled: bool}
    NetworkInterface: *interfaces
    Placement: *placement
    SecurityGroupId: [text]
    TagSpecification: *tag-specifications
    UserData: text
  - &template {LaunchTemplateId: text, LaunchTemplateName: text 3..128, Version: text}
  - &page {Filter: *filters, MaxResults: int 5..1000, NextToken: text}
  - &profile {InstanceProfileName!: text 1..128}
  - &session {RoleArn!: text 20..2048, RoleSessionName!: text 2..64, DurationSeconds: int 900..43200}

ec2:
  CancelCapacityReservation: {CapacityReservationId!: text}
  CreateCapacityReservation:
    AvailabilityZone!: text
    ClientToken: text 1..64
    EndDate: time
    EndDateType: unlimited|limited
    InstanceCount!: int 1..1000
    InstanceMatchCriteria: open|targeted
    InstancePlatform!: text
    InstanceType!: text
    TagSpecifications: *tag-specifications
  CreateFleet:
    ClientToken: text 1..64
    Context: text
    LaunchTemplateConfigs!:
      - LaunchTemplateSpecification!: *template
        Overrides:
          - AvailabilityZone: text
            AvailabilityZoneId: text
            ImageId: text
            InstanceType: text
            MaxPrice: text
            Placement: *placement
            Priority: number
            SubnetId: text
    OnDemandOptions:
      AllocationStrategy: lowest-price|prioritized
      CapacityReservationOptions: {UsageStrategy: use-capacity-reservations-first|none}
    ReservedCapacityOptions: {ReservationType: [text]}
    SpotOptions:
      AllocationStrategy:
        lowest-price|diversified|capacity-optimized|capacity-optimized-prioritized|price-capacity-optimized
    TagSpecification: *tag-specifications
    TargetCapacitySpecification!:
      DefaultTargetCapacityType!: spot|on-demand|capacity-block|reserved-capacity
      TotalTargetCapacity!: int 1..10000
    Type: request|maintain|instant
  CreateLaunchTemplate:
    ClientToken: text 1..128
    LaunchTemplateData!: *launch
    LaunchTemplateName!: text 3..128
    TagSpecification: *tag-specifications
    VersionDescription: text 0..255
  CreatePlacementGroup:
    GroupName!: text 1..255
    PartitionCount: int 1..7
    SpreadLevel: host|rack
    Strategy!: cluster|spread|partition
    TagSpecification: *tag-specifications
  CreateSecurityGroup:
    GroupDescription!: text 1..255
    GroupName!: text 1..255
    TagSpecification: *tag-specifications
    VpcId: text
  CreateSubnet:
    AvailabilityZone!: text
    CidrBlock!: text
    TagSpecification: *tag-specifications
    VpcId!: text
  CreateTags: {ResourceId!: [text], Tag!: *tags}
  DeleteLaunchTemplate: {LaunchTemplateId: text, LaunchTemplateName: text 3..128}
  DeleteTags: {ResourceId!: [text], Tag: *tags}
  DescribeAvailabilityZones: {Filter: *filters, ZoneName: [text]}
  DescribeCapacityReservations: {<<: *page, CapacityReservationId: [text], MaxResults: int 1..1000}
  DescribeImages: {<<: *page, ImageId: [text], IncludeDeprecated: bool, Owner: [text]}
  DescribeInstances: {<<: *page, InstanceId: [text]}
  DescribeInstanceStatus: {<<: *page, IncludeAllInstances: bool, InstanceId: [text]}
  DescribeInstanceTypeOfferings:
    {<<: *page, LocationType: region|availability-zone|availability-zone-id}
  DescribeInstanceTypes: {<<: *page, InstanceType: [text], MaxResults: int 5..100}
  DescribeLaunchTemplates:
    {<<: *page, LaunchTemplateId: [text], LaunchTemplateName: [text 3..128], MaxResults: int 1..200}
  DescribePlacementGroups: {Filter: *filters, GroupId: [text], GroupName: [text]}
  DescribeSecurityGroups: {<<: *page, GroupId: [text]}
  DescribeSpotPriceHistory:
    <<: *page
    AvailabilityZone: text
    EndTime: time
    InstanceType: [text]
    MaxResults: int 1..2147483647
    ProductDescription: [text]
    StartTime: time
  DescribeSubnets: {<<: *page, SubnetId: [text]}
  DescribeVpcs: {<<: *page, VpcId: [text]}
  EnableImageDeprecation: {DeprecateAt!: time, ImageId!: text}
  RegisterImage:
    Architecture: i386|x86_64|arm64
    Description: text 0..255
    Name!: text 3..128
    RootDeviceName: text
    TagSpecification: *tag-specifications
  RunInstances:
    <<: *launch
    ClientToken: text 1..64
    LaunchTemplate: *template
    MaxCount!: int 1..10000
    MinCount!: int 1..10000
    SubnetId: text
  TerminateInstances: {InstanceId!: [text]}

iam:
  AddRoleToInstanceProfile: {<<: *profile, RoleName!: text 1..64}
  CreateInstanceProfile: {<<: *profile, Path: text 1..512, Tags: *tags}
  CreateRole: {AssumeRolePolicyDocument!: text, Path: text 1..512, RoleName!: text 1..64}
  DeleteInstanceProfile: *profile
  GetInstanceProfile: *profile
  GetRole: {RoleName!: text 1..64}
  ListInstanceProfiles: {Marker: text, MaxItems: int 1..1000, PathPrefix: text 1..512}
  RemoveRoleFromInstanceProfile: {<<: *profile, RoleName!: text 1..64}

sts:
  AssumeRole: {<<: *session, ExternalId: text 2..1224}
  AssumeRoleWithWebIdentity: {<<: *session, WebIdentityToken!: text 4..20000}
  GetCallerIdentity: {}

ssm:
  GetParameter: {Name!: text 1..2048, WithDecryption: bool}
  PutParameter:
    DataType: text
    Name!: text 1..2048
    Overwrite: bool
    Type: String|StringList|SecureString
    Value!: text

pricing:
  GetProducts:
    Filters: [{Field!: text, Type!: TERM_MATCH|EQUALS, Value!: text}]
    FormatVersion: text
    MaxResults: int 1..100
    NextToken: text
    ServiceCode!: text

sqs:
  DeleteMessage: {QueueUrl!: text, ReceiptHandle!: text}
  DeleteMessageBatch: {Entries!: [{Id!: text 1..80, ReceiptHandle!: text}], QueueUrl!: text}
  GetQueueUrl: {QueueName!: text, QueueOwnerAWSAccountId: text}
  ReceiveMessage:
    AttributeNames: [text]
    MaxNumberOfMessages: int 1..10
    MessageAttributeNames: [text]
    MessageSystemAttributeNames: [text]
    QueueUrl!: text
    VisibilityTimeout: int 0..43200
    WaitTimeSeconds: int 0..20
  SendMessage: {MessageBody!: text 1..1048576, QueueUrl!: text}

eks:
  DescribeCluster: {name!: text}

arc-zonal-shift:
  CancelZonalShift: {zonalShiftId!: text 6..36}
  GetManagedResource: {resourceIdentifier!: text 8..1024}
  StartZonalShift:
    awayFrom!: text 0..20
    comment!: text 0..128
    expiresIn!: text 2..5
    resourceIdentifier!: text 8..1024
