# What a new cluster has besides Kubernetes' own objects. Nodes are told this address for DNS.
apiVersion: v1
kind: Service
metadata: {name: kube-dns, namespace: kube-system}
spec:
  clusterIP: 10.100.0.10
  ports: [{name: dns, port: 53, protocol: UDP}]
