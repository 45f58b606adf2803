// What every call goes through: signature, parameters, faults, limits and the IAM policy.
#include "sandbox/aws/credential_endpoints.hpp"
#include "sandbox/aws/glob.hpp"
#include "tests/sandbox/fixture.hpp"

namespace tenon::sandbox {
namespace {

using Kind = Fault::Kind;

TEST(Signature, MustBeRightInEveryPart) {
  const struct {
    const char* name;
    Keys keys = controller_keys;
    const char* service = "ec2";
    const char* signing_region = "us-east-1";
    Duration age{};
    const char* appended = "";
    const char* want;
  } cases[] = {
      {.name = "a good one", .want = "ok"},
      {.name = "an unknown key", .keys = {"OTHER", controller_keys.secret}, .want = "AuthFailure"},
      {.name = "a wrong secret", .keys = {controller_keys.id, "guess"}, .want = "AuthFailure"},
      {.name = "another service's", .service = "iam", .want = "AuthFailure"},
      {.name = "another region's", .signing_region = "eu-west-1", .want = "AuthFailure"},
      {.name = "a body changed afterwards", .appended = "&MaxResults=5", .want = "AuthFailure"},
      {.name = "a stale one", .age = 16min, .want = "RequestExpired"},
  };
  World world({.check_signing_time = true});
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    HttpRequest request = World::form("DescribeSubnets");
    sign(request, c.keys, c.service, world.loop.now() - c.age, c.signing_region);
    request.body += c.appended;
    EXPECT_EQ(outcome(world.send(request)), c.want);
  }
  EXPECT_EQ(outcome(world.send(World::form("DescribeSubnets"))), "MissingAuthenticationToken");
}

TEST(Credentials, FromEachSourceWorkUntilTheyExpire) {
  World world({.session_lifetime = 10min});
  const std::string token(identity_token);
  const std::string role = world.account.options.cluster.controller_role();
  const std::string ticket =
      world
          .send({.method = "PUT",
                 .url = "/latest/api/token",
                 .headers = {{"X-aws-ec2-metadata-token-ttl-seconds", "60"}}})
          .body;
  const HttpRequest sources[] = {
      World::form(
          fmt::format("AssumeRoleWithWebIdentity&RoleSessionName=me&WebIdentityToken={}&RoleArn={}",
                      token, Role{role}.arn()),
          "2011-06-15"),
      {.url = std::string(pod_identity_path), .headers = {{"Authorization", token}}},
      {.url = "/latest/meta-data/iam/security-credentials/" + role,
       .headers = {{"X-aws-ec2-metadata-token", ticket}}},
  };
  for (const HttpRequest& source : sources) {
    SCOPED_TRACE(source.url);
    EXPECT_FALSE(world.send({.url = source.url}).ok());
    const std::string reply = world.send(source).body;
    const auto session = std::ranges::find_if(world.account.identities, [&](const auto& entry) {
      return reply.contains(entry.second.secret);
    });
    ASSERT_NE(session, world.account.identities.end()) << reply;
    const auto describe = [&](std::string session_token) {
      HttpRequest request = World::form("DescribeSubnets");
      request.headers.emplace_back("X-Amz-Security-Token", std::move(session_token));
      sign(request, {session->first, session->second.secret}, "ec2", world.loop.now());
      return outcome(world.send(request));
    };
    EXPECT_EQ(describe(session->second.session_token), "ok");
    EXPECT_EQ(describe("another"), "AuthFailure");
    world.loop.advance(10min);
    EXPECT_EQ(describe(session->second.session_token), "RequestExpired");
  }
}

TEST(Parameters, AreCheckedAsStrictlyAsEc2Does) {
  const std::string create = "CreateLaunchTemplate&LaunchTemplateName=new&LaunchTemplateData.";
  const std::pair<std::string, const char*> cases[] = {
      {"MakeCoffee", "InvalidAction"},
      {"DescribeSubnets&Filters.1.Name=state", "UnknownParameter"},
      {"DescribeSubnets&Filter.0.Name=state&Filter.0.Value.1=x", "InvalidParameterValue"},
      {"DescribeSubnets&Filter.1.Name=colour&Filter.1.Value.1=red", "InvalidParameterValue"},
      {"DescribeSubnets&Filter.1.Name=state", "MissingParameter"},
      {"DescribeSubnets&MaxResults=4", "InvalidParameterValue"},
      {"DescribeSubnets&MaxResults=5&MaxResults=6", "MalformedQueryString"},
      {"DescribeSubnets&NextToken=abc", "InvalidPaginationToken"},
      {"DescribeSubnets&SubnetId.1=%ff", "InvalidParameterValue"},
      {"DescribeSubnets&SubnetId.1=subnet-0123456789", "InvalidSubnetID.NotFound"},
      {"DescribeSubnets&SubnetId.1=subnet-0123456789&MaxResults=5", "InvalidParameterCombination"},
      {"DescribeSubnets&DryRun=true", "DryRunOperation"},
      {"DescribeInstances&InstanceId.1=web", "InvalidInstanceID.Malformed"},
      {"DescribeLaunchTemplates&LaunchTemplateName.1=other",
       "InvalidLaunchTemplateName.NotFoundException"},
      {"TerminateInstances", "MissingParameter"},
      {"CreateLaunchTemplate&LaunchTemplateName=nodes&LaunchTemplateData.KeyName=k",
       "InvalidLaunchTemplateName.AlreadyExistsException"},
      {create + "UserData=*", "InvalidUserData.Malformed"},
      {create + "UserData=" + url_encode(base64_encode(std::string(16385, 'x'))),
       "InvalidUserData.Malformed"},
      {create + "MetadataOptions.HttpTokens=maybe", "InvalidParameterValue"},
      {create + "SecurityGroupId.1=sg-1&LaunchTemplateData.NetworkInterface.1.DeviceIndex=0",
       "InvalidParameterCombination"},
      {create + "UserData=" + url_encode(base64_encode(std::string(16384, 'x'))), "ok"},
  };
  World world;
  for (const auto& [request, want] : cases) {
    SCOPED_TRACE(request.substr(0, 100));
    EXPECT_EQ(outcome(world.ec2(request)), want);
  }
}

TEST(Listings, FilterByTagsWithWildcards) {
  const std::pair<const char*, std::size_t> cases[] = {
      {"tag:karpenter.sh/discovery&Filter.1.Value.1=demo", 3},
      {"tag:Name&Filter.1.Value.1=demo", 0},
      {"tag:Name&Filter.1.Value.1=*-1a&Filter.1.Value.2=*-?b", 2},
      {"tag-key&Filter.1.Value.1=Name&Filter.2.Name=availability-zone&Filter.2.Value.1=us-east-1c",
       1},
      {"subnet-id&Filter.1.Value.1=subnet-0123456789", 0},
  };
  World world;
  for (const auto& [filter, want] : cases) {
    SCOPED_TRACE(filter);
    const HttpResponse reply = world.ec2(std::string("DescribeSubnets&Filter.1.Name=") + filter);
    EXPECT_EQ(outcome(reply), "ok");
    EXPECT_EQ(elements(reply.body, "subnetId").size(), want);
  }
  EXPECT_TRUE(glob_matches(R"(a\*)", "a*"));
  EXPECT_FALSE(glob_matches(R"(a\*)", "ab"));
}

TEST(Listings, HaveEachItemOnOnePageEvenIfSomePagesAreEmpty) {
  World world({.page_limit = 5});
  world.ec2(world.fleet("on-demand", {"m5.large a"}, 22));
  const std::string last = world.account.instances.rbegin()->first;
  const auto pages = [&](std::string_view filter) {
    std::vector<std::size_t> sizes;
    for (Texts token{""}; !token.empty();) {
      const std::string reply =
          world
              .ec2(fmt::format("DescribeInstances&MaxResults=1000&NextToken={}{}",
                               url_encode(token[0]), filter))
              .body;
      sizes.push_back(elements(reply, "instanceId").size());
      token = elements(reply, "nextToken");
    }
    return sizes;
  };
  EXPECT_EQ(pages(""), (std::vector<std::size_t>{5, 5, 5, 5, 2}));
  EXPECT_EQ(pages("&Filter.1.Name=instance-id&Filter.1.Value.1=" + last),
            (std::vector<std::size_t>{0, 0, 0, 0, 1}));
}

TEST(Faults, StrikeTheirActionAsOftenAsTold) {
  const struct {
    Fault fault;
    const char* want;
    int status;
    std::size_t launched;
  } cases[] = {
      {{.kind = Kind::throttle}, "RequestLimitExceeded", 503, 0},
      {{.kind = Kind::fail}, "InternalError", 500, 0},
      {{.kind = Kind::fail, .code = "PendingVerification"}, "PendingVerification", 400, 0},
      {{.kind = Kind::deny}, "UnauthorizedOperation", 403, 0},
      {{.kind = Kind::refuse_credentials}, "AuthFailure", 401, 0},
      {{.kind = Kind::outage}, "closed", 0, 0},
      {{.kind = Kind::drop}, "closed", 0, 1},
  };
  for (auto c : cases) {
    SCOPED_TRACE(json::text(to_json(c.fault)));
    World world;
    c.fault.action = "ec2:Create*";
    c.fault.times = 1;
    world.simulator.faults().add(c.fault);
    const std::string request = world.fleet("spot", {"m5.large a"}) + "&ClientToken=t";
    EXPECT_EQ(outcome(world.ec2("DescribeSubnets")), "ok");
    const HttpResponse reply = world.ec2(request);
    EXPECT_EQ(outcome(reply), c.want);
    EXPECT_EQ(reply.status, c.status);
    EXPECT_EQ(world.running().size(), c.launched);
    EXPECT_EQ(outcome(world.ec2(request)), "ok");
    EXPECT_EQ(world.running().size(), 1U);
    EXPECT_EQ(world.simulator.count("ec2:CreateFleet"), 2);
  }
}

TEST(Faults, AHeldReplyTimesTheCallerOutAfterTheLaunch) {
  World world;
  InProcessClient client(world.simulator);
  HttpRequest request = World::form(world.fleet("spot", {"m5.large a"}));
  sign(request, controller_keys, "ec2", world.loop.now());
  request.url = "https://aws";
  world.simulator.faults().add({.kind = Kind::hold, .action = "CreateFleet"});
  EXPECT_TRUE(failed_with(world.loop.run(client.send(request)), ErrorKind::unreachable));
  EXPECT_EQ(world.running().size(), 1U);

  const Loop::Timer release = world.loop.after(5s, [&] { world.simulator.faults().clear(); });
  EXPECT_EQ(outcome(world.loop.run(client.send(request)).value()), "ok");
  EXPECT_FALSE(release.pending());
}

TEST(Faults, LagHidesANewInstanceFromTheControllerAlone) {
  World world;
  world.simulator.faults().add({.kind = Kind::lag, .delay = 20s});
  const std::string id = world.launch().id;
  EXPECT_EQ(outcome(world.ec2("DescribeInstances&InstanceId.1=" + id)),
            "InvalidInstanceID.NotFound");
  EXPECT_EQ(outcome(world.ec2("TerminateInstances&InstanceId.1=" + id)),
            "InvalidInstanceID.NotFound");
  EXPECT_FALSE(world.ec2("DescribeInstances").body.contains(id));
  EXPECT_TRUE(world.ec2("DescribeInstances", admin_keys).body.contains(id));
  world.loop.advance(20s);
  EXPECT_TRUE(world.ec2("DescribeInstances").body.contains(id));
}

TEST(RequestLimits, AllowABurstAndThenRefill) {
  World world({.request_limits = true});
  const auto accepted = [&] {
    int count = 0;
    while (world.ec2("DescribeVpcs").ok()) ++count;
    return count;
  };
  EXPECT_EQ(accepted(), 100);
  EXPECT_EQ(outcome(world.ec2(world.fleet("spot", {"m5.large a"}))), "ok");
  world.loop.advance(1s);
  EXPECT_EQ(accepted(), 20);
}

TEST(Policy, EvaluatesConditionsAsIamDoes) {
  const struct {
    const char* condition;
    PolicyContext context;
    bool want;
  } cases[] = {
      {R"("StringEquals": {"K": ["a", "b"]})", {{"k", "b"}}, true},
      {R"("StringEquals": {"k": "a"})", {{"k", "A"}}, false},
      {R"("StringEquals": {"k": "a", "j": "a"})", {{"k", "a"}}, false},
      {R"("StringEqualsIfExists": {"k": "a"})", {}, true},
      {R"("StringNotEquals": {"k": "a"})", {}, true},
      {R"("StringNotLike": {"k": ["a*", "b*"]})", {{"k", "bc"}}, false},
      {R"("StringLike": {"k": "*"})", {{"k", ""}}, true},
      {R"("StringLike": {"k": "*"})", {}, false},
      {R"("ForAllValues:StringEquals": {"k": ["a", "b"]})", {{"k", "a"}, {"k", "c"}}, false},
      {R"("ForAllValues:StringEquals": {"k": "a"})", {}, true},
      {R"("ForAnyValue:StringEquals": {"k": "a"})", {{"k", "c"}, {"k", "a"}}, true},
      {R"("Null": {"k": true})", {{"k", "a"}}, false},
      {R"("Bool": {"k": true})", {{"k", "true"}}, true},
      {R"("NumericLessThan": {"k": 3})", {{"k", "2"}}, true},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.condition);
    const auto policy = Policy::parse(fmt::format(
        R"({{"Statement": {{"Effect": "Allow", "Action": "EC2:run*", "Resource": "*", "Condition": {{{}}}}}}})",
        c.condition));
    EXPECT_EQ(policy.value().allows("ec2:RunInstances", "arn", c.context), c.want);
  }
  EXPECT_FALSE(Policy::parse(R"({"Statement": {"Effect": "Allow", "Action": "*", "Resource": "*",
                                               "Condition": {"Sometimes": {"k": "v"}}}})"));
}

