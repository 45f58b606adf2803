#include "base/text.hpp"
#include "sandbox/aws/events.hpp"
#include "tests/aws/rig.hpp"

namespace tenon::aws {
namespace {

using control::Termination;

std::string_view label_of(const api::ClaimPtr& claim, std::string_view key) {
  return api::value_of(claim->meta.labels, key);
}

std::vector<Result<control::Launched>> launch_all(Rig& rig, const std::vector<std::string>& names) {
  std::vector<Task<Result<control::Launched>>> launches;
  launches.reserve(names.size());
  for (const std::string& name : names) launches.push_back(rig.launch_patiently(name));
  return rig.loop.run(all_of(rig.loop, std::move(launches)));
}

void expect_one_each(Rig& rig, const std::vector<std::string>& names) {
  std::set<std::string> ids;
  for (const auto& result : launch_all(rig, names)) {
    ASSERT_TRUE(result) << result.error().message;
    ids.insert(result->provider_id);
  }
  EXPECT_EQ(ids.size(), names.size());
  EXPECT_EQ(rig.account().instances.size(), names.size());
}

// Kills the provider while these claims' CreateFleet is struck by the fault, and starts another.
void die_launching(Rig& rig, const std::vector<std::string>& names, Trouble trouble) {
  rig.fault({.kind = trouble, .action = "CreateFleet"});
  {
    Scope scope(rig.loop);
    std::vector<std::optional<Result<control::Launched>>> unused(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      scope.spawn(detail::store(rig.launch_and_record(names[i]), unused[i]));
    }
    rig.loop.advance(300ms);
  }
  rig.crash();
  rig.aws.faults().clear(trouble);
  rig.start();
}

TEST(Launch, AProviderIdThatNamesNoInstanceHoldsNoClaimBack) {
  Rig rig;
  rig.with_class();
  for (const char* const id : {"other:///zone/i-0123456789abcdef0", "aws:///zone/", "nonsense"}) {
    EXPECT_EQ(rig.loop.run(rig.cloud().terminate(id)), Termination::gone) << id;
  }
  EXPECT_FALSE(rig.last_sent.contains("TerminateInstances"));
}

TEST(Launch, GivesATaggedInstanceAndTellsItsLabels) {
  Rig rig;
  rig.with_class("tags: {team: a}");
  const std::string name =
      rig.add_claim("{capacity-type: [on-demand], arch: [amd64], zone: [us-east-1b]}");
  const control::Launched launched = rig.launch(name).value();
  const sandbox::Instance& instance = rig.instance_of(*rig.claim(name));
  EXPECT_EQ(launched.provider_id, "aws:///us-east-1b/" + instance.id);
  EXPECT_EQ(launched.image_id, instance.spec.image_id);
  EXPECT_EQ(api::value_of(launched.labels, label::instance_type), "c5.large");
  EXPECT_EQ(api::value_of(launched.labels, label::zone_id), instance.zone->id);
  EXPECT_EQ(launched.allocatable.get("cpu"), 1930);
  EXPECT_EQ(api::value_of(launched.annotations, annotation::class_hash),
            rig.node_class()->hash("Y2E="));
  EXPECT_EQ(api::value_of(launched.annotations, annotation::profile_name), instance.spec.profile);

  rig.register_node(*rig.claim(name), "{}");
  api::Labels tags = rig.account().tags.at(instance.id);
  for (const auto& [key, value] : api::Labels{{"team", "a"},
                                              {"Name", name},
                                              {"karpenter.sh/nodeclaim", name},
                                              {"karpenter.sh/nodepool", "default"},
                                              {"eks:eks-cluster-name", "demo"},
                                              {"kubernetes.io/cluster/demo", "owned"}}) {
    EXPECT_EQ(tags[key], value) << key;
  }
  EXPECT_TRUE(rig.claim(name)->meta.annotations.contains(annotation::tagged));
  EXPECT_EQ(rig.launch(name)->provider_id, launched.provider_id);
  EXPECT_EQ(rig.live_instances(), 1);
}

TEST(Launch, PutsTheClassIntoTheTemplate) {
  Rig rig;
  rig.api.create(
      {"v1", "Service", "services"},
      yaml("{metadata: {namespace: kube-system, name: kube-dns}, spec: {clusterIP: 'fd00::a'}}"));
  rig.with_class(
      R"({associatePublicIPAddress: false, ipPrefixCount: 2, connectionTracking: {udpTimeout: 40},
      blockDeviceMappings: [{deviceName: /dev/sdz}, {deviceName: /dev/xvda,
        ebs: {volumeSize: 100G, encrypted: true, kmsKeyID: alias/disks, iops: 0}}]})");
  const auto claim = rig.launched("{instance-type: [p4d.24xlarge], instance-tenancy: [dedicated]}",
                                  "{vpc.amazonaws.com/efa: 1}");
  const std::string& sent = rig.last_sent.at("CreateLaunchTemplate");
  for (const std::string_view part :
       {"Mapping.1.Ebs.VolumeSize=94&", "Ebs.KmsKeyId=alias%2Fdisks", "Tenancy=dedicated",
        "HttpTokens=required", "Interface.1.AssociatePublicIpAddress=false",
        "Interface.1.Ipv6PrefixCount=2", "Interface.1.PrimaryIpv6=true", "UdpTimeout=40",
        "Interface.4.DeviceIndex=1", "Interface.4.InterfaceType=efa", "Preference=none",
        "ResourceType=spot-instances-request"}) {
    EXPECT_TRUE(has(sent, part));
  }
  EXPECT_FALSE(has(sent, "Iops"));
  EXPECT_EQ(label_of(claim, label::tenancy), "dedicated");
}

TEST(Launch, FallsBackWhileAnOfferingIsSoldOut) {
  Rig rig;
  rig.with_class();
  rig.fault({.kind = Trouble::sold_out, .capacity_type = "spot"});
  const auto before = rig.catalog();
  EXPECT_EQ(rig.catalog(), before);
  EXPECT_TRUE(
      failed_with(rig.launch(rig.add_claim("instance-type: [m5.large]")), ErrorKind::no_capacity));
  EXPECT_NE(rig.catalog(), before);
  EXPECT_EQ(label_of(rig.launched("instance-type: [m5.large]"), label::capacity_type), "on-demand");
  rig.aws.faults().clear();
  EXPECT_EQ(label_of(rig.launched("instance-type: [c5.large]"), label::capacity_type), "spot");
  rig.loop.advance(3min);
  EXPECT_EQ(label_of(rig.launched("instance-type: [m5.large]"), label::capacity_type), "spot");
}

TEST(Launch, SortsErrorsIntoGivingUpAndRetrying) {
  const struct {
    Fault fault;
    ErrorKind kind;
    const char* reason;
  } cases[] = {
      {{.kind = Trouble::sold_out, .code = "VcpuLimitExceeded"},
       ErrorKind::no_capacity,
       "VCPULimitExceeded"},
      {{.kind = Trouble::sold_out, .code = "AuthFailure.ServiceLinkedRoleCreationNotPermitted"},
       ErrorKind::no_capacity,
       "SpotSLRCreationFailed"},
      {{.kind = Trouble::sold_out, .code = "InvalidAMIID.NotFound"},
       ErrorKind::failed,
       "AMINotFound"},
      {{.kind = Trouble::deny, .action = "CreateFleet"}, ErrorKind::denied, "Unauthorized"},
      {{.kind = Trouble::throttle, .action = "CreateFleet"},
       ErrorKind::throttled,
       "RequestLimitExceeded"},
      {{.action = "CreateFleet", .code = "PendingVerification"},
       ErrorKind::failed,
       "AccountPendingVerification"},
      {{.kind = Trouble::outage, .action = "CreateFleet"}, ErrorKind::unreachable, "LaunchFailed"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.reason);
    Rig rig;
    rig.with_class().fault(c.fault);
    const std::string name = rig.add_claim("{instance-type: [m5.large], capacity-type: [spot]}");
    const Error error = rig.launch(name).error();
    EXPECT_EQ(error.kind, c.kind);
    EXPECT_EQ(error.code, c.reason);
    rig.aws.faults().clear();
    if (c.kind != ErrorKind::no_capacity) expect_one_each(rig, {name});
  }
}

TEST(Launch, UsesTheSubnetWithRoom) {
  Rig rig;
  const sandbox::Subnet& small =
      rig.account().add_subnet(sandbox::zones[0], "127.16.192.0/28", {{"tier", "x"}});
  const sandbox::Subnet& large =
      rig.account().add_subnet(sandbox::zones[0], "127.16.193.0/27", {{"tier", "x"}});
  rig.with_class("subnetSelectorTerms: [{tags: {tier: '*'}}]");
  EXPECT_EQ(rig.instance_of(*rig.launched()).spec.subnet_id, large.id);
  EXPECT_EQ(rig.instance_of(*rig.launched()).spec.subnet_id, small.id);
  rig.fault({.kind = Trouble::sold_out, .times = 1, .code = "InsufficientFreeAddressesInSubnet"});
  EXPECT_TRUE(failed_with(rig.launch(rig.add_claim()), ErrorKind::no_capacity));
  EXPECT_EQ(rig.instance_of(*rig.launched()).spec.subnet_id, small.id);
}

TEST(Launch, SurvivesLostReplies) {
  for (const int losses : {1, 3, 7}) {
    SCOPED_TRACE(losses);
    Rig rig;
    rig.with_class().fault({.kind = Trouble::drop, .action = "CreateFleet", .times = losses});
    const std::vector names{rig.add_claim(), rig.add_claim(), rig.add_claim()};
    ASSERT_TRUE(rig.ready());
    rig.fault({.kind = Trouble::lag, .delay = 20s});
    expect_one_each(rig, names);
  }
}

TEST(Launch, ASuccessorAdoptsInstancesThatAreNotListedYet) {
  for (const bool class_changed : {false, true}) {
    SCOPED_TRACE(class_changed);
    Rig rig;
    rig.with_class();
    const std::string hash = rig.node_class()->hash("Y2E=");
    const std::vector names{rig.launched()->meta.name, rig.add_claim(), rig.add_claim(),
                            rig.add_claim()};
    rig.fault({.kind = Trouble::lag, .times = 3, .delay = 90s});
    die_launching(rig, {names.begin() + 1, names.end()}, Trouble::hold);
    ASSERT_EQ(rig.live_instances(), 4);
    if (class_changed) rig.edit_class("tags: {new: tag}");
    const Instant started = rig.loop.steady();
    expect_one_each(rig, names);
    // Only a request that can no longer be repeated has to wait for the listing.
    EXPECT_EQ(rig.loop.steady() - started > 1min, class_changed);
    EXPECT_EQ(api::value_of(rig.claim(names[1])->meta.annotations, annotation::class_hash), hash);
  }
}

TEST(Launch, ASuccessorSendsACallThatNeverArrived) {
  Rig rig;
  rig.with_class();
  const std::vector names{rig.add_claim(), rig.add_claim()};
  die_launching(rig, names, Trouble::outage);
  ASSERT_TRUE(rig.claim(names[0])->meta.annotations.contains(annotation::launch_attempt));
  ASSERT_EQ(rig.live_instances(), 0);
  rig.edit_class("tags: {new: tag}");
  expect_one_each(rig, names);
  EXPECT_EQ(api::value_of(rig.claim(names[1])->meta.annotations, annotation::class_hash),
            rig.node_class()->hash("Y2E="));
}

TEST(Launch, GivesUpAClaimRatherThanRiskASecondInstance) {
  Rig rig;
  rig.with_class().launched();
  const std::string name = rig.add_claim();
  rig.fault({.kind = Trouble::lag, .times = 1, .delay = 1h});
  die_launching(rig, {name}, Trouble::hold);
  rig.edit_class("tags: {new: tag}");
  EXPECT_TRUE(failed_with(rig.loop.run(rig.launch_patiently(name)), ErrorKind::no_capacity));
  EXPECT_EQ(rig.live_instances(), 2);
}

TEST(Launch, TwoCallsForOneClaimShareItsInstance) {
  Rig rig;
  const std::string name = rig.with_class().add_claim();
  const auto results = launch_all(rig, {name, name});
  EXPECT_EQ(results[0]->provider_id, results[1]->provider_id);
  EXPECT_EQ(rig.live_instances(), 1);
}

TEST(Launch, AThousandClaimsKeepWithinTheRequestLimits) {
  sandbox::AccountOptions options = Rig::small_account();
  options.request_limits = true;
  Rig rig(options);
  rig.with_class();
  std::vector<std::string> names(1000);
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] =
        rig.add_claim(fmt::format("{{instance-type: [{}], zone: [us-east-1{}]}}",
                                  i % 2 == 0 ? "m5.large, c5.large" : "m5.xlarge", "abc"[i % 3]));
  }
  expect_one_each(rig, names);
  EXPECT_LE(rig.aws.count("ec2:CreateFleet"), 12);
  EXPECT_FALSE(std::ranges::contains(rig.aws.calls(), "RequestLimitExceeded",
                                     &sandbox::CallRecord::outcome));
}

