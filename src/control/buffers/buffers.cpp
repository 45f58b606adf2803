#include "control/buffers/buffers.hpp"

#include <algorithm>
#include <array>

namespace tenon::control {
namespace {

using api::Status;
using Resolution = api::CapacityBuffer::Resolution;

constexpr Duration resolve_interval = 30s;

constexpr api::Kind pod_template_kind{"v1", "PodTemplate", "podtemplates"};
constexpr std::array scalable_kinds{api::Kind{"apps/v1", "Deployment", "deployments"},
                                    api::Kind{"apps/v1", "StatefulSet", "statefulsets"},
                                    api::Kind{"apps/v1", "ReplicaSet", "replicasets"}};

std::unexpected<Error> unresolved(ErrorKind kind, std::string reason, std::string message) {
  return std::unexpected(Error{kind, std::move(message), std::move(reason)});
}

Result<api::Kind> source_kind(const api::CapacityBuffer& buffer) {
  if (!buffer.template_name.empty()) return pod_template_kind;
  if (!buffer.workload) {
    return unresolved(ErrorKind::invalid, "ResolutionFailed", "Set podTemplateRef or scalableRef");
  }
  const auto& [group, kind, name] = *buffer.workload;
  const auto* const found = std::ranges::find(scalable_kinds, kind, &api::Kind::name);
  if (found != scalable_kinds.end() && (group.empty() || group == "apps")) return *found;
  return unresolved(ErrorKind::invalid, "ResolutionFailed",
                    "scalableRef must name a Deployment, StatefulSet or ReplicaSet of apps");
}

}  // namespace

Buffers::Buffers(Context& context, Fleet& fleet)
    : context_(context),
      fleet_(fleet),
      queue_(context.loop,
             {.name = "capacitybuffer",
              .kind = api::CapacityBuffer::kind.name,
              .metrics = &context.metrics},
             std::bind_front(&Buffers::reconcile, this)) {
  if (!context.settings.gates.capacity_buffer) return;
  watch();
  for (const api::BufferPtr& buffer : context.cluster.buffers.all()) {
    unread_.insert(buffer->meta.key());
    queue_.add(buffer->meta.key());
  }
  fleet.placeholders.set_complete(unread_.empty());
  queue_.start();
}

Task<> Buffers::await_first_reading() {
  const Instant deadline = context_.loop.steady() + 10s;
  while (!unread_.empty() && context_.loop.steady() < deadline) co_await sleep(context_.loop, 50ms);
}

void Buffers::watch() {
  Cluster& cluster = context_.cluster;
  cluster.buffers.on_change([this](const api::BufferPtr& before, const api::BufferPtr& after) {
    if (!after) outcomes_.erase(before->meta.key());
    queue_.add((after ? after : before)->meta.key());
  });
  // A pod that takes some of the room shows in no other way, as it never had to wait.
  cluster.pods.on_change([this](const api::PodPtr& before, const api::PodPtr& after) {
    if (!after || after->node_name.empty() || (before && !before->node_name.empty())) return;
    const NodePtr node = context_.cluster.nodes.named(after->node_name);
    const api::ClaimPtr claim = node ? context_.cluster.claim_of(*node) : nullptr;
    if (fleet_.placeholders.any_on(claim ? claim->meta.name : after->node_name)) {
      fleet_.placeholders.demand_plan();
    }
  });
  cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    if (!before || !fleet_.placeholders.any_on(before->meta.name)) return;
    if (!after || after->meta.deleting()) fleet_.placeholders.vacate(before->meta.name);
    report_soon();
  });
  cluster.nodes.on_change([this](const NodePtr& before, const NodePtr& after) {
    if (!after) fleet_.placeholders.vacate(before->meta.name);
  });
  fleet_.placeholders.on_change([this] { report_soon(); });
}

// A plan changes many seats at once.
void Buffers::report_soon() {
  if (report_.pending()) return;
  report_ = context_.loop.after(100ms, [this] {
    for (const auto& [key, outcome] : outcomes_) queue_.add(key);
  });
}

void Buffers::mark_read(const api::ObjectKey& key) {
  unread_.erase(key);
  fleet_.placeholders.set_complete(unread_.empty());
}

Task<Result<Buffers::Source>> Buffers::fetch(api::BufferPtr buffer) {
  const Result<api::Kind> kind = source_kind(*buffer);
  if (!kind) co_return std::unexpected(kind.error());
  const bool is_template = !buffer->template_name.empty();
  const api::ObjectKey key{buffer->meta.ns,
                           is_template ? buffer->template_name : buffer->workload->name};
  const std::string title = fmt::format("{} {}", kind->name, key.text());
  // The name goes into a URL, and no schema has checked it.
  const bool could_exist =
      key.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == std::string::npos &&
      !key.name.starts_with('.') && !key.name.empty();
  Result<std::string> text = fail(ErrorKind::not_found, "no such name");
  if (could_exist) text = co_await context_.kube.get(*kind, key);
  if (failed_with(text, ErrorKind::not_found)) {
    co_return unresolved(ErrorKind::not_found,
                         is_template ? "PodTemplateNotFound" : "ScalableRefNotFound",
                         title + " does not exist; create it, or correct the name");
  }
  const auto read = [&](Field object) {
    const Field spec = object["spec"];
    return Source{
        api::read_pod_shape(is_template ? object["template"] : spec["template"], key.ns, ""),
        object["metadata"]["generation"].integer(),
        is_template ? std::nullopt : std::optional(spec["replicas"].integer(1))};
  };
  auto source = text.and_then([&](const std::string& json) { return read_json(json, read); });
  if (source) co_return source;
  co_return unresolved(source.error().kind, "ResolutionFailed",
                       fmt::format("Cannot read {}: {}", title, source.error().message));
}

