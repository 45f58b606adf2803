#include "aws/class_resolver.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "aws/advice/cluster_tags.hpp"
#include "aws/selectors.hpp"

namespace tenon::aws {
namespace {

using api::Status;

std::vector<std::string_view> dependencies(const Settings& settings) {
  std::vector types{condition::images_ready,  condition::placement_group_ready,
                    condition::subnets_ready, condition::security_groups_ready,
                    condition::profile_ready, condition::validation_succeeded};
  if (settings.reserved_capacity) types.insert(types.begin() + 1, condition::reservations_ready);
  return types;
}

void warn_of_traps(Context& context, const NodeClass& node_class) {
  const auto warn = [&](std::string reason, std::string message) {
    context.events.publish(node_class, {std::move(reason), std::move(message), true, 1h});
  };
  if (node_class.has_copied_token()) {
    warn("IgnitionTokenExpires",
         "spec.userData holds an Ignition token, which lasts at most 11 hours; instances launched "
         "later never join. Copy it again before then, or run Tenon beside the control plane, "
         "where it follows the token");
  }
  const std::string& endpoint = context.settings.cluster_endpoint;
  if (node_class.spec.family != Family::custom && endpoint.contains("//kubernetes.default")) {
    warn("ClusterEndpointUnreachable",
         fmt::format("Nodes are told to join at {}, a name that only pods can resolve; set "
                     "CLUSTER_ENDPOINT to the API server's own address, or unset it",
                     endpoint));
  }
}

}  // namespace

// A status in the making.
class ClassResolver::Draft {
 public:
  Draft(const NodeClass& stored, Context& context)
      : node_class(stored),
        context_(context),
        conditions_(stored.meta, stored.status.conditions, dependencies(context.settings),
                    context.loop.now()) {
    if (!context.settings.reserved_capacity) conditions_.remove(condition::reservations_ready);
  }

  void pass(std::string_view type) { conditions_.set(type, Status::yes); }
  void set(std::string_view type, Status status, std::string_view reason,
           std::string_view message) {
    conditions_.set(type, status, reason, message);
  }
  void found(std::string_view type, bool any, std::string_view reason, std::string_view what,
             const std::vector<Term>& terms) {
    if (any) return pass(type);
    not_found(type, reason,
              nothing_matches(what, context_.aws.region(), terms) +
                  other_cluster_hint(terms, context_.settings.cluster_name));
  }
  void not_found(std::string_view type, std::string_view reason, std::string_view message) {
    const std::string_view advice = api::value_of(context_.advice, type);
    set(type, Status::no, reason,
        fmt::format("{}{}{}", message, advice.empty() ? "" : ". ", advice));
  }

  // What was true of this spec stays true while AWS cannot be asked: nodes and launches go on.
  void stumble(std::string_view type, std::string_view reason, const Error& error) {
    if (trouble) trouble = std::unexpected(Error{ErrorKind::failed, error.message, error.code});
    if (status_of(type) == Status::yes) {
      return set(type, Status::yes, {}, "Using the last result, as " + error.message);
    }
    set(type, error.kind == ErrorKind::denied ? Status::no : Status::unknown, reason,
        error.message);
  }

  [[nodiscard]] Status status_of(std::string_view type) const {
    const api::Condition* const found = find_condition(conditions_.conditions(), type);
    return found->observed_generation == node_class.meta.generation ? found->status
                                                                    : Status::unknown;
  }
  [[nodiscard]] const api::Conditions& conditions() const { return conditions_.conditions(); }

  NodeClass node_class;
  Result<> trouble;

