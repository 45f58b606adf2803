#include "aws/launcher.hpp"

#include <algorithm>

#include "aws/drift.hpp"
#include "aws/keys.hpp"

namespace tenon::aws {
namespace {

// How long a token that cannot be sent again is looked up before its claims are given up.
constexpr Duration longest_search = 2min;

std::string_view stored_attempt(const api::NodeClaim& claim) {
  return api::value_of(claim.meta.annotations, annotation::launch_attempt);
}

std::unexpected<Error> refuse(ErrorKind kind, std::string_view reason, std::string message) {
  return std::unexpected(Error{kind, std::move(message), std::string(reason)});
}

Error preparation_error(const Error& error) {
  return error.kind == ErrorKind::invalid ? error : as_launch_error(error);
}

// The market's labels but for the partition, which is EC2's to tell.
const api::Market* market_running(const api::InstanceType& type, const Instance& instance) {
  for (const api::Offering& offering : type.offerings) {
    const api::Market& market = *offering.market;
    const auto partition = api::lookup(market.labels, label::partition);
    if (market.zone == instance.zone && market.capacity_type == instance.capacity_type &&
        market.reservation_id == instance.reservation_id &&
        (!partition || instance.partition.empty() || partition == instance.partition)) {
      return &market;
    }
  }
  return nullptr;
}

control::Launched describe(const api::NodeClaim& claim, const NodeClass& node_class,
                           const api::InstanceType& type, const Instance& instance) {
  control::Launched launched{instance.provider_id(), instance.image_id, *type.labels};
  api::Labels& labels = launched.labels;
  if (const api::Market* const market = market_running(type, instance)) {
    api::overlay(labels, market->labels);
  }
  api::put(labels, label::zone, instance.zone);
  api::put(labels, label::capacity_type, name_of(instance.capacity_type));
  api::put(labels, label::tenancy, tenancy_of(claim));
  if (!instance.partition.empty()) api::put(labels, label::partition, instance.partition);
  if (!instance.reservation_id.empty()) {
    api::put(labels, label::reservation_id, instance.reservation_id);
  }
  const bool has_efa =
      claim.spec.requests.get(efa_resource) > 0 || !node_class.spec.interfaces.empty();
  for (const auto& [name, amount] : type.capacity) {
    if (amount == 0 || (name == efa_resource && !has_efa)) continue;
    launched.capacity.set(name, amount);
    launched.allocatable.set(name, type.allocatable.get(name));
  }
  return launched;
}

}  // namespace

Launcher::Launcher(Context& context, Catalogs& catalogs, Fleets& fleets, Instances& instances)
    : context_(context),
      catalogs_(catalogs),
      fleets_(fleets),
      instances_(instances),
      progress_(context.loop),
      batches_(context.loop, {35ms, 1s, 1000},
               [this](std::vector<Request> batch) { return launch_batch(std::move(batch)); }),
      recoveries_(context.loop) {
  context.cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    if (!after || !after->provider_id.empty()) given_.erase((after ? after : before)->meta.uid);
  });
}

api::ClaimPtr Launcher::newest(const api::ClaimPtr& claim) const {
  api::ClaimPtr cached = context_.cluster.claims.find(claim->meta.key());
  return cached && cached->meta.uid == claim->meta.uid ? cached : claim;
}

Task<Result<control::Launched>> Launcher::launch(api::ClaimPtr claim) {
  if (const Result<> obtained = co_await obtain(claim); !obtained) {
    if (obtained.error().message.contains(spot_role_missing)) {
      context_.events.publish(*claim, {.reason = "SpotServiceLinkedRoleCreationFailure",
                                       .message = obtained.error().message,
                                       .warning = true});
    }
    co_return std::unexpected(obtained.error());
  }
  claim = newest(claim);
  if (const auto given = given_.find(claim->meta.uid); given != given_.end()) {
    co_return co_await report(claim, given->second);
  }
  // It was launched and recorded before this call, or has gone during it.
  if (claim->provider_id.empty()) co_return fail(ErrorKind::not_found, "the claim is gone");
  const Result<Instance> instance = co_await instances_.recall(claim->provider_id);
  if (!instance) co_return std::unexpected(as_launch_error(instance.error()));
  const api::Labels& annotations = claim->meta.annotations;
  Given given{*instance, std::string(api::value_of(annotations, annotation::class_hash)),
              std::string(api::value_of(annotations, annotation::profile_name))};
  co_return co_await report(claim, std::move(given));
}