TEST(Launch, TemplatesAreSharedRemadeAndCleanedUp) {
  Rig rig;
  rig.with_class().launched();
  const std::int64_t made = rig.aws.count("ec2:CreateLaunchTemplate");
  rig.launched();
  EXPECT_EQ(rig.aws.count("ec2:CreateLaunchTemplate"), made);
  rig.account().templates.clear();
  rig.launched();
  rig.account().templates["lt-1"] = {.id = "lt-1", .name = "someone-elses"};
  rig.account().tags["lt-1"] = {{"eks:eks-cluster-name", "demo"}};
  rig.start();
  rig.loop.advance(3min);
  ASSERT_EQ(rig.account().templates.size(), 1);
  EXPECT_EQ(rig.account().templates.begin()->second.name, "someone-elses");
}

TEST(Launch, PrefersReservationsAndFollowsTheirEnd) {
  Rig rig;
  sandbox::Reservation& reservation = rig.account().add_reservation(
      {.instance_type = "m5.xlarge", .zone = &sandbox::zones[1], .total = 1}, {{"for", "demo"}});
  rig.with_class("capacityReservationSelectorTerms: [{tags: {for: demo}}, {id: cr-0unknown}]");
  const auto claim = rig.launched("{}");
  EXPECT_EQ(label_of(claim, label::reservation_id), reservation.id);
  EXPECT_EQ(label_of(rig.launched("{}"), label::capacity_type), "spot");

  rig.register_node(*claim, "{}");
  rig.account().end_reservation(reservation, "cancelled");
  rig.loop.advance(2min);
  EXPECT_EQ(label_of(rig.claim(claim->meta.name), label::capacity_type), "on-demand");
  EXPECT_FALSE(has(json::text(rig.api.list(api::Node::kind).at(0)), "capacity-reservation-id"));
  EXPECT_EQ(rig.loop.run(rig.cloud().drift(rig.claim(claim->meta.name))).value(), std::nullopt);
}

