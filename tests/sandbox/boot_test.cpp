#include "sandbox/nodes/boot.hpp"

#include "tests/sandbox/fixture.hpp"

namespace tenon::sandbox {
namespace {

constexpr std::string_view al2023 = "amazon-eks-node-al2023-x86_64-standard";
constexpr std::string_view al2 = "amazon-eks-node-1.29";
constexpr std::string_view bottlerocket = "bottlerocket-aws-k8s-1.29-x86_64";
constexpr std::string_view windows = "Windows_Server-2022";

// `Y2E=` is the cluster's certificate authority.
std::string node_config(std::string_view more = "") {
  return fmt::format(R"(apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  cluster: {{name: demo, apiServerEndpoint: "https://api", certificateAuthority: Y2E=, cidr: 10.100.0.0/16}}
  {}
)",
                     more);
}

std::string mime(std::initializer_list<std::pair<std::string_view, std::string>> parts) {
  std::string text = "MIME-Version: 1.0\nContent-Type: multipart/mixed;\n boundary=\"//\"\n\n";
  for (const auto& [type, body] : parts)
    text += fmt::format("--//\nContent-Type: {}\n\n{}\n", type, body);
  return text + "--//--\n";
}

std::string replaced(std::string text, std::string_view old_text, std::string_view new_text) {
  return text.replace(text.find(old_text), old_text.size(), new_text);
}

struct Boot : testing::Test {
  Result<BootedNode> start(std::string_view image_name, std::string user_data,
                           std::string_view type = "m5.large") {
    instance.spec.user_data = std::move(user_data);
    instance.type = world.account.options.catalog->find(type);
    for (const auto& [id, image] : world.account.images) {
      if (image.name.starts_with(image_name)) instance.spec.image_id = id;
    }
    return boot(world.account, instance);
  }

