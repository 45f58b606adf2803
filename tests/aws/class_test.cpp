#include <filesystem>
#include <fstream>

#include <fmt/ranges.h>

#include "aws/offline_catalog.hpp"
#include "base/text.hpp"
#include "sandbox/aws/images.hpp"
#include "tests/aws/rig.hpp"

namespace tenon::aws {
namespace {

using api::Status;

sandbox::AccountOptions denying(std::string_view actions) {
  sandbox::AccountOptions options = Rig::small_account();
  options.policy =
      sandbox::Policy::parse(
          fmt::format(
              R"({{"Statement": [{{"Effect": "Allow", "NotAction": [{}], "Resource": "*"}}]}})",
              actions))
          .value();
  return options;
}

std::string drift_of(Rig& rig, const api::ClaimPtr& claim) {
  const auto found = rig.loop.run(rig.cloud().drift(rig.claim(claim->meta.name)));
  return !found ? "error" : *found ? (*found)->reason : "none";
}

void delete_class(Rig& rig) {
  rig.api.remove(NodeClass::kind, {.name = "default"});
  rig.loop.advance(5s);
}

TEST(Class, ResolvesAndThenRests) {
  Rig rig;
  ASSERT_TRUE(rig.with_class().ready()) << json::text(to_json(rig.node_class()->status));
  const ClassPtr resolved = rig.node_class();
  EXPECT_EQ(resolved->status.subnets.size(), 3);
  EXPECT_EQ(resolved->status.images.size(), 5);
  EXPECT_EQ(rig.account().profiles.at(resolved->status.instance_profile).role,
            "KarpenterNodeRole-demo");
  EXPECT_TRUE(resolved->meta.has_finalizer(class_finalizer));

  const auto catalog = rig.catalog();
  const std::size_t calls = rig.aws.calls().size();
  rig.loop.advance(10min);
  EXPECT_EQ(rig.node_class()->meta.resource_version, resolved->meta.resource_version);
  EXPECT_EQ(rig.catalog(), catalog);
  EXPECT_LT(rig.aws.calls().size() - calls, 40);
}

TEST(Class, SaysWhyItIsNotReady) {
  const struct {
    std::string spec;
    std::string_view type, reason, message;
  } cases[] = {
      {"subnetSelectorTerms: [{tags: {a: b}}, {id: subnet-1}]", condition::subnets_ready,
       "SubnetsNotFound", "no subnet in us-east-1 matches [tag a=b] or [id: subnet-1]"},
      {"securityGroupSelectorTerms: [{name: '{{ .Name }}'}]", condition::security_groups_ready,
       "SecurityGroupsNotFound", "never expanded"},
      {"{amiFamily: AL2023, amiSelectorTerms: [{id: ami-1}]}", condition::images_ready,
       "AMINotFound", "ami-1"},
      {"amiSelectorTerms: [{alias: al2023@a@b}]", condition::images_ready, "UnsupportedAlias",
       "family@version"},
      {"amiSelectorTerms: [{alias: ubuntu@latest}]", condition::images_ready, "UnsupportedAlias",
       "names no family"},
      {"amiSelectorTerms: [{alias: windows2025@latest}]", condition::images_ready,
       "UnsupportedAlias", "runs 1.29"},
      {"placementGroupSelector: {name: none}", condition::placement_group_ready,
       "PlacementGroupNotFound", "name: none"},
      {"role: nobody", condition::profile_ready, "RoleNotFound", "role nobody does not exist"},
      {"tags: {karpenter.sh/nodepool: x}", condition::validation_succeeded, "TagValidationFailed",
       "reserved"},
      {"userData: " + std::string(17000, 'x'), condition::validation_succeeded,
       "UserDataSizeLimitExceeded", "17000 of them"},
      {"userData: 'MIME-Version: 1.0'", condition::validation_succeeded, "UserDataParseFailed",
       "multipart"},
      {"userData: 'kind: [NodeConfig'", condition::validation_succeeded, "UserDataParseFailed",
       "not valid YAML; mend line 1"},
      {"{amiFamily: Bottlerocket, userData: 'a = '}", condition::validation_succeeded,
       "UserDataParseFailed", "TOML; line 1"},
      {"{amiFamily: Bottlerocket, userData: 'settings = 1'}", condition::validation_succeeded,
       "UserDataParseFailed", "tables"},
      {"{amiFamily: Custom, userData: '{} {}'}", condition::validation_succeeded,
       "UserDataParseFailed", "starts as JSON"},
      {"blockDeviceMappings: [{deviceName: a, ebs: {kmsKeyID: <key>}}]",
       condition::validation_succeeded, "BlockDeviceValidationFailed", "not a KMS key"},
      {"kubelet: {evictionHard: {memory.available: lots}}", condition::validation_succeeded,
       "KubeletValidationFailed", "lots"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.spec.substr(0, 80));
    Rig rig;
    const api::Condition found = rig.with_class(c.spec).condition(c.type);
    EXPECT_EQ(found.status, Status::no);
    EXPECT_EQ(found.reason, c.reason);
    EXPECT_TRUE(has(found.message, c.message));
    EXPECT_TRUE(failed_with(rig.launch(rig.add_claim()), ErrorKind::not_ready));
  }
}

TEST(Class, ATypeWithNothingLeftForPodsIsNotOnOffer) {
  Rig rig;
  rig.with_class("kubelet: {systemReserved: {memory: 9Gi}}");
  const auto catalog = rig.catalog();
  for (const api::InstanceType& type : catalog->types) {
    EXPECT_EQ(std::ranges::any_of(type.offerings, &api::Offering::available),
              type.allocatable.get("memory") > 0)
        << type.name;
  }
  EXPECT_EQ(catalog->find("m5.large")->allocatable.get("memory"), 0);
}

TEST(Class, WarnsOfPublicSubnetsAmongPrivateOnes) {
  Rig rig;
  sandbox::Subnet& open = rig.account().subnets.begin()->second;
  open.is_public = true;
  EXPECT_TRUE(rig.with_class().ready());
  EXPECT_TRUE(has(rig.events("MixedSubnets"), "the public subnets " + open.id + ";"));
}

TEST(Class, NamesARequiredPermission) {
  for (const char* const action :
       {"ec2:DescribeSubnets", "ec2:DescribeSecurityGroups", "ec2:DescribeInstanceTypes",
        "ssm:GetParameter", "iam:CreateInstanceProfile", "ec2:CreateLaunchTemplate",
        "ec2:CreateFleet", "ec2:RunInstances", "eks:DescribeCluster"}) {
    SCOPED_TRACE(action);
    Rig rig(denying(fmt::format("\"{}\"", action)));
    EXPECT_EQ(rig.with_class().condition("Ready").status, Status::no);
    EXPECT_TRUE(
        has(json::text(to_json(rig.node_class()->status)), fmt::format("allow {} in", action)));
  }
}

TEST(Class, DoesWithoutOptionalPermissions) {
  Rig rig(denying(
      R"("pricing:*", "eks:*", "sqs:*", "arc-zonal-shift:*", "iam:*InstanceProfile*", "ec2:DescribeImages",
                     "ec2:DescribeSpotPriceHistory", "ec2:DescribeInstanceStatus")"));
  rig.settings = {.cluster_name = "demo",
                  .cluster_endpoint = "https://api",
                  .eks_control_plane = true,
                  .interruption_queue = "demo",
                  .zonal_shift = true};
  rig.api.create({"networking.k8s.io/v1", "ServiceCIDR", "servicecidrs"},
                 yaml("{metadata: {name: kubernetes}, spec: {cidrs: [10.1.0.0/16]}}"));
  ASSERT_TRUE(
      rig.with_class("{role: null, instanceProfile: KarpenterNodeInstanceProfile}").ready());
  const auto claim = rig.launched("instance-type: [m5.large]");
  EXPECT_TRUE(has(rig.instance_of(*claim).spec.user_data, "10.1.0.0/16"));
  const api::Offering* const offering = api::offering_of(*rig.catalog(), claim->meta.labels);
  EXPECT_EQ(offering->price_micros, 96000);
  EXPECT_TRUE(offering->estimated);
  rig.loop.advance(1h);
  EXPECT_LT(rig.aws.count("ec2:DescribeInstanceStatus"), 10);
  EXPECT_EQ(rig.aws.count("iam:GetInstanceProfile"), 0);

  delete_class(rig);
  EXPECT_TRUE(has(rig.events("WaitingOnNodeClaimTermination"), claim->meta.name));
  rig.api.patch(api::NodeClaim::kind, claim->meta.key(), yaml("metadata: {finalizers: null}"));
  rig.api.remove(api::NodeClaim::kind, claim->meta.key());
  rig.loop.advance(5s);
  EXPECT_EQ(rig.node_class(), nullptr);
}

TEST(Class, ShowsTroubleWithAwsAndRecovers) {
  const struct {
    Trouble trouble;
    Status status;
    const char* message;
  } cases[] = {{Trouble::outage, Status::unknown, "check DNS, the proxy"},
               {Trouble::refuse_credentials, Status::no, "check the controller's AWS credentials"}};
  for (const auto& c : cases) {
    Rig rig;
    rig.fault({.kind = c.trouble});
    rig.with_class().loop.advance(10min);
    EXPECT_EQ(rig.condition("Ready").status, c.status);
    EXPECT_TRUE(has(rig.condition(condition::subnets_ready).message, c.message));
    EXPECT_LT(rig.aws.calls().size(), 450);
    rig.aws.faults().clear();
    rig.loop.advance(4min);
    EXPECT_TRUE(rig.ready());

    const auto claim = rig.launched();
    rig.fault({.kind = c.trouble});
    rig.loop.advance(3min);
    EXPECT_TRUE(rig.ready());
    EXPECT_EQ(rig.node_class()->status.subnets.size(), 3);
    EXPECT_TRUE(has(rig.condition(condition::subnets_ready).message, c.message));
    EXPECT_EQ(drift_of(rig, claim), "error");
  }
}

TEST(Class, PicksTheNewestImageThatIsNotDeprecated) {
  Rig rig;
  const Time now = rig.loop.now();
  for (const sandbox::Image& image :
       {sandbox::Image{.id = "ami-1", .name = "own-1", .created_at = now - 3h},
        {.id = "ami-2", .name = "own-2", .created_at = now - 2h},
        {.id = "ami-3", .name = "own-3", .created_at = now - 1h, .deprecated_at = now},
        {.id = "ami-4", .name = "other", .owner = "999999999999", .created_at = now},
        {.id = "ami-5",
         .name = "own-5",
         .architecture = "arm64",
         .created_at = now - 9h,
         .deprecated_at = now}}) {
    rig.account().images[image.id] = image;
  }
  rig.account().tags["ami-1"] = {{"use", "yes"}};
  rig.account().parameters["arn:aws:ssm:us-east-1:111122223333:parameter/image"] = {"ami-3"};
  rig.with_class();
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"{name: 'own-*'}", "ami-2 ami-5! "},
      {"{name: 'o*', owner: '999999999999'}", "ami-4 "},
      {"{tags: {use: 'y*'}}", "ami-1 "},
      {"{ssmParameter: /image}, {ssmParameter: /missing}", "ami-3! "},
      {"{id: ami-1}, {id: ami-2}", "ami-2 "},
  };
  for (const auto& [terms, want] : cases) {
    rig.edit_class(fmt::format("{{amiFamily: AL2023, amiSelectorTerms: [{}]}}", terms));
    std::string got;
    const ClassPtr resolved = rig.node_class();
    for (const Image& image : resolved->status.images)
      got += image.id + (image.deprecated ? "! " : " ");
    EXPECT_EQ(got, want) << terms;
  }
  rig.edit_class("amiSelectorTerms: [{name: other}]");
  EXPECT_TRUE(has(rig.last_sent.at("DescribeImages"), "&Owner.1=self&Owner.2=amazon"));
}

TEST(Class, KeepsItsImagesWhileSsmThrottles) {
  Rig rig;
  const auto claim = rig.with_class().launched("instance-type: [g4dn.xlarge]");
  rig.fault({.kind = Trouble::throttle, .action = "GetParameter", .times = 20});
  rig.start();
  for (int i = 0; i < 20; ++i) {
    rig.loop.advance(5s);
    EXPECT_EQ(drift_of(rig, claim), "none");
  }
}

TEST(Class, GivesEachRoleAProfileAndCleansUp) {
  Rig rig;
  const std::size_t others = rig.account().profiles.size();
  rig.account().roles["second"] = {"second", "/teams/"};
  const auto claim = rig.with_class().launched();
  rig.edit_class("role: teams/second");
  const std::string second = rig.node_class()->status.instance_profile;
  EXPECT_EQ(rig.account().profiles.at(second).role, "second");
  rig.start();
  rig.loop.advance(2h);
  EXPECT_EQ(rig.node_class()->status.instance_profile, second);
  EXPECT_EQ(rig.account().profiles.size(), others + 2);

  rig.api.patch(api::NodeClaim::kind, claim->meta.key(), yaml("metadata: {finalizers: null}"));
  rig.api.remove(api::NodeClaim::kind, claim->meta.key());
  rig.loop.advance(91min);
  EXPECT_EQ(rig.account().profiles.size(), others + 1);
  rig.fault({.kind = Trouble::deny, .action = "ListInstanceProfiles"});
  rig.edit_class("tags: {make: a-template}");
  delete_class(rig);
  EXPECT_EQ(rig.node_class(), nullptr);
  EXPECT_EQ(rig.account().profiles.size(), others);
  EXPECT_TRUE(rig.account().templates.empty());
}

TEST(Class, TakesOverHashesOfAnotherVersion) {
  Rig rig;
  const auto claim = rig.with_class().launched();
  rig.crash();
  const json::Object old = yaml(
      "metadata: {annotations: {karpenter.k8s.aws/ec2nodeclass-hash: '1', "
      "karpenter.k8s.aws/ec2nodeclass-hash-version: v4}}");
  rig.api.patch(NodeClass::kind, {.name = "default"}, old);
  rig.api.patch(api::NodeClaim::kind, claim->meta.key(), old);
  rig.start();
  rig.loop.advance(5s);
  EXPECT_EQ(rig.claim(claim->meta.name)->meta.annotations, claim->meta.annotations);
  EXPECT_EQ(drift_of(rig, claim), "none");
}

TEST(Drift, NamesWhatChanged) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"ipPrefixCount: 1", "none"},
      {"tags: {a: b}", "NodeClassDrift"},
      {"securityGroupSelectorTerms: [{name: default}, {name: demo-node}]", "SecurityGroupDrift"},
      {"subnetSelectorTerms: [{tags: {Name: '*1b'}}]", "SubnetDrift"},
      {"capacityReservationSelectorTerms: null", "CapacityReservationDrift"},
      {"subnetSelectorTerms: [{id: subnet-1}]", "error"},
  };
  for (const auto& [edit, want] : cases) {
    Rig rig;
    rig.account().add_reservation({.instance_type = "m5.large", .zone = &sandbox::zones[0]}, {});
    const auto claim =
        rig.with_class("capacityReservationSelectorTerms: [{instanceMatchCriteria: targeted}]")
            .launched("{}");
    rig.edit_class(edit);
    EXPECT_EQ(drift_of(rig, claim), want) << edit;
    EXPECT_NE(rig.catalog()->find("m5.large")->offerings.size(), 1)
        << "a running node keeps a price";
  }
}