TEST(Launch, LeavesACapacityBlockBeforeItEnds) {
  Rig rig;
  rig.account().add_reservation({.kind = sandbox::Reservation::Kind::capacity_block,
                                 .instance_type = "p4d.24xlarge",
                                 .zone = &sandbox::zones[0],
                                 .total = 2,
                                 .ends_at = rig.loop.now() + 45min},
                                {{"for", "demo"}});
  const auto claim =
      rig.with_class("capacityReservationSelectorTerms: [{tags: {for: demo}}]").launched("{}");
  EXPECT_EQ(label_of(claim, label::reservation_type), "capacity-block");
  rig.loop.advance(4min);
  EXPECT_FALSE(rig.claim(claim->meta.name)->meta.deleting());
  rig.loop.advance(3min);
  EXPECT_TRUE(rig.claim(claim->meta.name)->meta.deleting());
  EXPECT_FALSE(rig.launch(rig.add_claim("capacity-type: [reserved]")));
}

TEST(Launch, LabelsThePartition) {
  Rig rig;
  rig.account().placement_groups["pg-1"] = {"pg-1", "racks", "partition", 3};
  rig.with_class("placementGroupSelector: {name: racks}");
  for (const char* const wanted : {"{}", "{}", "placement-group-partition: ['3', '2']"}) {
    const auto claim = rig.launched(wanted);
    EXPECT_EQ(label_of(claim, label::placement_group), "pg-1");
    EXPECT_EQ(label_of(claim, label::partition), fmt::to_string(rig.instance_of(*claim).partition));
  }
  EXPECT_TRUE(has(rig.last_sent.at("CreateLaunchTemplate"), "PartitionNumber=2"));

  rig.fault({.kind = Trouble::sold_out});
  EXPECT_FALSE(rig.launch(rig.add_claim(
      "{instance-type: [m5.large], capacity-type: [spot], placement-group-partition: ['1']}")));
  rig.aws.faults().clear();
  EXPECT_EQ(label_of(rig.launched("{instance-type: [m5.large], capacity-type: [spot], "
                                  "placement-group-partition: ['1', '3']}"),
                     label::partition),
            "3");
}