 private:
  Context& context_;
  api::ConditionEditor conditions_;
};

ClassResolver::ClassResolver(Context& context, ClusterInfo& cluster, Catalogs& catalogs,
                             Fleets& fleets, Profiles& profiles)
    : context_(context),
      catalogs_(catalogs),
      profiles_(profiles),
      images_(context, cluster),
      validator_(context, cluster, catalogs, fleets) {}

void ClassResolver::forget(const std::string& class_name) {
  memories_.erase(class_name);
  validator_.forget(class_name);
}

ClassResolver::Memory& ClassResolver::memory_of(const NodeClass& node_class) {
  const api::Metadata& meta = node_class.meta;
  Memory& memory = memories_[meta.name];
  if (memory.uid != meta.uid || memory.generation != meta.generation) {
    memory = {meta.uid, meta.generation};
  }
  return memory;
}

Task<Result<>> ClassResolver::observe_all() {
  const Instant now = context_.loop.steady();
  for (const ClassPtr& each : context_.classes.all() | std::ranges::to<std::vector>()) {
    Instant& due = memory_of(*each).observation_due;
    if (now < due) continue;
    due = now + 1min;
    Draft draft(*each, context_);
    co_await resolve_reservations(draft);
    co_await resolve_placement_group(draft);
    if (!draft.trouble) co_return draft.trouble;
  }
  co_return {};
}

Task<ClassResolver::Resolution> ClassResolver::resolve(ClassPtr node_class) {
  Memory& memory = memory_of(*node_class);
  warn_of_traps(context_, *node_class);
  Draft draft(*node_class, context_);
  {
    Scope steps(context_.loop);
    steps.spawn(resolve_images(draft, memory));
    steps.spawn(resolve_reservations(draft));
    steps.spawn(resolve_placement_group(draft));
    steps.spawn(resolve_subnets(draft, memory));
    steps.spawn(resolve_security_groups(draft));
    steps.spawn(resolve_profile(draft));
    co_await steps.join();
  }
  co_await validate(draft);
  draft.node_class.status.conditions = draft.conditions();
  co_return Resolution{std::move(draft.node_class.status), draft.trouble};
}

Task<> ClassResolver::resolve_images(Draft& draft, Memory& memory) {
  const ClassSpec& spec = draft.node_class.spec;
  const Instant now = context_.loop.steady();
  if (memory.images.empty() || now >= memory.images_due) {
    const auto found = co_await images_.find(spec);
    if (failed_with(found, ErrorKind::invalid)) {
      co_return draft.set(condition::images_ready, Status::no, "UnsupportedAlias",
                          found.error().message);
    }
    if (!found)
      co_return draft.stumble(condition::images_ready, "AMIResolutionFailed", found.error());
    memory.images = *found;
    memory.images_due = now + context_.settings.image_refresh_interval;
  }
  draft.node_class.status.images = memory.images;
  draft.found(condition::images_ready, !memory.images.empty(), "AMINotFound", "image",
              spec.image_terms);
}

Task<> ClassResolver::resolve_subnets(Draft& draft, Memory& memory) {
  const ClassSpec& spec = draft.node_class.spec;
  const Instant now = context_.loop.steady();
  if (memory.subnets.empty() || now >= memory.subnets_due) {
    const auto found = co_await find_subnets(context_.aws, spec.subnet_terms);
    if (!found) {
      co_return draft.stumble(condition::subnets_ready, "SubnetResolutionFailed", found.error());
    }
    memory.subnets.clear();
    memory.subnets_due = now + context_.settings.subnet_refresh_interval;
    std::vector<std::string_view> public_ids;
    for (const FoundSubnet& each : *found) {
      memory.subnets.push_back(each.subnet);
      catalogs_.stock().count_addresses(each.subnet.id, each.free_addresses);
      if (each.is_public) public_ids.push_back(each.subnet.id);
    }
    if (!public_ids.empty() && public_ids.size() < found->size() && !spec.public_ip) {
      context_.events.publish(
          draft.node_class,
          {.reason = "MixedSubnets",
           .message =
               fmt::format("Nodes may land in the public subnets {}; to keep to private ones, "
                           "also select the tag kubernetes.io/role/internal-elb",
                           fmt::join(public_ids, ", ")),
           .warning = true,
           .quiet_for = 1h});
    }
  }
  draft.node_class.status.subnets = memory.subnets;
  draft.found(condition::subnets_ready, !memory.subnets.empty(), "SubnetsNotFound", "subnet",
              spec.subnet_terms);
}

Task<> ClassResolver::resolve_security_groups(Draft& draft) {
  constexpr std::string_view type = condition::security_groups_ready;
  const std::vector<Term>& terms = draft.node_class.spec.security_group_terms;
  const auto found = co_await find_security_groups(context_.aws, terms);
  if (!found) co_return draft.stumble(type, "SecurityGroupResolutionFailed", found.error());
  draft.node_class.status.security_groups = *found;
  draft.found(type, !found->empty(), "SecurityGroupsNotFound", "security group", terms);
}

Task<> ClassResolver::resolve_reservations(Draft& draft) {
  constexpr std::string_view type = condition::reservations_ready;
  if (!context_.settings.reserved_capacity) co_return;
  const auto found = co_await find_reservations(
      context_.aws, draft.node_class.spec.reservation_terms, context_.loop.now());
  // After a failure too: with no count a reservation looks full, and the class can still launch.
  catalogs_.set_reservations_counted(draft.node_class);
  if (!found) co_return draft.stumble(type, "CapacityReservationResolutionFailed", found.error());
  std::vector<Reservation>& reservations = draft.node_class.status.reservations;
  reservations.clear();
  for (const FoundReservation& each : *found) {
    reservations.push_back(each.reservation);
    catalogs_.stock().set_reserved_free(each.reservation.id, each.free);
  }
  draft.pass(type);
}

Task<> ClassResolver::resolve_placement_group(Draft& draft) {
  constexpr std::string_view type = condition::placement_group_ready;
  const std::optional<Term>& term = draft.node_class.spec.placement_group;
  if (!term) co_return draft.pass(type);
  const auto found = co_await find_placement_group(context_.aws, *term);
  if (!found) co_return draft.stumble(type, "PlacementGroupResolutionFailed", found.error());
  if (*found) catalogs_.set_placement_group(draft.node_class, **found);
  draft.found(type, found->has_value(), "PlacementGroupNotFound", "placement group", {*term});
}

Task<> ClassResolver::resolve_profile(Draft& draft) {
  constexpr std::string_view type = condition::profile_ready;
  Result<std::string> profile = draft.node_class.spec.instance_profile;
  if (!draft.node_class.spec.role.empty()) {
    profile = co_await profiles_.ensure(std::make_shared<const NodeClass>(draft.node_class));
  }
  if (failed_as(profile, "NoSuchEntity")) {
    co_return draft.set(type, Status::no, "RoleNotFound", profile.error().message);
  }
  if (!profile) co_return draft.stumble(type, "InstanceProfileResolutionFailed", profile.error());
  draft.node_class.status.instance_profile = *profile;
  draft.pass(type);
}

Task<> ClassResolver::validate(Draft& draft) {
  constexpr std::string_view type = condition::validation_succeeded;
  Result<> outcome = validator_.check_spec(draft.node_class);
  if (outcome) {
    std::vector<std::string_view> unmet;
    Status worst = Status::unknown;
    for (const std::string_view each : dependencies(context_.settings)) {
      if (each == type || draft.status_of(each) == Status::yes) continue;
      unmet.push_back(each);
      if (draft.status_of(each) == Status::no) worst = Status::no;
    }
    if (!unmet.empty()) {
      co_return draft.set(type, worst, "DependenciesNotReady",
                          fmt::format("Waiting for {}", fmt::join(unmet, ", ")));
    }
    outcome = co_await validator_.try_out(std::make_shared<const NodeClass>(draft.node_class));
  }
  if (outcome) co_return draft.pass(type);
  const Error& error = outcome.error();
  if (error.code == profile_not_found) {
    draft.not_found(condition::profile_ready, error.code,
                    fmt::format("the instance profile {} does not exist; create it or correct "
                                "spec.instanceProfile",
                                draft.node_class.spec.instance_profile));
    co_return draft.set(type, Status::no, "DependenciesNotReady",
                        fmt::format("Waiting for {}", condition::profile_ready));
  }
  if (error.kind == ErrorKind::invalid)
    co_return draft.set(type, Status::no, error.code, error.message);
  draft.stumble(type, "ValidationIncomplete", error);
}

}  // namespace tenon::aws
