// The pure parts: hashes, sizes, user data, the choice of offerings, endpoints and settings.
#include "api/overlays.hpp"
#include "aws/endpoints.hpp"
#include "aws/launch_plan.hpp"
#include "aws/mime.hpp"
#include "aws/offline_catalog.hpp"
#include "aws/user_data.hpp"
#include "base/yaml.hpp"
#include "tests/aws/rig.hpp"

namespace tenon::aws {
namespace {

const OfflineCatalog& offline() {
  static const OfflineCatalog catalog;
  return catalog;
}

TEST(ClassHash, EqualsKarpenters) {
  EXPECT_EQ(class_with(R"({role: node, tags: {a: b}, blockDeviceMappings:
                [{deviceName: /dev/xvda, ebs: {encrypted: false, volumeSize: 100Gi}}]})")
                .hash("Y2E="),
            "17113541944809238469");
  EXPECT_EQ(class_with(R"({role: role-1, userData: userdata-test-1, context: fake-context,
      amiFamily: Custom, tags: {keyTag-1: valueTag-1, keyTag-2: valueTag-2},
      associatePublicIPAddress: false, detailedMonitoring: false,
      metadataOptions: {httpEndpoint: disabled, httpTokens: optional},
      blockDeviceMappings: [{deviceName: map-device-2}, {deviceName: map-device-1, ebs: {
        deleteOnTermination: false, encrypted: false, iops: 0, kmsKeyID: fakeKMSKeyID,
        snapshotID: fakeSnapshot, throughput: 0, volumeSize: 2G, volumeType: standard}}]})")
                .hash("test-ca-bundle"),
            "2608468723537941485");
}

TEST(ClassHash, IgnoresSelectorsAndSpelling) {
  const auto disk = [](std::string_view size) {
    return class_with(fmt::format("blockDeviceMappings: [{{ebs: {{volumeSize: {}}}}}]", size))
        .spec_hash;
  };
  EXPECT_EQ(disk("1024Gi"), disk("1Ti"));
  EXPECT_EQ(disk("2000G"), disk("2T"));
  EXPECT_NE(disk("1000Gi"), disk("1Ti"));
  EXPECT_EQ(class_with("{subnetSelectorTerms: [{id: subnet-1}], amiFamily: AL2023}").spec_hash,
            class_with().spec_hash);
}

TEST(Catalog, PredictsWhatTheKubeletReports) {
  const struct {
    const char *type, *spec, *resource, *allocatable;
  } cases[] = {
      {"m5.large", "{}", "cpu", "1930m"},
      {"m5.large", "{}", "memory", "6903Mi"},
      {"m5.large", "{}", "pods", "29"},
      {"m5.large", "{}", "ephemeral-storage", "17Gi"},
      {"m5.large", "{}", "vpc.amazonaws.com/pod-eni", "9"},
      {"m6g.large", "{}", "memory", "6844Mi"},
      {"i4i.32xlarge", "{}", "memory", "961470Mi"},
      {"p4d.24xlarge", "{}", "nvidia.com/gpu", "8"},
      {"inf2.24xlarge", "{}", "aws.amazon.com/neuroncore", "12"},
      {"m5.large", "kubelet: {maxPods: 110}", "memory", "6903Mi"},
      {"m5.large", "{amiFamily: Bottlerocket, kubelet: {maxPods: 110}}", "memory", "6012Mi"},
      {"m5.large", "kubelet: {podsPerCore: 4}", "pods", "8"},
      {"m5.large", "{amiFamily: Bottlerocket, kubelet: {podsPerCore: 4}}", "pods", "29"},
      {"m5.large", "kubelet: {systemReserved: {cpu: 100m}, kubeReserved: {cpu: 200m}}", "cpu",
       "1700m"},
      {"m5.large", "kubelet: {evictionHard: {memory.available: 100%}}", "memory", "7003Mi"},
      {"m5.large", "kubelet: {kubeReserved: {memory: 1Ti}}", "memory", "0"},
      {"m5.large", "amiFamily: Windows2022", "vpc.amazonaws.com/PrivateIPv4Address", "9"},
      {"m5.large", "amiFamily: Windows2022", "ephemeral-storage", "44Gi"},
      {"m5d.large", "instanceStorePolicy: RAID0", "ephemeral-storage", "66426258176"},
      {"m5.large",
       "{amiFamily: Custom, blockDeviceMappings: [{ebs: {volumeSize: 10Gi}}, {ebs: {volumeSize: "
       "100Gi}}]}",
       "ephemeral-storage", "89Gi"},
      {"m5.large", "blockDeviceMappings: [{rootVolume: true}]", "ephemeral-storage", "17Gi"},
  };
  const OfflineCatalog few(
      {.prices = api::parse_price_list("instance_type,on_demand\nm5.large,1\nm6g.large,1\ni4i."
                                       "32xlarge,1\np4d.24xlarge,1\ninf2.24xlarge,1\nm5d.large,1\n")
                     .value()});
  for (const auto& c : cases) {
    SCOPED_TRACE(fmt::format("{} {} {}", c.type, c.spec, c.resource));
    const api::Catalog catalog = few.for_class(class_with(c.spec));
    EXPECT_EQ(api::format_amount(c.resource, catalog.find(c.type)->allocatable.get(c.resource)),
              c.allocatable);
  }
}