TEST(Terminate, WaitsForAnInstanceThatIsNotListedYet) {
  Rig rig;
  rig.with_class().launched();
  rig.fault({.kind = Trouble::lag, .times = 1, .delay = 1min});
  const std::string id = rig.launched()->provider_id;
  for (const bool restart : {false, true}) {
    if (restart) rig.start();
    EXPECT_EQ(rig.loop.run(rig.cloud().exists(id)), true);
    EXPECT_EQ(rig.loop.run(rig.cloud().terminate(id)), Termination::under_way);
  }
  rig.loop.advance(1min);
  EXPECT_EQ(rig.loop.run(rig.cloud().list())->size(), 2);
  EXPECT_EQ(rig.loop.run(rig.cloud().terminate(id)), Termination::under_way);
  rig.loop.advance(5s);
  EXPECT_EQ(rig.loop.run(rig.cloud().terminate(id)), Termination::gone);
  EXPECT_EQ(rig.loop.run(rig.cloud().list())->size(), 1);
  EXPECT_EQ(rig.loop.run(rig.cloud().exists("aws:///us-east-1a/i-00000000000000001")), false);
}

TEST(Terminate, NeverTakesABadReplyForAbsence) {
  Rig rig;
  const std::string id = rig.with_class().launched()->provider_id;
  rig.loop.advance(10min);
  const HttpResponse replies[] = {
      {.body = ""},
      {.body = "<html>Welcome to the proxy</html>"},
      {.body = "<DescribeInstancesResponse/>"},
      {.body = "<DescribeInstancesResponse><reservationSet/></DescribeInstancesResponse>"},
      {.body = "<DescribeInstancesResponse><reservationSet><item>"},
      {.status = 404},
      {.status = 503},
  };
  for (const HttpResponse& reply : replies) {
    SCOPED_TRACE(reply.body);
    rig.intercept = [&](const HttpRequest&) { return reply; };
    EXPECT_TRUE(rig.loop.run(rig.cloud().exists(id)).value_or(true));
    EXPECT_NE(rig.loop.run(rig.cloud().terminate(id)), Termination::gone);
  }
}

