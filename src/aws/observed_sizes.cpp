#include "aws/observed_sizes.hpp"

#include "api/hash.hpp"
#include "aws/keys.hpp"

namespace tenon::aws {
namespace {

namespace resource = api::resource;

constexpr Duration lifetime = 60 * 24h;

struct SizeRecord {
  NodeSize size;
  Time since;

  bool operator==(const SizeRecord&) const = default;
};
using Records = std::map<std::string, SizeRecord>;

// Another image or other settings make another size.
std::string basis_of(const NodeClass& node_class) {
  std::set<std::string> images;
  for (const Image& image : node_class.status.images) images.insert(image.id);
  std::uint64_t basis = node_class.spec_hash;
  for (const std::string& id : images) basis = api::hash::pair(basis, api::hash::text(id));
  return fmt::to_string(basis);
}

Records read_records(const NodeClass& node_class) {
  const auto read = [&](Field root) {
    Records records;
    if (root["basis"].view() != basis_of(node_class)) return records;
    for (const auto& [type, entry] : root["types"].members()) {
      records[std::string(type)] = {
          {api::read_resources(entry["capacity"]), api::read_resources(entry["allocatable"])},
          entry["since"].time().value_or(Time{})};
    }
    return records;
  };
  const auto text = api::lookup(node_class.meta.annotations, annotation::observed_sizes);
  return text ? read_json(*text, read).value_or(Records{}) : Records{};
}

std::string write_records(const NodeClass& node_class, const Records& records) {
  json::Object types;
  for (const auto& [type, record] : records) {
    types[type] = json::Object{{"capacity", to_json(record.size.capacity)},
                               {"allocatable", to_json(record.size.allocatable)},
                               {"since", format_time(record.since)}};
  }
  return json::text(json::Object{{"basis", basis_of(node_class)}, {"types", std::move(types)}});
}

// A kubelet reports zero for what it has not measured yet.
void lower(api::Resources& least, const api::Resources& reported, std::string_view name) {
  const std::int64_t amount = reported.get(name);
  if (amount > 0 && (!least.contains(name) || amount < least.get(name))) least.set(name, amount);
}

}  // namespace

ObservedSizes observed_sizes(const NodeClass& node_class) {
  ObservedSizes sizes;
  for (auto& [type, record] : read_records(node_class)) sizes[type] = std::move(record.size);
  return sizes;
}

SizeObserver::SizeObserver(Context& context)
    : context_(context),
      queue_(context.loop,
             {.name = "nodeclass.sizes", .kind = NodeClass::kind.name, .metrics = &context.metrics},
             [this](api::ObjectKey key) { return reconcile(std::move(key)); }) {
  context.cluster.nodes.on_change([this](const auto& before, const auto& after) {
    if (!after || !after->registered()) return;
    if (before && before->registered() && before->allocatable == after->allocatable) return;
    if (const auto name = api::lookup(after->meta.labels, label::node_class)) {
      // Nodes come in bursts, and one look serves them all.
      queue_.add_after({.name = std::string(*name)}, 200ms);
    }
  });
  context.classes.on_change([this](const ClassPtr& before, const ClassPtr& after) {
    if (after && (!before || basis_of(*before) != basis_of(*after))) queue_.add(after->meta.key());
  });
}

Task<Result<kube::Next>> SizeObserver::reconcile(api::ObjectKey key) {
  const ClassPtr node_class = context_.live_class(key.name);
  if (!node_class) co_return kube::Next::done();
  const Time now = std::chrono::floor<std::chrono::seconds>(context_.loop.now());
  const std::string hash = node_class->hash(context_.ca_bundle());
  const Records stored = read_records(*node_class);
  Records records = stored;
  std::erase_if(records, [&](const auto& entry) { return entry.second.since + lifetime < now; });

  for (const api::ClaimPtr& claim : context_.own_claims()) {
    const api::Labels& labels = claim->meta.labels;
    if (claim->spec.node_class.name != key.name ||
        api::value_of(claim->meta.annotations, annotation::class_hash) != hash) {
      continue;
    }
    const control::NodePtr node = context_.cluster.node_of(*claim);
    const Image* const image = node_class->status.image_for(labels);
    if (!node || !node->registered() || image == nullptr || image->id != claim->image_id) continue;
    const std::string type(api::value_of(labels, label::instance_type));
    NodeSize& size = records.try_emplace(type, SizeRecord{.since = now}).first->second.size;
    lower(size.capacity, node->capacity, resource::memory);
    for (const auto name : {resource::cpu, resource::memory, resource::pods, resource::storage}) {
      lower(size.allocatable, node->allocatable, name);
    }
  }
  if (records != stored) {
    json::Object values;
    values[annotation::observed_sizes] = write_records(*node_class, records);
    const auto written =
        co_await context_.classes.patch(key, metadata_update("annotations", std::move(values)));
    if (!written) co_return std::unexpected(written.error());
  }
  co_return kube::Next::after(12h);
}

}  // namespace tenon::aws
