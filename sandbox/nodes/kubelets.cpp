#include "sandbox/nodes/kubelets.hpp"

#include "api/keys.hpp"
#include "api/node.hpp"
#include "runtime/log.hpp"

namespace tenon::sandbox {
namespace {

using kube::Next;

constexpr api::Kind lease_kind{"coordination.k8s.io/v1", "Lease", "leases"};
constexpr const char* lease_namespace = "kube-node-lease";
constexpr Duration approval_poll = 500ms;

// A kubelet registers once. If someone deletes its Node, it carries on without one.
Result<> unless_gone(const Result<std::string>& written) {
  if (written || failed_with(written, ErrorKind::not_found)) return {};
  return std::unexpected(written.error());
}

}  // namespace

Kubelets::Kubelets(Account& account, kube::Client& client, HttpClient& http)
    : account_(account),
      client_(client),
      enrolment_(client, http),
      pods_(client),
      queue_(account.loop, {.name = "kubelet.node", .kind = "Instance", .backoff = {200ms, 5s}},
             [this](api::ObjectKey key) { return reconcile(std::move(key)); }) {
  account_.on_instance = [this](Instance& instance) { on_instance(instance); };
  pods_.start();
  queue_.start();
}

Kubelets::~Kubelets() { account_.on_instance = nullptr; }

void Kubelets::on_instance(Instance& instance) {
  if (instance.alive()) {
    if (!instance.booted || !instance.boot_problem.empty()) return;
    Result<BootedNode> node = boot(account_, instance);
    if (!node) {
      instance.boot_problem = node.error().message;
      log::error("an instance cannot join", node.error(), {{"instance", instance.id}});
      return;
    }
    pods_.node_up(node->name, instance.ip());
    kubelets_[instance.id] = {.node = std::move(*node), .address = instance.ip()};
    if (account_.options.cluster.flavor != Flavor::eks) kubelets_[instance.id].applicant.emplace();
  } else {
    pods_.node_down(instance.host_name());
  }
  queue_.add({.name = instance.id});
}

Task<Result<Next>> Kubelets::reconcile(api::ObjectKey key) {
  Kubelet* kubelet = find_in(kubelets_, key.name);
  if (kubelet == nullptr) co_return Next::done();
  const Instance* instance = find_in(account_.instances, key.name);

  if (instance == nullptr || instance->state == Instance::State::terminated) {
    const api::ObjectKey node{.name = kubelet->node.name};
    const kube::Deletion deletion{.uid = kubelet->uid};
    const Result<> removed = unless_gone(co_await client_.remove(api::Node::kind, node, deletion));
    if (removed || failed_with(removed, ErrorKind::conflict)) kubelets_.erase(key.name);
    co_return removed.transform(Next::done);
  }
  if (!instance->alive()) {
    if (kubelet->reported_down) co_return Next::done();
    const Result<> posted = co_await post_status(*kubelet, false);
    kubelet->reported_down = posted.has_value();
    co_return posted.transform(Next::done);
  }

  std::optional<Enrolment::Applicant>& applicant = kubelet->applicant;
  if (applicant && !applicant->as_node) {
    const Result<> asked = co_await enrolment_.sign_in(*applicant, kubelet->node.name);
    if (!applicant->as_node) co_return asked.transform([] { return Next::after(approval_poll); });
  }
  if (kubelet->uid.empty()) {
    const Result<> registered = co_await register_node(*kubelet);
    kubelet->status_due = !kubelet->node.devices.empty();
    // The lease and the device plug-ins follow.
    co_return registered.transform([&] { return Next::after(account_.options.boot_time / 4); });
  }
  if (applicant) {
    const Result<> asked =
        co_await enrolment_.ask_to_serve(*applicant, kubelet->node.name, kubelet->address);
    if (!asked) co_return std::unexpected(asked.error());
    applicant.reset();
  }
  Result<> done = co_await renew_lease(*kubelet);
  if (done && kubelet->status_due) done = co_await post_status(*kubelet, true);
  // While we could not be heard, the Node may have been marked as lost.
  kubelet->status_due = !done;
  co_return done.transform([&] { return Next::after(heartbeat_interval); });
}

Task<Result<>> Kubelets::register_node(Kubelet& kubelet) {
  const BootedNode& node = kubelet.node;
  const api::ObjectKey key{.name = node.name};
  json::Object object{
      {"metadata", json::Object{{"name", node.name}, {"labels", api::to_json(node.labels)}}},
      {"spec",
       json::Object{{"providerID", node.provider_id}, {"taints", api::to_json(node.taints)}}},
      {"status", status_of(kubelet, true)}};
  kube::Client& as = kubelet.applicant ? *kubelet.applicant->as_node : client_;
  Result<std::string> reply = co_await as.create(api::Node::kind, key.ns, std::move(object));
  if (failed_with(reply, ErrorKind::already_exists))
    reply = co_await client_.get(api::Node::kind, key);
  co_return reply.and_then([&](const std::string& text) {
    return read_json(text, [&](Field root) { kubelet.uid = root["metadata"]["uid"].string(); });
  });
}

Task<Result<>> Kubelets::renew_lease(Kubelet& kubelet) {
  const api::ObjectKey key{lease_namespace, kubelet.node.name};
  json::Object lease{{"spec", json::Object{{"holderIdentity", key.name},
                                           {"leaseDurationSeconds", 4 * heartbeat_interval / 1s},
                                           {"renewTime", format_time(account_.loop.now(), 6)}}}};
  if (kubelet.has_lease) {
    kube::Patch patch{.body = std::move(lease)};
    co_return unless_gone(co_await client_.patch(lease_kind, key, std::move(patch)));
  }
  const json::Object owner{
      {"apiVersion", "v1"}, {"kind", "Node"}, {"name", key.name}, {"uid", kubelet.uid}};
  lease["metadata"] = json::Object{{"name", key.name}, {"ownerReferences", json::Array{owner}}};
  const auto created = co_await client_.create(lease_kind, key.ns, std::move(lease));
  kubelet.has_lease = created || failed_with(created, ErrorKind::already_exists);
  if (kubelet.has_lease) co_return Result<>();
  co_return std::unexpected(created.error());
}

Task<Result<>> Kubelets::post_status(const Kubelet& kubelet, bool up) {
  const api::ObjectKey key{.name = kubelet.node.name};
  kube::Patch patch{
      .body = {{"status", status_of(kubelet, up)}}, .subresource = "status", .strategic = true};
  co_return unless_gone(co_await client_.patch(api::Node::kind, key, std::move(patch)));
}

json::Object Kubelets::status_of(const Kubelet& kubelet, bool up) const {
  const std::string now = format_time(account_.loop.now());
  const auto condition = [&](std::string_view type, std::string_view status,
                             std::string_view reason) {
    return json::Object{{"type", type},
                        {"status", status},
                        {"reason", reason},
                        {"lastHeartbeatTime", now},
                        {"lastTransitionTime", now}};
  };
  if (!up) return {{"conditions", json::Array{condition("Ready", "False", "KubeletNotReady")}}};

  const BootedNode& node = kubelet.node;
  api::Resources capacity = node.capacity;
  api::Resources allocatable = node.allocatable;
  if (!kubelet.uid.empty()) {
    capacity += node.devices;
    allocatable += node.devices;
  }
  const auto address = [](std::string_view type, std::string_view value) {
    return json::Object{{"type", type}, {"address", value}};
  };
  return {
      {"capacity", api::to_json(capacity)},
      {"allocatable", api::to_json(allocatable)},
      {"conditions", json::Array{condition("MemoryPressure", "False", "KubeletHasSufficientMemory"),
                                 condition("DiskPressure", "False", "KubeletHasNoDiskPressure"),
                                 condition("PIDPressure", "False", "KubeletHasSufficientPID"),
                                 condition("Ready", "True", "KubeletReady")}},
      {"addresses", json::Array{address("InternalIP", kubelet.address),
                                address("InternalDNS", node.name), address("Hostname", node.name)}},
      {"nodeInfo", json::Object{{"architecture", api::value_of(node.labels, api::label::arch)},
                                {"operatingSystem", api::value_of(node.labels, api::label::os)},
                                {"kubeletVersion",
                                 fmt::format("v{}.0-sandbox", account_.options.cluster.version)}}}};
}

}  // namespace tenon::sandbox