Task<Result<Resolution>> Buffers::resolve(api::BufferPtr buffer) {
  Placeholders& placeholders = fleet_.placeholders;
  Result<Source> source = co_await fetch(buffer);
  const std::int64_t count = source ? buffer->pod_count(source->shape.requests, source->scale) : 0;
  if (count > most_placeholders) {
    source = unresolved(ErrorKind::invalid, "ResolutionFailed",
                        fmt::format("It comes to {} pods, and a buffer may have {}; lower it",
                                    count, most_placeholders));
  }
  // An API server that does not answer is no reason to give up the room.
  if (source || failed_with(source, ErrorKind::not_found) ||
      failed_with(source, ErrorKind::invalid) || failed_with(source, ErrorKind::denied)) {
    mark_read(buffer->meta.key());
    if (!source) placeholders.drop(buffer->meta.key());
  }
  if (!source) co_return std::unexpected(source.error());

  placeholders.keep(buffer->meta, source->shape, count);
  Resolution resolution{buffer->strategy, buffer->template_name, std::nullopt, count};
  if (!buffer->template_name.empty()) resolution.template_generation = source->generation;
  co_return resolution;
}

void Buffers::judge(const api::ObjectKey& key, const Outcome& outcome,
                    api::ConditionEditor& conditions) {
  const auto not_provisioned = [&](std::string_view reason, std::string_view message) {
    conditions.set(api::condition::provisioning, Status::no, reason, message);
  };
  if (!outcome.resolution) {
    const Error& error = outcome.resolution.error();
    conditions.set(api::condition::ready_for_provisioning, Status::no, error.code, error.message);
    not_provisioned("NotReadyForProvisioning", error.message);
    return;
  }
  conditions.set(api::condition::ready_for_provisioning, Status::yes, "Resolved");
  const auto& [seats, refusal] = fleet_.placeholders.all().at(key);
  const auto is_launched = [this](const Placeholders::Seat& seat) {
    const api::ClaimPtr claim = context_.cluster.claims.named(seat.machine);
    return claim ? !claim->provider_id.empty()
                 : context_.cluster.nodes.named(seat.machine) != nullptr;
  };
  if (seats.empty()) {
    not_provisioned("BufferEmpty", "It comes to no pods");
  } else if (const auto refused = std::ranges::count(seats, true, &Placeholders::Seat::refused)) {
    not_provisioned("RequiresNewCapacity", fmt::format("{} of its {} pods have no place: {}",
                                                       refused, seats.size(), refusal));
  } else if (std::ranges::all_of(seats, is_launched)) {
    conditions.set(api::condition::provisioning, Status::yes, "FitsExistingCapacity");
  } else if (std::ranges::none_of(seats, &std::string::empty, &Placeholders::Seat::machine)) {
    not_provisioned("RequiresNewCapacity", "Nodes are being launched for it");
  }
}

Task<Result<kube::Next>> Buffers::reconcile(api::ObjectKey key) {
  const api::BufferPtr buffer = context_.cluster.buffers.find(key);
  if (!buffer || buffer->meta.deleting()) {
    outcomes_.erase(key);
    mark_read(key);
    if (!context_.cluster.buffers.unreadable().contains(key)) fleet_.placeholders.drop(key);
    co_return kube::Next::done();
  }
  const auto known = outcomes_.find(key);
  if (known == outcomes_.end() || known->second.generation != buffer->meta.generation ||
      context_.loop.steady() >= known->second.stale_at) {
    Result<Resolution> resolution = co_await resolve(buffer);
    outcomes_[key] = {buffer->meta.generation, context_.loop.steady() + resolve_interval,
                      std::move(resolution)};
  }

  const Outcome outcome = outcomes_.at(key);
  const auto next = [&] { return kube::Next::after(outcome.stale_at - context_.loop.steady()); };
  if (context_.settings.dry_run) co_return next();
  const Resolution wanted = outcome.resolution.value_or(Resolution{buffer->strategy});
  const auto edit = [&](api::ConditionEditor& conditions) { judge(key, outcome, conditions); };
  json::Object status = wanted == buffer->resolution ? json::Object() : to_json(wanted);
  const auto saved =
      co_await kube::update_status(context_.cluster.buffers, context_.events, context_.loop.now(),
                                   buffer, edit, std::move(status));
  co_return saved.transform([&](const api::BufferPtr&) { return next(); });
}

}  // namespace tenon::control