  World world{{.cluster = {.endpoint = "https://api", .ca = "ca"}}};
  Instance& instance = world.launch();
};

TEST_F(Boot, EveryFormatGivesItsLabelsTaintsAndReservations) {
  const std::string flags =
      R"(--node-labels="team=a,tier=" --register-with-taints="gpu=yes:NoSchedule,new:NoExecute" )"
      R"(--max-pods=20 --kube-reserved="memory=1Gi" --eviction-hard "memory.available<77Mi")";
  const std::string script = fmt::format(R"(#!/bin/bash -xe
exec > >(tee /var/log/user-data.log) 2>&1
# It's not /etc/eks/bootstrap.sh other
export CA='Y2E='
/etc/eks/bootstrap.sh 'de'mo --apiserver-endpoint "https://api" --b64-cluster-ca "${{CA}}" \
  --use-max-pods false --kubelet-extra-args '{}'
)",
                                         flags);
  world.ec2("RegisterImage&Name=my-own");
  const std::pair<std::string_view, std::string> cases[] = {
      {al2023, mime({{"text/x-shellscript", "#!/bin/sh\necho hello"},
                     {"application/node.eks.aws",
                      node_config("kubelet: {config: {maxPods: 5, kubeReserved: {memory: 1Gi}}}")},
                     {"application/node.eks.aws", node_config(R"(kubelet:
    flags: ['--node-labels="team=a,tier="']
    config:
      maxPods: 20
      evictionHard: {memory.available: 77Mi}
      registerWithTaints: [{key: gpu, value: "yes", effect: NoSchedule}, {key: new, effect: NoExecute}])")}})},
      {al2, mime({{"text/x-shellscript; charset=\"us-ascii\"", script}})},
      {"my-own", script},
      {bottlerocket, R"([settings.kubernetes]
cluster-name = "demo"
api-server = "https://api"
cluster-certificate = "Y2E="
max-pods = 20
node-labels = {team = "a", tier = ""}
node-taints = {gpu = ["yes:NoSchedule"], new = [":NoExecute"]}
kube-reserved.memory = "1Gi"
eviction-hard."memory.available" = "77Mi")"},
      {windows, fmt::format(R"(<powershell>
Write-Host 'it''s starting'
[string]$Script = "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1"
& $Script -EKSClusterName 'demo' -APIServerEndpoint 'https://api' `
  -Base64ClusterCA 'Y2E=' -KubeletExtraArgs '{}'
</powershell>)",
                            flags)},
  };
  for (const auto& [image, user_data] : cases) {
    SCOPED_TRACE(image);
    const Result<BootedNode> node = start(image, user_data);
    ASSERT_TRUE(node) << node.error().message;
    EXPECT_EQ(api::lookup(node->labels, "team"), "a");
    EXPECT_EQ(api::lookup(node->labels, "tier"), "");
    EXPECT_EQ(api::lookup(node->labels, "kubernetes.io/os"),
              image == windows ? "windows" : "linux");
    EXPECT_EQ(node->taints, (std::vector<api::Taint>{{"gpu", "yes", api::Effect::no_schedule},
                                                     {"new", "", api::Effect::no_execute}}));
    EXPECT_EQ(node->allocatable.get("pods"), 20);
    EXPECT_EQ(node->allocatable.get("memory") >> 20, 7577 - 1024 - 77);
  }
}

TEST_F(Boot, WrongUserDataGivesNoNode) {
  const struct {
    std::string_view image;
    std::string user_data;
    const char* cause;
  } cases[] = {
      {al2023, "", "no NodeConfig"},
      {al2023, mime({{"text/x-shellscript", node_config()}}), "no NodeConfig"},
      {al2023, replaced(mime({{"application/node.eks.aws", node_config()}}), "--//--", ""),
       "closing boundary"},
      {al2023, replaced(node_config(), ", cidr: 10.100.0.0/16", ""), "cidr"},
      {al2023, replaced(node_config(), "demo", "other"), "cluster's name"},
      {al2023, replaced(node_config(), "//api", "//elsewhere"), "API server"},
      {al2023, replaced(node_config(), "Y2E=", "WTJFPQ=="), "certificate authority"},
      {al2023, node_config("kubelet: {flags: [--node-labels=node-role.kubernetes.io/worker=]}"),
       "refuses the label"},
      {al2023, node_config("kubelet: {flags: [--node-labels=a=b c]}"), "no argument"},
      {al2023, node_config("kubelet: {flags: [--register-with-taints=a=b]}"), "effect"},
      {al2023, node_config("kubelet: {config: {maxPods: many}}"), "maxPods"},
      {al2023, node_config("kubelet: {config: {systemReserved: {memory: 8Gi}}}"), "more memory"},
      {al2, node_config(), "no shell script"},
      {al2, "#!/bin/bash\necho /etc/eks/bootstrap.sh demo", "no shell script"},
      {al2, "#!/bin/bash\n/etc/eks/bootstrap.sh demo --use-max-pods=false", "wants a space"},
      {al2, "#!/bin/bash\n/etc/eks/bootstrap.sh 'demo", "never closed"},
      {bottlerocket, node_config(), "not TOML"},
      {bottlerocket, "[settings.kubernetes]", "cluster-name"},
      {windows, "Start-EKSBootstrap.ps1 -EKSClusterName demo", "<powershell>"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.user_data);
    const Result<BootedNode> node = start(c.image, c.user_data);
    ASSERT_FALSE(node);
    EXPECT_TRUE(node.error().message.contains(c.cause)) << node.error().message;
  }
  instance.spec.profile.clear();
  EXPECT_FALSE(start(al2023, node_config()));
}

TEST_F(Boot, AllocatableFollowsTheHardware) {
  const struct {
    std::string_view image;
    const char* type;
    const char* config;
    const char* want;
  } cases[] = {
      {al2023, "m5.large", "",
       "cpu=1930m, ephemeral-storage=17Gi, memory=6903Mi, pods=29, vpc.amazonaws.com/pod-eni=9"},
      {"amazon-eks-node-al2023-arm64-standard", "a1.medium", "",
       "cpu=940m, ephemeral-storage=17Gi, memory=1392Mi, pods=8, vpc.amazonaws.com/pod-eni=10"},
      {al2023, "t3.large",
       "kubelet: {config: {podsPerCore: 4, evictionHard: {nodefs.available: 100%}}}",
       "cpu=1930m, ephemeral-storage=19Gi, memory=6837Mi, pods=8"},
      {al2023, "m5d.large", "instance: {localStorage: {strategy: RAID0}}",
       "cpu=1930m, ephemeral-storage=66426258176, memory=6903Mi, pods=29, "
       "vpc.amazonaws.com/pod-eni=9"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.type);
    EXPECT_EQ(api::describe(start(c.image, node_config(c.config), c.type).value().allocatable),
              c.want);
  }
}

TEST_F(Boot, ANodeMayHaveOtherMemoryThanTheFormulaSays) {
  EXPECT_EQ(start(al2023, node_config(), "i4i.32xlarge").value().allocatable.get("memory") >> 20,
            961'470);
  instance.real_memory_mib = 1'015'885;
  EXPECT_EQ(start(al2023, node_config(), "i4i.32xlarge").value().allocatable.get("memory") >> 20,
            1'007'423);
}

TEST_F(Boot, AGpuShowsOnlyWithItsDrivers) {
  const auto gpus = [&](std::string_view image) {
    return start(image, node_config(), "g4dn.12xlarge").value().devices.get("nvidia.com/gpu");
  };
  EXPECT_EQ(gpus("amazon-eks-node-al2023-x86_64-nvidia"), 4);
  EXPECT_EQ(gpus(al2023), 0);
}

}  // namespace
}  // namespace tenon::sandbox
