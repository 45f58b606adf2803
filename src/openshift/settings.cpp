#include "openshift/settings.hpp"

namespace tenon::openshift {

void add_flags(Flags& flags, Settings& settings) {
  flags.add("--hosted-control-plane-namespace", settings.control_plane_namespace,
            "Serve the hosted OpenShift cluster whose control plane is in this namespace");
  flags.add("--management-kubeconfig", settings.management_kubeconfig,
            "Reaches the cluster with that namespace; inside one of its pods, none is needed");
  flags.add("--disable-certificate-approval", settings.disable_approval,
            "On OpenShift, leave the nodes' certificate requests to another approver");
  flags.add("--node-dns-domains", settings.node_domains,
            "The VPC's custom DHCP domains, in which nodes may have names, separated by commas");
}

}  // namespace tenon::openshift