TEST(Catalog, LabelsEveryKindOfName) {
  const api::Catalog catalog = offline().for_class();
  EXPECT_TRUE(std::ranges::is_sorted(catalog.types, {}, &api::InstanceType::name));
  const struct {
    const char *type, *label;
    std::optional<std::string_view> value;
  } cases[] = {
      {"u-6tb1.56xlarge", "category", "u"},
      {"u-6tb1.56xlarge", "generation", "1"},
      {"u7in-16tb.224xlarge", "generation", "7"},
      {"inf2.xlarge", "category", "inf"},
      {"inf2.xlarge", "accelerator-name", "inferentia2"},
      {"c7i-flex.large", "capability-flex", "true"},
      {"m5.metal", "hypervisor", ""},
      {"g4dn.xlarge", "gpu-memory", "16384"},
      {"m5.large", "gpu-count", std::nullopt},
      {"d2.xlarge", "local-nvme", std::nullopt},
      {"c6in.32xlarge", "network-bandwidth", "200000"},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(api::lookup(*catalog.find(c.type)->labels,
                          fmt::format("karpenter.k8s.aws/instance-{}", c.label)),
              c.value)
        << c.type << ' ' << c.label;
  }
}

TEST(Catalog, ListsButDoesNotOfferWhatTheClassCannotLaunch) {
  const struct {
    const char *spec, *offered, *refused;
  } cases[] = {
      {"{}", "m6g.large", "a1.large"},
      {"amiSelectorTerms: [{alias: windows2022@latest}]", "m5.large", "m6g.large"},
      {"amiSelectorTerms: [{alias: al2@latest}]", "g4dn.xlarge", "g5g.xlarge"},
      {"connectionTracking: {udpTimeout: 30}", "m5.large", "m4.large"},
      {"cpuOptions: {nestedVirtualization: enabled}", "m8i.large", "m5.large"},
      {"networkInterfaces: [{interfaceType: interface}, {networkCardIndex: 1, interfaceType: "
       "efa-only}]",
       "p4d.24xlarge", "m5.large"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.spec);
    const api::Catalog catalog = offline().for_class(class_with(c.spec));
    EXPECT_TRUE(catalog.find(c.offered)->offerings.at(0).available);
    EXPECT_FALSE(catalog.find(c.refused)->offerings.at(0).available);
  }
}

TEST(Catalog, ATypeWithNoPriceIsUsableOnceAnOverlayNamesIt) {
  api::Catalog plain = offline().for_class();
  plain.types = {*plain.find("m5.large")};
  for (api::Offering& each : plain.types[0].offerings) {
    each.available = false;
    each.lacks_only_price = true;
  }
  const auto usable = [&](std::string_view key, std::string_view value) {
    api::NodeOverlay overlay{.price = api::PriceRule{.factor = 0, .dollars = 1, .replaces = true}};
    overlay.requirements.add(
        api::Expression{std::string(key), api::Operator::in, {std::string(value)}});
    const std::vector<api::OverlayPtr> all{std::make_shared<api::NodeOverlay>(overlay)};
    return api::overlaid(std::make_shared<api::Catalog>(plain), {}, all)
        ->types[0]
        .offerings[0]
        .available;
  };
  EXPECT_TRUE(usable(api::label::instance_type, "m5.large"));
  EXPECT_FALSE(usable(api::label::arch, "amd64"));
}

TEST(Catalog, MarksPricesThatAreEstimates) {
  const auto offerings = [](OfflineOptions options) {
    options.zones = {"one"};
    std::string text;
    const api::Catalog catalog = OfflineCatalog(std::move(options)).for_class();
    for (const api::Offering& each : catalog.find("m5.large")->offerings) {
      text += fmt::format("{} {}{};", name_of(each.market->capacity_type), each.price_micros,
                          each.estimated ? "?" : "");
    }
    return text;
  };
  EXPECT_EQ(offerings({}), "spot 38400?;on-demand 96000;");
  EXPECT_EQ(offerings({.region = "eu-west-1"}), "spot 38400?;on-demand 96000?;");
  EXPECT_EQ(
      offerings({.prices = *api::parse_price_list("instance_type,on_demand,spot\nm5.large,1,0.5")}),
      "spot 500000;on-demand 1000000;");
  EXPECT_EQ(
      offerings({.prices = *api::parse_price_list("instance_type,on_demand,spot\nm5.large,1,")}),
      "on-demand 1000000;");
}