Task<Result<>> Launcher::adopt(api::ClaimPtr claim) {
  const Result<std::optional<Instance>> found = co_await adopter_.find(claim);
  if (!found) co_return refuse(ErrorKind::failed, "LaunchOutcomeUnknown", found.error().message);
  const ClassPtr node_class = context_.classes.named(claim->spec.node_class.name);
  if (*found && node_class) {
    given_[claim->meta.uid] = {**found, node_class->hash(context_.ca_bundle()),
                               node_class->status.instance_profile};
  }
  co_return {};
}

// After each wait everything is looked at again, so that two calls for one claim cannot both order.
Task<Result<>> Launcher::obtain(api::ClaimPtr claim) {
  if (adopter_.may_have_instance(*claim)) {
    if (Result<> looked = co_await adopt(claim); !looked) co_return looked;
  }
  for (bool probed = false;;) {
    claim = newest(claim);
    if (given_.contains(claim->meta.uid) || !claim->provider_id.empty()) co_return {};
    const AttemptPtr attempt = attempt_of(*claim);
    if (in_batch_.contains(claim->meta.uid) || (attempt && attempt->busy)) {
      co_await progress_.wait();
      continue;
    }
    if (!attempt) break;
    if (const ClassPtr node_class = context_.live_class(claim->spec.node_class.name)) {
      if (const auto catalog = catalogs_.of(node_class); !catalog) {
        co_return refuse(ErrorKind::failed, "InstanceTypeResolutionFailed",
                         catalog.error().message);
      }
    }
    if (take(*attempt, *claim, true)) co_return {};
    if (attempt->settled) break;

    const Instant now = context_.loop.steady();
    if (!std::exchange(probed, true) && (!attempt->probed_at || now - *attempt->probed_at >= 1s)) {
      recoveries_.spawn(recover(attempt, claim));
      continue;
    }
    const bool hopeless = attempt->refused_since && now - *attempt->refused_since >= longest_search;
    co_return refuse(hopeless ? ErrorKind::no_capacity : ErrorKind::failed, "LaunchOutcomeUnknown",
                     fmt::format("no instance has been found for an earlier launch whose reply "
                                 "was lost: {}",
                                 attempt->error.message));
  }
  Result<Order> order = order_for(*claim);
  if (!order) co_return std::unexpected(order.error());
  in_batch_.insert(claim->meta.uid);
  const std::string key = order->key();
  Request request{claim, std::move(*order)};
  co_return co_await batches_.submit(key, std::move(request));
}

Result<CatalogPtr> Launcher::catalog_for(const api::NodeClaim& claim, const ClassPtr& node_class) {
  const api::PoolPtr pool = context_.cluster.pools.named(claim.pool_name());
  return catalogs_.of(node_class).transform([&](const CatalogPtr& plain) {
    return context_.cluster.overlaid.of(pool.get(), plain);
  });
}

Result<Order> Launcher::order_for(const api::NodeClaim& claim) {
  const std::string& name = claim.spec.node_class.name;
  const ClassPtr node_class = context_.live_class(name);
  if (!node_class) {
    return fail(ErrorKind::no_capacity, "EC2NodeClass {} does not exist or is being deleted", name);
  }
  if (!api::is_ready(node_class->meta, node_class->status.conditions)) {
    const auto* const ready = find_condition(node_class->status.conditions, api::ready_condition);
    // A class that has just been edited is about to be judged again.
    if (ready == nullptr || ready->status != api::Status::no) {
      return refuse(ErrorKind::failed, "NodeClassReadinessUnknown",
                    fmt::format("EC2NodeClass {} is still being checked", name));
    }
    return refuse(ErrorKind::not_ready, "NodeClassNotReady",
                  fmt::format("EC2NodeClass {} is not ready: {}", name, ready->message));
  }
  const Result<CatalogPtr> catalog = catalog_for(claim, node_class);
  if (!catalog) {
    return refuse(ErrorKind::failed, "InstanceTypeResolutionFailed", catalog.error().message);
  }
  return plan_launch(claim, **catalog, context_.settings.strict_min_values)
      .transform([&](LaunchPlan plan) {
        return fleets_.order(claim, node_class, *catalog, std::move(plan));
      });
}

Launcher::AttemptPtr Launcher::attempt_of(const api::NodeClaim& claim) {
  if (stored_attempt(claim).empty()) return nullptr;
  const auto read = [this](Field stored) {
    return track(stored["token"].required().string(), stored["hash"].string(),
                 stored["profile"].string());
  };
  return read_json(stored_attempt(claim), read).value_or(nullptr);
}

Launcher::AttemptPtr Launcher::track(std::string token, std::string class_hash,
                                     std::string profile) {
  AttemptPtr& attempt = attempts_[token];
  if (!attempt)
    attempt = std::make_shared<Attempt>(token, std::move(class_hash), std::move(profile));
  // Forgetting is safe: it leaves a claim where a new process would find it.
  attempt->expiry = context_.loop.after(15min, [this, token] { attempts_.erase(token); });
  return attempt;
}

