#include "aws/instances.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "aws/keys.hpp"

namespace tenon::aws {
namespace {

using State = Instance::State;

// How far EC2's reads are allowed to lag behind a launch. A terminated instance stays listed for
// about an hour, so waiting this long for a missing one costs nothing.
constexpr Duration listing_lag = 5min;

std::vector<std::string> read_addresses(Xml item) {
  std::set<std::string> found{item["privateIpAddress"].string(), item["ipAddress"].string()};
  for (const Xml interface : item["networkInterfaceSet"].items()) {
    for (const Xml each : interface["privateIpAddressesSet"].items()) {
      found.insert(each["privateIpAddress"].string());
    }
    for (const Xml each : interface["ipv6AddressesSet"].items()) {
      found.insert(each["ipv6Address"].string());
    }
  }
  found.erase("");
  return {found.begin(), found.end()};
}

// EC2 reports a key that it may not use as an invalid one, or as an internal error of the client's.
std::string key_advice(const Instance& instance, const ClassPtr& node_class) {
  if (!instance.failure.contains("KMS") && !instance.failure.contains("Client.Internal")) return {};
  std::set<std::string> keys;
  for (const BlockDevice& disk :
       node_class ? node_class->spec.disks() : std::vector<BlockDevice>()) {
    if (disk.ebs && !disk.ebs->kms_key_id.empty()) keys.insert(disk.ebs->kms_key_id);
  }
  if (keys.empty()) keys.insert("that the account encrypts disks with by default");
  return fmt::format(
      "; check that the controller's role may use the KMS key {}{}", fmt::join(keys, " and "),
      instance.tags.contains("red-hat-managed") ? ", which on ROSA must have the tag red-hat=true"
                                                : "");
}

Instance read_instance(Xml item, bool reserved_capacity) {
  const std::string_view state = item["instanceState"]["name"].view();
  Instance instance{.id = item["instanceId"].string(),
                    .state = state == "terminated"      ? State::gone
                             : state == "shutting-down" ? State::terminating
                                                        : State::live,
                    .type = item["instanceType"].string(),
                    .zone = item["placement"]["availabilityZone"].string(),
                    .image_id = item["imageId"].string(),
                    .subnet_id = item["subnetId"].string(),
                    .partition = item["placement"]["partitionNumber"].string(),
                    .launched_at = item["launchTime"].time().value_or(Time{}),
                    .tags = item.tags(),
                    .private_name = item["privateDnsName"].string(),
                    .public_name = item["dnsName"].string(),
                    .addresses = read_addresses(item),
                    .stopped = state.starts_with("stop")};
  const Xml wish = item["capacityReservationSpecification"]["capacityReservationPreference"];
  if (!item["spotInstanceRequestId"].view().empty() || item["instanceLifecycle"].view() == "spot") {
    instance.capacity_type = api::CapacityType::spot;
  } else if (reserved_capacity && !item["capacityReservationId"].view().empty() &&
             wish.view() == "capacity-reservations-only") {
    instance.capacity_type = api::CapacityType::reserved;
    instance.reservation_id = item["capacityReservationId"].string();
  }
  for (const Xml group : item["groupSet"].items()) {
    instance.security_groups.push_back(group["groupId"].string());
  }
  std::ranges::sort(instance.security_groups);
  if (const std::string_view code = item["stateReason"]["code"].view();
      !code.empty() && !code.contains("Initiated") && !code.contains("Spot")) {
    instance.failure = item["stateReason"]["message"].string();
  }
  return instance;
}

}  // namespace

std::string_view instance_id_of(std::string_view provider_id) {
  const std::string_view id = provider_id.substr(provider_id.rfind('/') + 1);
  return provider_id.starts_with("aws://") && id.starts_with("i-") ? id : "";
}

Instances::Instances(Context& context, Stock& stock)
    : context_(context),
      stock_(stock),
      // A filter takes 200 values.
      reads_(context.loop, {100ms, 1s, 200},
             [this](auto ids) { return read_many(std::move(ids)); }),
      terminations_(context.loop, {100ms, 1s, 500},
                    [this](auto ids) { return terminate_many(std::move(ids)); }) {}

bool Instances::is_ours(const Instance& instance) const {
  const std::string& cluster = context_.settings.cluster_name;
  const api::Labels& tags = instance.tags;
  // Karpenter before 1.1 set only the older tag.
  const auto name = api::lookup(tags, tag::cluster_name);
  return tags.contains(tag::node_pool) &&
         (name ? name == cluster
               : tags.contains(fmt::format("{}/{}", tag::cluster_prefix, cluster)));
}

void Instances::note_launch(const Instance& instance) { known_.try_emplace(instance.id, instance); }

void Instances::remember(const Instance& instance) {
  missing_since_.erase(instance.id);
  const auto known = known_.find(instance.id);
  if (!instance.failure.empty()) note_failure(instance);
  if (instance.state != State::gone) {
    known_[instance.id] = instance;
  } else if (known != known_.end()) {
    if (const std::string& id = known->second.reservation_id; !id.empty()) {
      stock_.set_reserved_free(id, stock_.reserved_free(id) + 1);
    }
    known_.erase(known);
  }
}

void Instances::note_failure(const Instance& instance) {
  std::erase_if(failures_, [this](const auto& entry) {
    return context_.cluster.claims_of(entry.first).empty();
  });
  const ClassPtr node_class = context_.classes.named(api::value_of(instance.tags, tag::node_class));
  const std::string message = fmt::format("EC2 ended instance {}: {}{}", instance.id,
                                          instance.failure, key_advice(instance, node_class));
  if (instance.state != State::live) failures_[instance.provider_id()] = message;
  warn(instance, "InstanceFailed", message);
}

std::string Instances::failure_of(std::string_view provider_id) const {
  const auto found = failures_.find(provider_id);
  return found == failures_.end() ? "" : found->second;
}

void Instances::warn(const Instance& instance, std::string reason, const std::string& message) {
  for (const api::ClaimPtr& claim : context_.cluster.claims_of(instance.provider_id())) {
    context_.events.publish(*claim, {.reason = reason, .message = message, .warning = true});
  }
}

Task<Result<std::vector<Instance>>> Instances::describe(Query query, int page_size) {
  std::vector<Instance> found;
  const Result<> listed =
      co_await context_.aws.describe(std::move(query), "reservationSet", page_size, [&](Xml group) {
        for (const Xml item : group["instancesSet"].items()) {
          found.push_back(read_instance(item, context_.settings.reserved_capacity));
          remember(found.back());
        }
      });
  co_return listed.transform([&] { return std::move(found); });
}

Task<Result<std::vector<Instance>>> Instances::list() {
  const std::vector<std::string> states{"pending", "running", "stopping", "stopped",
                                        "shutting-down"};
  auto found = co_await describe(
      Query("DescribeInstances")
          .filter("tag-key", tag::node_pool)
          .filter("tag-key", tag::node_class)
          .filter(fmt::format("tag:{}", tag::cluster_name), context_.settings.cluster_name)
          .filter("instance-state-name", states),
      1000);
  if (!found) co_return found;
  std::erase_if(*found, [&](const Instance& each) {
    return each.state == State::gone || !is_ours(each) || !each.tags.contains(tag::node_class);
  });
  std::set<std::string> listed;
  for (const Instance& instance : *found) listed.insert(instance.id);
  std::erase_if(known_, [&](const auto& entry) {
    const Instance& known = entry.second;
    if (listed.contains(known.id)) return false;
    // EC2's view of an impaired zone cannot be trusted.
    if (stock_.shifted(known.zone) && is_ours(known)) found->push_back(known);
    return !stock_.shifted(known.zone) && known.launched_at + listing_lag < context_.loop.now();
  });
  co_return found;
}

Task<Result<std::vector<Instance>>> Instances::launched_with(std::string token) {
  auto found = co_await describe(
      Query("DescribeInstances").filter(fmt::format("tag:{}", tag::launch_token), token), 1000);
  if (found) std::erase_if(*found, [&](const Instance& each) { return !is_ours(each); });
  co_return found;
}

Task<Result<Instance>> Instances::read(std::string provider_id) {
  const std::string_view id = instance_id_of(provider_id);
  if (id.empty()) co_return fail(ErrorKind::invalid, "{:?} is not an EC2 instance", provider_id);
  if (const auto known = known_.find(id);
      known != known_.end() && stock_.shifted(known->second.zone)) {
    co_return known->second;
  }
  co_return co_await reads_.submit({}, provider_id);
}

Task<Result<Instance>> Instances::recall(std::string provider_id) {
  const auto known = known_.find(instance_id_of(provider_id));
  if (known != known_.end() && known->second.state != State::unlisted) co_return known->second;
  co_return co_await read(provider_id);
}

// Ids go in a filter, where one that is unknown does not fail the rest.
Task<std::vector<Result<Instance>>> Instances::read_many(std::vector<std::string> provider_ids) {
  std::vector<std::string> ids;
  ids.reserve(provider_ids.size());
  for (const std::string& each : provider_ids) ids.emplace_back(instance_id_of(each));
  const auto found = co_await describe(Query("DescribeInstances").filter("instance-id", ids), 1000);
  if (!found) co_return std::vector<Result<Instance>>(ids.size(), std::unexpected(found.error()));
  std::vector<Task<Result<Instance>>> answers;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const auto listed = std::ranges::find(*found, ids[i], &Instance::id);
    answers.push_back(
        settle(provider_ids[i], listed == found->end() ? std::nullopt : std::optional(*listed)));
  }
  co_return co_await all_of(context_.loop, std::move(answers));
}