TEST(LaunchPlan, NarrowsWhatTheClaimAllows) {
  const api::Catalog catalog =
      OfflineCatalog({.zones = {"a"},
                      .prices = *api::parse_price_list(
                          "instance_type,on_demand,spot\nm5.large,1,0.4\nm5.xlarge,2,1.5\n"
                          "c5.large,1.1,\ng4dn.xlarge,1.8,0.3\nm5.metal,9,8")})
          .for_class();
  const auto types = [](std::string_view list, std::string_view more = "") {
    return fmt::format(
        "requirements: [{{key: node.kubernetes.io/instance-type, operator: In, values: {}{}}}]",
        list, more);
  };
  const std::pair<std::string, std::string_view> cases[] = {
      {"requirements: []", "spot m5.large"},
      {types("[c5.large, m5.xlarge]"), "on-demand c5.large m5.xlarge"},
      {types("[g4dn.xlarge, m5.large, m5.metal]"), "spot g4dn.xlarge m5.large"},
      {types("[m5.metal]"), "spot m5.metal"},
      {types("[m5.large, m5.xlarge, m5.metal]", ", minValues: 3"),
       "spot m5.large m5.metal m5.xlarge"},
      {types("[m5.large, r5.large]", ", minValues: 2"),
       "node.kubernetes.io/instance-type has 1 values"},
      {"resources: {requests: {nvidia.com/gpu: 1}}", "spot g4dn.xlarge"},
      {"resources: {requests: {cpu: 1000}}", "no instance type meets"},
      {"requirements: [{key: topology.kubernetes.io/zone, operator: In, values: [b]}]",
       "every instance type"},
      {"requirements: [{key: team, operator: Exists}]", "spot m5.large"},
  };
  for (const auto& [spec, want] : cases) {
    SCOPED_TRACE(spec);
    const Result<LaunchPlan> plan = plan_launch(claim_with(spec), catalog, true);
    if (!plan) {
      EXPECT_EQ(plan.error().kind, ErrorKind::no_capacity);
      EXPECT_TRUE(has(plan.error().message, want));
      continue;
    }
    std::string got(name_of(plan->capacity_type));
    for (const Choice& choice : plan->choices) got += ' ' + choice.type->name;
    EXPECT_EQ(got, want);
  }
  const api::Catalog all = offline().for_class();
  const auto claim = claim_with(
      "requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]");
  EXPECT_EQ(plan_launch(claim, all, true)->choices.size(), 60 * 3);
}

Result<std::string> user_data(std::string_view spec, const std::string& cluster = "demo") {
  api::NodeClaim claim = claim_with("taints: [{key: gpu, value: 'yes', effect: NoSchedule}]");
  claim.meta.labels = {
      {"team", "a"}, {"node-role.kubernetes.io/worker", ""}, {"mykubernetes.io/x", "1"}};
  return render_user_data(class_with(spec),
                          {{cluster, "https://api", "Y2E=", "10.100.0.0/16", "10.100.0.10"},
                           boot_labels(claim, "spot"),
                           boot_taints(claim),
                           29});
}