Task<std::vector<Result<>>> Launcher::launch_batch(std::vector<Request> batch) {
  const NodeClass& node_class = *batch.front().order.node_class;
  std::vector<Result<>> answers;
  AttemptPtr attempt;
  if (Result<FleetRequest> request = co_await fleets_.prepare(batch.front().order)) {
    attempt = track(context_.random.suffix(24), node_class.hash(context_.ca_bundle()),
                    node_class.status.instance_profile);
    attempt->busy = true;
    attempt->request = std::move(*request);
    std::vector<Task<Result<>>> writes;
    writes.reserve(batch.size());
    for (const Request& each : batch) writes.push_back(store(each.claim, attempt));
    answers = co_await all_of(context_.loop, std::move(writes));
    attempt->count = std::ranges::count_if(answers, &Result<>::has_value);
    if (attempt->count > 0) co_await send(attempt, true);
    attempt->settled |= attempt->count == 0;
    if (attempt->settled) attempt->request.reset();
    attempt->busy = false;
  } else {
    answers.assign(batch.size(), std::unexpected(preparation_error(request.error())));
  }

  for (std::size_t i = 0; i < batch.size(); ++i) {
    const api::NodeClaim& claim = *batch[i].claim;
    if (answers[i] && !take(*attempt, claim, false)) answers[i] = std::unexpected(attempt->error);
    const auto given = given_.find(claim.meta.uid);
    fleets_.release(batch[i].order, given == given_.end() ? "" : given->second.instance.subnet_id);
    in_batch_.erase(claim.meta.uid);
    if (!context_.cluster.claims.find(claim.meta.key())) given_.erase(claim.meta.uid);
  }
  progress_.notify();
  co_return answers;
}

// The write names the version that we know, so a token that we have not seen is never replaced.
Task<Result<>> Launcher::store(api::ClaimPtr claim, AttemptPtr attempt) {
  const api::ClaimPtr current = newest(claim);
  if (current->meta.deleting() || !current->provider_id.empty() ||
      stored_attempt(*current) != stored_attempt(*claim)) {
    co_return fail(ErrorKind::conflict, "the claim changed while it waited to be launched");
  }
  json::Object values;
  values[annotation::launch_attempt] = json::text(json::Object{
      {"token", attempt->token}, {"hash", attempt->class_hash}, {"profile", attempt->profile}});
  kube::Patch patch = metadata_update("annotations", std::move(values));
  patch.if_version = current->meta.resource_version;
  const auto written = co_await context_.cluster.claims.patch(claim->meta.key(), std::move(patch));
  co_return without_value(written).transform_error([](const Error& error) {
    return Error{error.kind, "recording the launch: " + error.message, "LaunchFailed"};
  });
}

Task<> Launcher::send(AttemptPtr attempt, bool first_time) {
  const auto outcome = co_await fleets_.send(*attempt->request, attempt->token, attempt->count);
  if (outcome) {
    Stock& stock = catalogs_.stock();
    for (const Instance& instance : outcome->instances) {
      instances_.note_launch(instance);
      if (const std::string& id = instance.reservation_id; !id.empty() && first_time) {
        stock.set_reserved_free(id, stock.reserved_free(id) - 1);
      }
    }
    add_spares(*attempt, outcome->instances);
    attempt->error = outcome->error;
    attempt->settled = true;
    co_return;
  }
  const ErrorKind kind = outcome.error().kind;
  attempt->error = as_launch_error(outcome.error());
  // A refusal proves that nothing was launched only if nothing was sent before it.
  attempt->settled = first_time && kind != ErrorKind::unreachable;
  if (kind == ErrorKind::unreachable || kind == ErrorKind::throttled) {
    attempt->refused_since.reset();
  } else if (!attempt->refused_since) {
    attempt->refused_since = context_.loop.steady();
  }
}

Task<> Launcher::recover(AttemptPtr attempt, api::ClaimPtr claim) {
  attempt->busy = true;
  if (const auto listed = co_await instances_.launched_with(attempt->token); !listed) {
    attempt->error = listed.error();
    attempt->refused_since.reset();
  } else {
    add_spares(*attempt, *listed);
    if (!take(*attempt, *claim, true) && co_await rebuild_request(attempt, claim)) {
      const NodeClass& used = *attempt->request->order.node_class;
      co_await send(attempt, false);
      if (attempt->settled) {
        attempt->class_hash = used.hash(context_.ca_bundle());
        attempt->profile = used.status.instance_profile;
        attempt->request.reset();
      }
    }
  }
  attempt->probed_at = context_.loop.steady();
  attempt->busy = false;
  progress_.notify();
}