TEST(Drift, FollowsAnAliasSoonerOnceItsImageIsDeprecated) {
  for (const bool deprecate : {false, true}) {
    Rig rig;
    const auto claim = rig.with_class().launched();
    sandbox::release_images(rig.account(), deprecate);
    rig.loop.advance(35min);
    EXPECT_EQ(drift_of(rig, claim), deprecate ? "AMIDrift" : "none");
  }
}

TEST(ObservedSizes, ReplaceThePredictionAcrossRestarts) {
  Rig rig;
  const auto memory_mib = [&] {
    return rig.catalog()->find("i4i.32xlarge")->allocatable.get("memory") >> 20;
  };
  const auto see_node = [&](std::int64_t mib) {
    const auto claim = rig.launched("instance-type: [i4i.32xlarge]");
    rig.register_node(
        *claim, fmt::format("{{capacity: {{memory: {}Mi}}, allocatable: {{memory: {}Mi, cpu: 0}}}}",
                            mib + 8462, mib));
    rig.api.remove(api::Node::kind, claim->meta.key());
  };
  rig.with_class();
  const std::string four_pods = "{cpu: 124, memory: 963816Mi}";
  EXPECT_FALSE(rig.launch(rig.add_claim("instance-type: [i4i.32xlarge]", four_pods)));
  see_node(1'007'423);
  rig.start();
  rig.loop.advance(5s);
  EXPECT_EQ(memory_mib(), 1'007'423);
  EXPECT_TRUE(rig.launch(rig.add_claim("instance-type: [i4i.32xlarge]", four_pods)));

  see_node(900'000);
  see_node(950'000);
  EXPECT_EQ(memory_mib(), 900'000);
  rig.edit_class("kubelet: {maxPods: 500}");
  EXPECT_EQ(memory_mib(), 961'470);
}

TEST(Inventory, ReadsEveryTypeAsTheBuiltInDataHasIt) {
  Rig rig({.page_limit = 97});
  const auto live = rig.with_class().catalog();
  const api::Catalog built_in = OfflineCatalog().for_class();
  EXPECT_GT(live->types.size(), 1300);
  for (const api::InstanceType& type : live->types) {
    const api::InstanceType& known = *built_in.find(type.name);
    ASSERT_EQ(*type.labels, *known.labels) << type.name;
    ASSERT_EQ(type.allocatable, known.allocatable) << type.name;
  }
  const api::Offering& spot = live->find("m5.large")->offerings.at(0);
  EXPECT_FALSE(spot.estimated);
  EXPECT_LT(spot.price_micros, 48000);
}

TEST(Credentials, ARefusalByStsNamesTheTokensSubject) {
  const auto file =
      std::filesystem::path(::testing::TempDir()) / fmt::format("tenon-token-{}", getpid());
  std::ofstream(file) << "e30." << base64_encode(R"({"sub":"system:serviceaccount:a:b"})") << ".x";
  Rig rig;
  const Variables chosen({{"AWS_ACCESS_KEY_ID", ""},
                          {"AWS_WEB_IDENTITY_TOKEN_FILE", file},
                          {"AWS_ROLE_ARN", "arn:aws:iam::111122223333:role/controller"}});
  rig.intercept = [](const HttpRequest&) {
    return HttpResponse{
        .status = 403,
        .body = "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>"};
  };
  EXPECT_TRUE(has(rig.with_class().condition(condition::subnets_ready).message,
                  "must allow system:serviceaccount:a:b"));
  std::filesystem::remove(file);
}

TEST(Credentials, AreFoundAndRenewed) {
  const auto folder =
      std::filesystem::path(::testing::TempDir()) / fmt::format("tenon-aws-{}", getpid());
  const auto file = [&](const std::string& name, std::string_view text) {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
    return (folder / name).string();
  };
  const auto [id, secret] = sandbox::controller_keys;
  const std::string role = "arn:aws:iam::111122223333:role/KarpenterControllerRole-demo";
  const std::string token = file("token", sandbox::identity_token);
  const std::string keys =
      fmt::format("aws_access_key_id = {}\naws_secret_access_key = {}\n", id, secret);
  file("secret/aws_access_key_id", id);
  file("secret/aws_secret_access_key", secret);
  const std::string in_file = "AWS_SHARED_CREDENTIALS_FILE";
  const std::pair<api::Labels, std::string_view> cases[] = {
      {{{"AWS_WEB_IDENTITY_TOKEN_FILE", token}, {"AWS_ROLE_ARN", role}}, ""},
      {{{in_file, file("keys", "[default]\n" + keys)}}, ""},
      {{{in_file,
         file("web", fmt::format("[default]\nrole_arn = {}\nweb_identity_token_file = {}\n", role,
                                 token))}},
       ""},
      {{{"AWS_PROFILE", "a"},
        {"AWS_CONFIG_FILE",
         file("chain",
              fmt::format("[profile a]\nrole_arn = {}\nsource_profile = b\n[profile b]\n{}", role,
                          keys))}},
       ""},
      {{{in_file, folder / "secret/credentials"}}, ""},
      {{{in_file, file("circle", fmt::format("[default]\nrole_arn = a\nsource_profile = "
                                             "b\n[b]\nrole_arn = a\nsource_profile = default\n"))}},
       "circle"},
      {{{"AWS_WEB_IDENTITY_TOKEN_FILE", folder / "none"}, {"AWS_ROLE_ARN", role}},
       "the web identity"},
      {{}, "no files aws_access_key_id and aws_secret_access_key"},
      {{}, "give the controller's service account an IAM role"},
  };
  for (const auto& [variables, complaint] : cases) {
    SCOPED_TRACE(fmt::format("{}", variables));
    sandbox::AccountOptions options = Rig::small_account();
    options.session_lifetime = 15min;
    Rig rig(options);
    const Variables no_keys({{"AWS_ACCESS_KEY_ID", ""}});
    const Variables chosen(variables);
    rig.with_class().loop.advance(40min);
    EXPECT_EQ(rig.ready(), complaint.empty());
    EXPECT_TRUE(has(rig.condition(condition::subnets_ready).message, complaint));
    for (const sandbox::CallRecord& call : rig.aws.calls()) {
      EXPECT_TRUE(call.outcome == "ok" || call.dry_run) << call.action << ' ' << call.message;
    }
  }
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace tenon::aws