TEST(UserData, TellsEachFamilyInItsOwnWay) {
  const std::pair<std::string_view, std::vector<std::string_view>> cases[] = {
      {"{instanceStorePolicy: RAID0, kubelet: {evictionHard: {memory.available: 5%}}}",
       {R"("cidr":"10.100.0.0/16")", R"("clusterDNS":["10.100.0.10"])", R"("maxPods":29)",
        "strategy: RAID0", R"("evictionHard":{"memory.available":"5%"})",
        R"("key":"karpenter.sh/unregistered")",
        "karpenter.sh/capacity-type=spot,karpenter.sh/do-not-sync-taints=true,mykubernetes.io/"
        "x=1,team=a"}},
      {"{amiFamily: AL2, instanceStorePolicy: RAID0, kubelet: {maxPods: 7, clusterDNS: "
       "['fd00::a'], "
       "evictionHard: {memory.available: 5%}}}",
       {"/etc/eks/bootstrap.sh 'demo'", "--ip-family ipv6", "--dns-cluster-ip 'fd00::a'",
        "--local-disks raid0",
        R"(--register-with-taints="gpu=yes:NoSchedule,karpenter.sh/unregistered:NoExecute" --max-pods=7 --eviction-hard="memory.available<5%")"}},
      {R"({amiFamily: Bottlerocket, kubelet: {imageGCHighThresholdPercent: 80}, userData:
          "[settings.kubernetes]\nmax-pods = 1\nnew-knob = true\n[settings.kubernetes.node-labels]\nown = 'x'\nteam = 'b'"})",
       {"max-pods = 29", "new-knob = true", R"(own = "x")", R"(team = "a")",
        R"(gpu = [ "yes:NoSchedule" ])", R"(image-gc-high-threshold-percent = "80")"}},
      {"{amiSelectorTerms: [{alias: bottlerocket@v1.45.0}], instanceStorePolicy: RAID0}",
       {"--dirs"}},
      {"{amiSelectorTerms: [{alias: bottlerocket@latest}], instanceStorePolicy: RAID0}",
       {R"("bind" ])"}},
      {"{amiFamily: Windows2022, userData: 'Write-Host hi'}",
       {"<powershell>\nWrite-Host hi\n& ", "-EKSClusterName 'demo'",
        "-DNSClusterIP '10.100.0.10'\n</powershell>"}},
  };
  for (const auto& [spec, parts] : cases) {
    const std::string text = user_data(spec).value();
    for (const std::string_view part : parts) EXPECT_TRUE(has(text, part));
    EXPECT_FALSE(has(text, "node-role"));
  }
  EXPECT_EQ(user_data(R"({amiFamily: Custom, userData: "a\r\nb"})"), "a\r\nb");
}

TEST(UserData, PutsTheUsersPartsFirst) {
  const struct {
    const char *text, *type, *body;
  } cases[] = {
      {R"(#!/bin/sh\r\necho a: b\n)", "text/x-shellscript", "#!/bin/sh\necho a: b\n"},
      {R"(echo\n--//\n--///--)", "text/x-shellscript", "echo\n--//\n--///--"},
      {"kind: NodeConfig", "application/node.eks.aws", "kind: NodeConfig"},
      {R"(#cloud-config\nruncmd: [ls])", "text/cloud-config", "#cloud-config\nruncmd: [ls]"},
      {R"(\n MIME-Version: 1.0\ncontent-type: multipart/mixed;\n boundary=B\n\n--B\nContent-Type: text/plain\n\nx\n\n--B--\n)",
       "text/plain", "x\n"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.text);
    const auto parts =
        parse_mime(user_data(fmt::format("userData: \"{}\"", c.text)).value()).value();
    ASSERT_EQ(parts.size(), 2);
    EXPECT_TRUE(has(parts[0].header("Content-Type"), c.type));
    EXPECT_EQ(parts[0].body, c.body);
    EXPECT_TRUE(has(parts[1].body, "apiServerEndpoint"));
  }
}

TEST(UserData, BottlerocketsSettingsMayBeInAnyLanguage) {
  for (const std::string_view word : {"caf\u00e9", "\u3053\u3093", "\ufef7"}) {
    const auto with = [&](fmt::format_string<const std::string_view&> toml) {
      return user_data(
          fmt::format("{{amiFamily: Bottlerocket, userData: \"{}\"}}", fmt::format(toml, word)));
    };
    EXPECT_TRUE(with(R"(# {0}\n[settings]\nmotd = '{0}')").value().contains("motd = ")) << word;
    EXPECT_TRUE(with("{} = 1").error().message.contains("line 1")) << word;
  }
}