TEST(Policy, BindsLaunchesTagsAndTerminations) {
  World world({.policy = Policy::parse(R"({"Statement": [
    {"Effect": "Allow", "Action": ["ec2:CreateFleet", "ec2:RunInstances", "iam:PassRole"], "Resource": "*"},
    {"Effect": "Deny", "Action": "ec2:RunInstances", "Resource": "arn:aws:ec2:*:*:instance/*",
     "Condition": {"StringLike": {"ec2:InstanceType": "c5.*"}}},
    {"Effect": "Allow", "Action": "ec2:CreateTags", "Resource": "*",
     "Condition": {"StringEquals": {"ec2:CreateAction": ["CreateFleet", "RunInstances"]}}},
    {"Effect": "Allow", "Action": "ec2:TerminateInstances", "Resource": "*",
     "Condition": {"StringLike": {"ec2:ResourceTag/Name": "*karpenter*"}}}]})")
                             .value()});
  const std::string named =
      "&TagSpecification.1.ResourceType=instance&TagSpecification.1.Tag.1.Key=Name"
      "&TagSpecification.1.Tag.1.Value=my-karpenter";
  EXPECT_EQ(outcome(world.ec2("DescribeSubnets&DryRun=true")), "UnauthorizedOperation");
  EXPECT_EQ(elements(world.ec2(world.fleet("on-demand", {"c5.large a", "m5.large a"}) + named).body,
                     "errorCode"),
            Texts{"UnauthorizedOperation"});
  ASSERT_EQ(world.running(), Texts{"m5.large a"});
  EXPECT_EQ(outcome(world.ec2("TerminateInstances&InstanceId.1=" +
                              world.account.instances.begin()->first)),
            "ok");

  const std::string id = world.launch().id;
  EXPECT_EQ(
      outcome(world.ec2("CreateTags&Tag.1.Key=Name&Tag.1.Value=karpenter&ResourceId.1=" + id)),
      "UnauthorizedOperation");
  EXPECT_EQ(outcome(world.ec2("TerminateInstances&InstanceId.1=" + id)), "UnauthorizedOperation");
}

}  // namespace
}  // namespace tenon::sandbox