bool Instances::is_fresh(const std::string& provider_id) const {
  const Time since = context_.loop.now() - listing_lag;
  const auto known = known_.find(instance_id_of(provider_id));
  if (known != known_.end() && known->second.launched_at > since) return true;
  // An earlier process may have launched it.
  return std::ranges::any_of(context_.cluster.claims_of(provider_id), [&](const auto& claim) {
    const auto* const launched = api::find_condition(claim->conditions, api::condition::launched);
    return (launched != nullptr ? launched->changed_at : claim->meta.created_at) > since;
  });
}

Task<Result<Instance>> Instances::settle(std::string provider_id, std::optional<Instance> listed) {
  if (listed) co_return *listed;
  Instance absent{.id = std::string(instance_id_of(provider_id))};
  if (is_fresh(provider_id)) co_return absent;

  const auto found =
      co_await describe(Query("DescribeInstances").add("InstanceId.1", absent.id), 0);
  if (found && !found->empty() && found->front().id == absent.id) co_return found->front();
  if (found) {
    // EC2 answers so for an instance that it is about to forget; but so does a faulty proxy.
    const Instant now = context_.loop.steady();
    if (now - missing_since_.try_emplace(absent.id, now).first->second < listing_lag)
      co_return absent;
  } else if (!found.error().code.starts_with("InvalidInstanceID.")) {
    co_return std::unexpected(found.error());
  }
  absent.state = State::gone;
  if (!found) remember(absent);
  co_return absent;
}

