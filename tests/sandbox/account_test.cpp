// Launches, and the life of what is launched.
#include "sandbox/aws/events.hpp"
#include "sandbox/aws/images.hpp"
#include "tests/sandbox/fixture.hpp"

namespace tenon::sandbox {
namespace {

using State = Instance::State;

Texts errors(const HttpResponse& reply) { return elements(reply.body, "errorCode"); }

TEST(Fleet, FollowsItsStrategyPastSoldOutPools) {
  const Texts pools{"m5.large a", "c5.large a", "c5.large b", "r5.large c"};
  const struct {
    const char* name;
    const char* capacity_type;
    const char* options;
    Fault sold_out;
    Texts want;
    std::size_t errors;
  } cases[] = {
      {"cheapest first", "on-demand", "", {.times = 0}, {"c5.large a", "c5.large a"}, 0},
      {"by priority",
       "on-demand",
       "&OnDemandOptions.AllocationStrategy=prioritized",
       {.times = 0},
       {"r5.large c", "r5.large c"},
       0},
      {"spread out",
       "spot",
       "&SpotOptions.AllocationStrategy=diversified",
       {.times = 0},
       {"c5.large a", "c5.large b"},
       0},
      {"the next zone", "on-demand", "", {.zone = "*a"}, {"c5.large b", "c5.large b"}, 1},
      {"the next type",
       "on-demand",
       "",
       {.instance_type = "c5.*"},
       {"m5.large a", "m5.large a"},
       2},
      {"another market's shortage",
       "on-demand",
       "",
       {.capacity_type = "spot"},
       {"c5.large a", "c5.large a"},
       0},
      {"nothing left", "spot", "", {.capacity_type = "spot"}, {}, 4},
  };
  const auto prices =
      api::parse_price_list("instance_type,on_demand\nc5.large,1\nm5.large,2\nr5.large,3\n");
  const auto catalog = priced_catalog(prices.value()).value();
  for (auto c : cases) {
    SCOPED_TRACE(c.name);
    World world({.catalog = catalog});
    c.sold_out.kind = Fault::Kind::sold_out;
    world.simulator.faults().add(c.sold_out);
    const HttpResponse reply = world.ec2(world.fleet(c.capacity_type, pools, 2) + c.options);
    EXPECT_EQ(reply.status, 200);
    EXPECT_EQ(errors(reply), Texts(c.errors, "InsufficientInstanceCapacity"));
    EXPECT_EQ(world.running(), c.want);
  }
}

TEST(Fleet, LaunchesOncePerClientToken) {
  World world;
  const std::string request = world.fleet("spot", {"m5.large a"}) + "&ClientToken=one";
  EXPECT_EQ(outcome(world.ec2(request + "&DryRun=true")), "DryRunOperation");
  EXPECT_EQ(world.running().size(), 0U);
  const Texts first = elements(world.ec2(request).body, "instanceIds");
  EXPECT_EQ(elements(world.ec2(request).body, "instanceIds"), first);
  EXPECT_EQ(outcome(world.ec2(request + "&Context=other")), "IdempotentParameterMismatch");
  EXPECT_EQ(world.running().size(), 1U);
}

TEST(Fleet, SaysWhyAPoolCannotBeUsed) {
  World world;
  EXPECT_EQ(errors(world.ec2(world.fleet("spot", {"m6g.large a"}))),
            Texts{"InvalidParameterValue"});
  EXPECT_EQ(errors(world.ec2(world.fleet("spot", {"m5.large z"}))),
            Texts{"InvalidSubnetID.NotFound"});
  EXPECT_EQ(outcome(world.ec2(world.fleet("spot", {"m5.large a", "m5.large a"}))),
            "InvalidFleetConfig");
  EXPECT_EQ(outcome(world.ec2(world.fleet("spot", {"m5.large a"}, 1, "absent"))),
            "InvalidLaunchTemplateName.NotFoundException");
  world.account.add_subnet(*find_zone("us-east-1e"), "127.16.192.0/24", {});
  EXPECT_EQ(errors(world.ec2(world.fleet("on-demand", {"m5.large e"}))), Texts{"Unsupported"});
  EXPECT_EQ(world.running(), Texts{});
}

TEST(Fleet, RunsASubnetOutOfAddressesUntilAnInstanceEnds) {
  World world;
  world.account.add_subnet(*find_zone("us-east-1d"), "127.16.192.0/28", {});
  const std::string request = world.fleet("on-demand", {"m5.large d"}, 20);
  EXPECT_EQ(errors(world.ec2(request)), Texts{"InsufficientFreeAddressesInSubnet"});
  EXPECT_EQ(world.running().size(), 11U);
  world.account.terminate(world.account.instances.begin()->second);
  world.loop.advance(1min);
  world.ec2(request);
  EXPECT_EQ(world.running().size(), 11U);
  EXPECT_EQ(world.account.instances.size(), 12U);
}

TEST(Fleet, KeepsToAPlacementGroupsRules) {
  World world;
  for (const std::string strategy : {"spread", "partition"}) {
    world.ec2(fmt::format("CreatePlacementGroup&GroupName={0}&Strategy={0}", strategy));
    world.add_template(strategy, "&LaunchTemplateData.Placement.GroupName=" + strategy);
  }
  EXPECT_TRUE(world.ec2(world.fleet("on-demand", {"m5.large a"}, 8, "spread"))
                  .body.contains("limit of instances in this spread placement group"));
  EXPECT_EQ(world.running().size(), 7U);
  world.ec2(world.fleet("on-demand", {"m5.large a"}, 2, "partition"));
  Texts partitions = elements(world.ec2("DescribeInstances").body, "partitionNumber");
  std::ranges::sort(partitions);
  EXPECT_EQ(partitions, (Texts{"1", "2"}));
}

TEST(Reservation, HoldsItsCountAndEndsAsItsKindDoes) {
  const struct {
    Reservation::Kind kind;
    const char* capacity_type;
    const char* market;
    std::size_t survivors;
  } cases[] = {
      {Reservation::Kind::standard, "on-demand", "", 2},
      {Reservation::Kind::capacity_block, "capacity-block",
       "&LaunchTemplateData.InstanceMarketOptions.MarketType=capacity-block", 0},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.capacity_type);
    World world;
    const Reservation& reservation =
        world.account.add_reservation({.kind = c.kind,
                                       .instance_type = "m5.large",
                                       .zone = zones.data(),
                                       .total = 2,
                                       .ends_at = world.loop.now() + 1h},
                                      {});
    world.add_template("reserved",
                       fmt::format("&LaunchTemplateData.CapacityReservationSpecification"
                                   ".CapacityReservationTarget.CapacityReservationId={}{}",
                                   reservation.id, c.market));
    world.simulator.faults().add({.kind = Fault::Kind::sold_out});
    EXPECT_EQ(errors(world.ec2(world.fleet(c.capacity_type, {"m5.large a"}, 3, "reserved"))),
              Texts{"ReservationCapacityExceeded"});
    EXPECT_EQ(world.running().size(), 2U);
    EXPECT_EQ(elements(world.ec2("DescribeCapacityReservations").body, "availableInstanceCount"),
              Texts{"0"});

    world.loop.advance(61min);
    EXPECT_EQ(reservation.state, "expired");
    EXPECT_EQ(world.running().size(), c.survivors);
    for (const auto& [id, instance] : world.account.instances) {
      EXPECT_TRUE(!instance.alive() || instance.capacity_type() == "on-demand");
    }
  }
}

TEST(Instance, StaysListedForAnHourAfterItsEnd) {
  World world;
  const std::string id = world.launch().id;
  const auto state = [&] {
    const HttpResponse reply = world.ec2("DescribeInstances&InstanceId.1=" + id);
    return reply.ok() ? elements(reply.body, "name").at(0) : outcome(reply);
  };
  EXPECT_EQ(state(), "pending");
  world.loop.advance(2s);
  EXPECT_EQ(outcome(world.ec2("TerminateInstances&InstanceId.1=i-00000000&InstanceId.2=" + id)),
            "InvalidInstanceID.NotFound");
  EXPECT_EQ(state(), "running");
  world.ec2("TerminateInstances&InstanceId.1=" + id);
  EXPECT_EQ(state(), "shutting-down");
  world.loop.advance(59min);
  EXPECT_EQ(state(), "terminated");
  world.loop.advance(2min);
  EXPECT_EQ(state(), "InvalidInstanceID.NotFound");
}

TEST(Events, ASpotWarningEndsALongPollAndComesBackUnlessDeleted) {
  World world;
  const Instance& instance = world.launch("spot");
  world.loop.advance(1min);
  world.account.queue.clear();
  const auto receive = [&] {
    return world
        .call(
            "sqs", "AmazonSQS.ReceiveMessage",
            {{"QueueUrl", "http://aws/1/demo"}, {"WaitTimeSeconds", 20}, {"VisibilityTimeout", 30}})
        .body;
  };
  const Time start = world.loop.now();
  const Loop::Timer warning = world.loop.after(2500ms, [&] {
    EXPECT_TRUE(cause_event(world.account, "spot-warning", instance.host_name()));
  });
  EXPECT_TRUE(receive().contains("EC2 Spot Instance Interruption Warning"));
  EXPECT_EQ(world.loop.now() - start, 2500ms);
  EXPECT_EQ(receive(), "{}");

  const auto handle = read_json(receive(), [](Field reply) {
    return reply["Messages"].items().at(0)["ReceiptHandle"].string();
  });
  world.call("sqs", "AmazonSQS.DeleteMessage",
             {{"QueueUrl", "http://aws/1/demo"}, {"ReceiptHandle", handle.value()}});
  EXPECT_TRUE(world.account.queue.empty());
  EXPECT_EQ(instance.state, State::running);
  world.loop.advance(2min);
  EXPECT_EQ(instance.state, State::terminated);
}

TEST(Events, ShowInTheInstancesStatus) {
  const std::pair<const char*, const char*> cases[] = {
      {"impaired", "instance-status.status&Filter.1.Value.1=impaired"},
      {"system-impaired", "system-status.status&Filter.1.Value.1=impaired"},
      {"health", "event.code&Filter.1.Value.1=instance-retirement"},
  };
  World world;
  for (const auto& [event, filter] : cases) {
    SCOPED_TRACE(event);
    const std::string id = world.launch().id;
    world.loop.advance(1min);
    EXPECT_FALSE(cause_event(world.account, "spot-warning", id));
    EXPECT_TRUE(cause_event(world.account, event, id));
    EXPECT_EQ(
        elements(world.ec2(std::string("DescribeInstanceStatus&Filter.1.Name=") + filter).body,
                 "instanceId"),
        Texts{id});
  }
}

TEST(Images, ExistUpToTheNewestRelease) {
  const std::string eks = "/aws/service/eks/optimized-ami/";
  const std::string al2023 = eks + "1.29/amazon-linux-2023/arm64/nvidia/";
  const std::pair<std::string, const char*> cases[] = {
      {al2023 + "recommended", "amazon-eks-node-al2023-arm64-nvidia-1.29-v20251201"},
      {al2023 + "amazon-eks-node-al2023-arm64-nvidia-1.29-v20240807",
       "amazon-eks-node-al2023-arm64-nvidia-1.29-v20240807"},
      {al2023 + "amazon-eks-node-al2023-arm64-nvidia-1.29-v20251202", ""},
      {eks + "1.29/amazon-linux-2023/arm64/neuron/recommended", ""},
      {eks + "1.32/amazon-linux-2-gpu/recommended", "amazon-eks-gpu-node-1.32-v20251201"},
      {eks + "1.33/amazon-linux-2/recommended", ""},
      {"/aws/service/bottlerocket/aws-k8s-1.31/arm64/1.29.0",
       "bottlerocket-aws-k8s-1.31-aarch64-v1.29.0"},
      {"/aws/service/bottlerocket/aws-k8s-1.31/arm64/v1.29.0", ""},
      {"/aws/service/ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.30",
       "Windows_Server-2022-English-Core-EKS_Optimized-1.30-v20251201"},
  };
  World world;
  const auto name_of = [&](const std::string& folder) {
    const Image* image = public_image(world.account, folder + "/image_id");
    return image == nullptr ? "" : image->name;
  };
  for (const auto& [folder, want] : cases) EXPECT_EQ(name_of(folder), want) << folder;

  release_images(world.account, true);
  EXPECT_EQ(name_of(al2023 + "recommended"), "amazon-eks-node-al2023-arm64-nvidia-1.29-v20251202");
  EXPECT_FALSE(world.ec2("DescribeImages").body.contains(world.image));
  EXPECT_TRUE(world.ec2("DescribeImages&IncludeDeprecated=true").body.contains(world.image));
}

TEST(Prices, AFileDecidesWhatExistsAndWhatItCosts) {
  const auto prices = api::parse_price_list(
      "instance_type,on_demand,spot\nc5.large,1,0.25\nm5.large,2,\nz9.huge,3,1\n");
  World world({.catalog = priced_catalog(prices.value()).value()});
  EXPECT_EQ(elements(world.ec2("DescribeInstanceTypes").body, "instanceType"),
            (Texts{"c5.large", "m5.large"}));
  EXPECT_EQ(elements(world.ec2("DescribeSpotPriceHistory").body, "spotPrice"),
            Texts(zones.size(), "0.250000"));
  const json::Object filter{
      {"Type", "TERM_MATCH"}, {"Field", "instanceType"}, {"Value", "m5.large"}};
  const std::string products =
      world
          .call("pricing", "AWSPriceListService.GetProducts",
                {{"ServiceCode", "AmazonEC2"}, {"Filters", json::Array{filter}}})
          .body;
  EXPECT_TRUE(products.contains(R"(\"USD\":\"2.0000000000\")"));
  EXPECT_FALSE(products.contains("c5.large"));
}

}  // namespace
}  // namespace tenon::sandbox