TEST(Terminate, LeavesAnotherClustersInstanceAlone) {
  Rig rig;
  const auto claim = rig.with_class().launched();
  rig.account().tags.at(rig.instance_of(*claim).id)["eks:eks-cluster-name"] = "other";
  EXPECT_TRUE(
      has(rig.loop.run(rig.cloud().terminate(claim->provider_id)).error().message, "left alone"));
  rig.register_node(*claim, "{}");
  EXPECT_TRUE(rig.loop.run(rig.cloud().list())->empty());
  EXPECT_EQ(rig.aws.count("ec2:TerminateInstances") + rig.aws.count("ec2:CreateTags"), 0);
}

TEST(Terminate, NamesTheTagThatAPolicyWants) {
  sandbox::AccountOptions options = Rig::small_account();
  options.policy = sandbox::Policy::parse(R"({"Statement": [
      {"Effect": "Allow", "NotAction": "ec2:TerminateInstances", "Resource": "*"},
      {"Effect": "Allow", "Action": "ec2:TerminateInstances", "Resource": "*",
       "Condition": {"StringLike": {"ec2:ResourceTag/Name": "*karpenter*"}}}]})")
                       .value();
  Rig rig(options);
  const auto unnamed = rig.with_class().launched();
  rig.settings.name_instances_by_pool = true;
  rig.start();
  rig.loop.advance(5s);
  const auto named = rig.launched();
  rig.register_node(*named, "{}");

  std::vector<Task<Result<Termination>>> both;
  for (const auto& claim : {unnamed, named})
    both.push_back(rig.cloud().terminate(claim->provider_id));
  const auto results = rig.loop.run(all_of(rig.loop, std::move(both)));
  rig.loop.advance(1s);
  EXPECT_FALSE(results[0]);
  EXPECT_TRUE(has(rig.events("TerminationDenied"), "NAME_INSTANCES_BY_POOL"));
  EXPECT_FALSE(rig.instance_of(*named).alive());
}