// As a rule this is the request that an earlier process sent, or was about to.
Task<Result<>> Launcher::rebuild_request(AttemptPtr attempt, api::ClaimPtr claim) {
  if (attempt->request) co_return {};
  Result<FleetRequest> request;
  if (Result<Order> order = order_for(*claim)) {
    fleets_.release(*order);
    request = co_await fleets_.prepare(std::move(*order));
  } else {
    request = std::unexpected(order.error());
  }
  if (!request) {
    attempt->error = request.error();
    if (!attempt->refused_since) attempt->refused_since = context_.loop.steady();
    co_return std::unexpected(request.error());
  }
  attempt->request = std::move(*request);
  attempt->count = std::max<std::size_t>(
      1, std::ranges::count(context_.cluster.claims.all(), stored_attempt(*claim),
                            [](const api::ClaimPtr& each) { return stored_attempt(*each); }));
  co_return {};
}

void Launcher::add_spares(Attempt& attempt, const std::vector<Instance>& instances) {
  std::set<std::string_view> owned;
  for (const auto& [uid, given] : given_) owned.insert(given.instance.id);
  for (const api::ClaimPtr& claim : context_.cluster.claims.all()) {
    owned.insert(instance_id_of(claim->provider_id));
  }
  for (const Instance& instance : instances) {
    if (!attempt.seen.insert(instance.id).second || owned.contains(instance.id)) continue;
    attempt.spare.push_back(instance);
  }
  // One that has died is still handed out, last, so that its claim ends and gets no second.
  std::ranges::stable_sort(attempt.spare, {}, [](const Instance& each) {
    return each.state == Instance::State::terminating || each.state == Instance::State::gone;
  });
}

// A repeated call is made from one claim's order, which need not suit the token's other claims.
bool Launcher::take(Attempt& attempt, const api::NodeClaim& claim, bool check_fit) {
  if (attempt.spare.empty()) return false;
  auto found = attempt.spare.begin();
  const ClassPtr node_class = context_.classes.named(claim.spec.node_class.name);
  if (const auto catalog =
          check_fit && node_class ? catalog_for(claim, node_class).value_or(nullptr) : nullptr) {
    found = std::ranges::find_if(attempt.spare, [&](const Instance& instance) {
      const api::InstanceType* const type = catalog->find(instance.type);
      const api::Market* const market = type != nullptr ? market_running(*type, instance) : nullptr;
      return market == nullptr || satisfies(claim, *type, *market);
    });
    if (found == attempt.spare.end()) return false;
  }
  given_[claim.meta.uid] = {std::move(*found), attempt.class_hash, attempt.profile};
  attempt.spare.erase(found);
  return true;
}

Task<Result<control::Launched>> Launcher::report(api::ClaimPtr claim, Given given) {
  const ClassPtr node_class = context_.classes.named(claim->spec.node_class.name);
  if (!node_class) co_return fail(ErrorKind::no_capacity, "the claim's EC2NodeClass is gone");
  const Result<CatalogPtr> catalog = catalog_for(*claim, node_class);
  if (!catalog) {
    co_return refuse(ErrorKind::failed, "InstanceTypeResolutionFailed", catalog.error().message);
  }
  // The reply does not tell which partition EC2 chose, and pods are spread by it.
  const PlacementGroup* const group = catalogs_.placement_group(*node_class);
  const bool partitioned = group != nullptr && group->partitions > 0;
  Instance& instance = given.instance;
  if (instance.state == Instance::State::unlisted &&
      (instance.zone.empty() || (partitioned && instance.partition.empty()))) {
    const Result<Instance> listed = co_await instances_.read(instance.provider_id());
    if (!listed || listed->zone.empty()) {
      co_return refuse(ErrorKind::failed, "AwaitingPlacement",
                       fmt::format("EC2 has yet to tell where it placed {}", instance.id));
    }
    instance = *listed;
  }
  const api::InstanceType* const type = (*catalog)->find(instance.type);
  if (type == nullptr) {
    co_return refuse(ErrorKind::failed, "InstanceTypeResolutionFailed",
                     fmt::format("{} is of the unknown type {:?}", instance.id, instance.type));
  }
  control::Launched launched = describe(*claim, *node_class, *type, instance);
  control::Stamp stamp = class_stamp(context_, *node_class);
  stamp.hash = given.class_hash;
  stamp.put_on(launched.annotations);
  api::put(launched.annotations, annotation::profile_name, given.profile);
  if (given.class_hash == node_class->hash(context_.ca_bundle())) {
    api::put(launched.annotations, annotation::field_hashes,
             json::text(api::to_json(node_class->field_hashes)));
  }
  co_return launched;
}

}  // namespace tenon::aws
