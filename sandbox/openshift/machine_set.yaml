# A standalone cluster has one of these in each zone.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata: {name: $NAME-worker-$ZONE, namespace: openshift-machine-api}
spec:
  replicas: 0
  template:
    metadata:
      labels: {machine.openshift.io/cluster-api-machine-role: worker}
    spec:
      providerSpec:
        value:
          kind: AWSMachineProviderConfig
          instanceType: m6i.xlarge
          ami: {id: $IMAGE}
          iamInstanceProfile: {id: $NAME-worker-profile}
          placement: {region: us-east-1, availabilityZone: $ZONE}
          subnet:
            filters: [{name: "tag:Name", values: [$NAME-private-$ZONE]}]
          securityGroups:
            - filters: [{name: "tag:Name", values: [$NAME-node]}]
            - filters: [{name: "tag:Name", values: [$NAME-lb]}]
          blockDevices:
            - ebs: {encrypted: true, iops: 0, kmsKey: {arn: ""}, volumeSize: 120, volumeType: gp3}
          tags: [{name: kubernetes.io/cluster/$NAME, value: owned}]
          userDataSecret: {name: worker-user-data}