TEST(UserData, KeepsNamesAsText) {
  const std::string name = "a'$(b)\"\u2019: c";
  EXPECT_TRUE(has(*user_data("amiFamily: AL2", name), "bootstrap.sh 'a'\\''$(b)\"\u2019: c' "));
  EXPECT_TRUE(has(*user_data("amiFamily: Windows2022", name), "Name 'a''$(b)\"\u2019\u2019: c' "));
  EXPECT_TRUE(
      has(*user_data("amiFamily: Bottlerocket", name), R"(cluster-name = "a'$(b)\"\u2019: c")"));
  const std::string config =
      parse_yaml(parse_mime(*user_data("{}", name))->back().body)->at(0).json;
  EXPECT_EQ(read_json(config, [](Field root) { return root["spec"]["cluster"]["name"].string(); }),
            name);

  EXPECT_EQ(render_user_data(class_with(), {.labels{{"team", "$(reboot)"}}}).error().code,
            "InvalidLabelOrTaint");
  EXPECT_EQ(render_user_data(class_with(), {.taints{{"a b"}}}).error().code, "InvalidLabelOrTaint");
}

TEST(Aliases, NameTheirParameters) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"al2023@latest",
       "/aws/service/eks/optimized-ami/1.32/amazon-linux-2023/arm64/nvidia/recommended/image_id"},
      {"al2023@v20250101",
       "/aws/service/eks/optimized-ami/1.32/amazon-linux-2023/arm64/nvidia/"
       "amazon-eks-node-al2023-arm64-nvidia-1.32-v20250101/image_id"},
      {"al2@v1",
       "/aws/service/eks/optimized-ami/1.32/amazon-linux-2-arm64/amazon-eks-arm64-node-1.32-v1/"
       "image_id"},
      {"bottlerocket@v1.2.3", "/aws/service/bottlerocket/aws-k8s-1.32-nvidia/arm64/1.2.3/image_id"},
      {"windows2019@latest",
       "/aws/service/ami-windows-latest/Windows_Server-2019-English-Core-EKS_Optimized-1.32/"
       "image_id"},
  };
  for (const auto& [alias, last] : cases)
    EXPECT_EQ(alias_images(*parse_alias(alias), 32)->back().parameter, last);
  EXPECT_FALSE(alias_images(*parse_alias("al2@latest"), 33));
  EXPECT_FALSE(alias_images(*parse_alias("windows2025@latest"), 34));
}

TEST(Endpoints, FollowThePartition) {
  const struct {
    Service service;
    const char* region;
    bool fips;
    Endpoint want;
  } cases[] = {
      {Service::ec2, "eu-west-1", false, {"https://ec2.eu-west-1.amazonaws.com", "eu-west-1"}},
      {Service::ec2,
       "cn-north-1",
       false,
       {"https://ec2.cn-north-1.amazonaws.com.cn", "cn-north-1"}},
      {Service::ec2,
       "us-isob-east-1",
       false,
       {"https://ec2.us-isob-east-1.sc2s.sgov.gov", "us-isob-east-1"}},
      {Service::ec2, "us-east-2", true, {"https://ec2-fips.us-east-2.amazonaws.com", "us-east-2"}},
      {Service::ec2,
       "us-gov-east-1",
       true,
       {"https://ec2.us-gov-east-1.amazonaws.com", "us-gov-east-1"}},
      {Service::eks, "us-west-2", true, {"https://fips.eks.us-west-2.amazonaws.com", "us-west-2"}},
      {Service::iam, "ap-south-2", false, {"https://iam.amazonaws.com", "us-east-1"}},
      {Service::iam, "us-west-2", true, {"https://iam-fips.amazonaws.com", "us-east-1"}},
      {Service::iam, "us-gov-east-1", false, {"https://iam.us-gov.amazonaws.com", "us-gov-west-1"}},
      {Service::iam,
       "cn-northwest-1",
       false,
       {"https://iam.cn-north-1.amazonaws.com.cn", "cn-north-1"}},
      {Service::pricing,
       "eu-west-1",
       false,
       {"https://api.pricing.eu-central-1.amazonaws.com", "eu-central-1"}},
      {Service::pricing,
       "cn-north-1",
       false,
       {"https://api.pricing.cn-northwest-1.amazonaws.com.cn", "cn-northwest-1"}},
  };
  for (const auto& c : cases)
    EXPECT_EQ(public_endpoint(c.service, c.region, c.fips), c.want) << c.want.url;
  const Variables own({{"AWS_ENDPOINT_URL_SQS", "http://127.0.0.1:2/"}});
  EXPECT_EQ(endpoint_of(Service::sqs, "us-east-1").url, "http://127.0.0.1:2");
  EXPECT_EQ(endpoint_of(Service::ec2, "us-east-1").url, "http://127.0.0.1:1");
}

TEST(Settings, SayWhatIsWrong) {
  const std::pair<Settings, std::string_view> cases[] = {
      {{}, "CLUSTER_NAME"},
      {{.cluster_name = "a", .cluster_endpoint = "api.example"}, "CLUSTER_ENDPOINT"},
      {{.cluster_name = "a", .cluster_ca_bundle = "-----BEGIN"}, "CLUSTER_CA_BUNDLE"},
      {{.cluster_name = "a", .overheads{.vm_memory_fraction = 7.5}}, "write 0.075"},
      {{.cluster_name = "a", .image_refresh_interval = 1s}, "AMI_REFRESH_INTERVAL"},
  };
  for (const auto& [settings, part] : cases)
    EXPECT_TRUE(has(check(settings).error().message, part));
}

}  // namespace
}  // namespace tenon::aws