TEST(Interruptions, DrainWhatIsAboutToGo) {
  const struct {
    const char *event, *reason;
    bool drained, forced;
  } cases[] = {
      {"spot-warning", "SpotInterrupted", true, false},
      {"rebalance", "SpotRebalanceRecommendation", false, false},
      {"stop", "InstanceStopping", true, false},
      {"terminate", "InstanceTerminating", true, false},
      {"health", "InstanceUnhealthy", true, false},
      {"impaired", "InstanceUnhealthy", true, true},
      {"system-impaired", "InstanceUnhealthy", true, true},
  };
  Rig rig;
  rig.settings.interruption_queue = "demo";
  rig.with_class();
  for (const auto& c : cases) {
    SCOPED_TRACE(c.event);
    auto claim = rig.launched("capacity-type: [spot]");
    rig.loop.advance(5s);
    sandbox::cause_event(rig.account(), c.event, rig.instance_of(*claim).id).value();
    rig.loop.advance(c.forced ? 61s : 500ms);
    claim = rig.claim(claim->meta.name);
    EXPECT_EQ(claim->meta.deleting(), c.drained);
    EXPECT_EQ(claim->meta.annotations.contains(annotation::termination_time), c.forced);
    EXPECT_NE(rig.events(c.reason), "");
    if (&c == cases) {
      EXPECT_FALSE(api::offering_of(*rig.catalog(), claim->meta.labels)->available);
    }
  }
}

TEST(Interruptions, AStoppedInstanceIsGivenUpOnlyWhereThereIsAQueue) {
  for (const std::string queue : {"", "demo"}) {
    Rig rig;
    rig.settings.interruption_queue = queue;
    const auto claim = rig.with_class().launched();
    rig.loop.advance(5s);
    EXPECT_FALSE(rig.loop.run(rig.cloud().list())->at(0).interrupted);
    sandbox::cause_event(rig.account(), "stop", rig.instance_of(*claim).id).value();
    EXPECT_EQ(rig.loop.run(rig.cloud().list())->at(0).interrupted, !queue.empty());
  }
}

TEST(Interruptions, DropAndCountWhatIsNotForUs) {
  Rig rig;
  rig.settings.interruption_queue = "demo";
  const auto claim = rig.with_class().launched();
  const auto warning = [](std::string_view source, std::string_view id) {
    return fmt::format(R"({{"version":"0","source":"{}","detail":{{"instance-id":"{}"}},
                           "detail-type":"EC2 Spot Instance Interruption Warning"}})",
                       source, id);
  };
  for (const std::string& body :
       {std::string("{"), std::string("[1]"), warning("my.app", rig.instance_of(*claim).id),
        warning("aws.ec2", "i-0other"), warning("aws.ec2", "")}) {
    rig.account().enqueue(body);
  }
  rig.loop.advance(5s);
  EXPECT_TRUE(rig.account().queue.empty());
  EXPECT_FALSE(rig.claim(claim->meta.name)->meta.deleting());
  EXPECT_TRUE(has(rig.metrics(), R"(received_messages_total{message_type="malformed"} 2)"));
}

TEST(ZonalShift, KeepsOutOfTheZoneUntilItEnds) {
  Rig rig;
  rig.settings.zonal_shift = true;
  const auto claim = rig.with_class().launched("zone: [us-east-1a]");
  rig.account().zonal_shifts["shift-1"] = {.id = "shift-1",
                                           .away_from = std::string(sandbox::zones[0].id),
                                           .started_at = rig.loop.now(),
                                           .expires_at = rig.loop.now() + 5min};
  rig.loop.advance(31s);
  EXPECT_TRUE(has(rig.events("ZonalShiftActive"), "us-east-1a"));
  EXPECT_TRUE(failed_with(rig.launch(rig.add_claim("zone: [us-east-1a]")), ErrorKind::no_capacity));
  EXPECT_EQ(rig.loop.run(rig.cloud().terminate(claim->provider_id)), Termination::under_way);
  EXPECT_EQ(rig.live_instances(), 1);
  rig.fault({.kind = Trouble::outage, .action = "GetManagedResource"});
  rig.loop.advance(5min);
  EXPECT_TRUE(has(rig.events("ZonalShiftCleared"), "us-east-1a"));
  EXPECT_TRUE(rig.launch(rig.add_claim("zone: [us-east-1a]")));
}

}  // namespace
}  // namespace tenon::aws