Task<Result<control::Termination>> Instances::terminate(std::string provider_id) {
  // Its claim could otherwise never go. An instance that it once had is collected as an orphan.
  if (instance_id_of(provider_id).empty()) co_return control::Termination::gone;
  const Result<Instance> instance = co_await read(provider_id);
  if (!instance) co_return std::unexpected(instance.error());
  if (instance->state == State::gone) co_return control::Termination::gone;
  if (instance->state != State::live || stock_.shifted(instance->zone)) {
    co_return control::Termination::under_way;
  }
  Result<> outcome =
      fail(ErrorKind::denied,
           "instance {} lacks the tags {}={} and {}, so it is left alone; if it is this "
           "cluster's, put them back or terminate it yourself",
           instance->id, tag::cluster_name, context_.settings.cluster_name, tag::node_pool);
  if (is_ours(*instance)) outcome = co_await terminations_.submit({}, instance->id);
  if (outcome) co_return control::Termination::under_way;

  Error error = outcome.error();
  if (const auto name = api::value_of(instance->tags, tag::name);
      is_forbidden(error) && !name.contains("karpenter")) {
    error.message += fmt::format(
        ". If the policy wants a Name tag with `karpenter` in it, this instance's is {:?}: "
        "terminate it yourself, and set NAME_INSTANCES_BY_POOL=true for new ones",
        name);
  }
  if (error.kind == ErrorKind::denied) warn(*instance, "TerminationDenied", error.message);
  co_return std::unexpected(std::move(error));
}

Task<Result<>> Instances::terminate_now(std::vector<std::string> ids) {
  co_return without_value(
      co_await context_.aws.ec2(Query("TerminateInstances").add_list("InstanceId", ids)));
}

Task<std::vector<Result<>>> Instances::terminate_many(std::vector<std::string> ids) {
  const std::set<std::string> distinct(ids.begin(), ids.end());
  const Result<> together = co_await terminate_now(std::vector(distinct.begin(), distinct.end()));
  if (together || distinct.size() == 1 || failed_with(together, ErrorKind::unreachable) ||
      failed_with(together, ErrorKind::throttled)) {
    co_return std::vector(ids.size(), together);
  }
  // One id that is refused fails them all.
  std::vector<Task<Result<>>> singly;
  singly.reserve(ids.size());
  for (const std::string& id : ids) singly.push_back(terminate_now({id}));
  co_return co_await all_of(context_.loop, std::move(singly));
}

}  // namespace tenon::aws
