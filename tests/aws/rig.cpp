#include "tests/aws/rig.hpp"

#include <cstdlib>

#include "aws/instances.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "runtime/log.hpp"

namespace tenon::aws {
namespace {

constexpr std::string_view class_ref =
    "{group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}";

// Whatever the test's own environment has, nothing may lead the SDK to a real account.
const Variables isolation({{"AWS_EC2_METADATA_DISABLED", "true"},
                           {"AWS_CONFIG_FILE", "/dev/null"},
                           {"AWS_SHARED_CREDENTIALS_FILE", "/dev/null"},
                           {"AWS_PROFILE", ""},
                           {"AWS_ACCESS_KEY_ID", ""},
                           {"AWS_SESSION_TOKEN", ""},
                           {"AWS_WEB_IDENTITY_TOKEN_FILE", ""},
                           {"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", ""},
                           {"AWS_CONTAINER_CREDENTIALS_FULL_URI", ""},
                           {"AWS_ENDPOINT_URL", "http://127.0.0.1:1"},
                           {"AWS_REGION", "us-east-1"}});

void set_variables(const api::Labels& values) {
  for (const auto& [name, value] : values) {
    value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
  }
}

template <class Read>
auto read_object(const json::Object& object, Read read) {
  auto value = read_json(json::text(object), read);
  if (!value) throw std::invalid_argument(value.error().message);
  return std::move(*value);
}

json::Array expressions(std::string_view requirements) {
  json::Array all;
  for (const auto& [name, values] : yaml(requirements)) {
    for (const std::string_view key : api::well_known_keys()) {
      if (!key.ends_with(fmt::format("/{}", std::string_view(name)))) continue;
      all.push_back(json::Object{{"key", key}, {"operator", "In"}, {"values", values}});
    }
  }
  return all;
}

}  // namespace

json::Object class_object(std::string_view spec) {
  json::Value object = yaml(R"(
    metadata: {name: default}
    spec:
      role: KarpenterNodeRole-demo
      amiSelectorTerms: [{alias: al2023@latest}]
      subnetSelectorTerms: [{tags: {karpenter.sh/discovery: demo}}]
      securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: demo}}])");
  testing::merge_patch(object.at("spec"), yaml(spec));
  return object.as_object();
}

NodeClass class_with(std::string_view spec) {
  return read_object(class_object(spec), read_node_class);
}

api::NodeClaim claim_with(std::string_view spec) {
  json::Object object{{"metadata", yaml("{name: claim}")}, {"spec", yaml(spec)}};
  object["spec"].as_object()["nodeClassRef"] = yaml(class_ref);
  return read_object(object, api::read_node_claim);
}

Variables::Variables(const api::Labels& values) {
  for (const auto& [name, value] : values) earlier_[name] = environment(name.c_str()).value_or("");
  set_variables(values);
}

Variables::~Variables() { set_variables(earlier_); }

::testing::AssertionResult has(std::string_view text, std::string_view part) {
  return ::testing::AssertionResult(text.contains(part))
         << "looked for " << part << " in: " << text;
}

struct Rig::Process {
  explicit Process(Rig& rig)
      : random(++rig.starts_),
        client(rig.loop, rig.api, {.server = "https://model", .transport{.ca = "ca"}}),
        services{rig.loop, random, metrics, client, events, cluster},
        cloud(make_provider(rig.settings, services, rig).value()) {}

  Random random;
  Metrics metrics;
  kube::Client client;
  kube::Recorder events{client};
  control::Cluster cluster{client};
  control::Services services;
  std::unique_ptr<Provider> cloud;
};

sandbox::AccountOptions Rig::small_account() {
  static const auto catalog =
      sandbox::priced_catalog(
          api::parse_price_list(
              "instance_type,on_demand\nm5.large,0.096\nm5.xlarge,0.192\nc5.large,0.085\n"
              "m6g.large,0.077\ng4dn.xlarge,0.526\ni4i.32xlarge,10.982\nm5.metal,4.608\n"
              "p4d.24xlarge,21.958\ninf1.xlarge,0.228\n")
              .value())
          .value();
  return {.catalog = catalog, .check_signing_time = true};
}

Rig::Rig(sandbox::AccountOptions options)
    : aws(loop, std::move(options)),
      variables_({{"AWS_ACCESS_KEY_ID", std::string(sandbox::controller_keys.id)},
                  {"AWS_SECRET_ACCESS_KEY", std::string(sandbox::controller_keys.secret)}}) {
  // TENON_TEST_LOG=1 shows what the provider does.
  const std::vector<std::string> outputs(environment("TENON_TEST_LOG") ? 1 : 0, "stderr");
  log::configure(log::Level::debug, outputs, "").value();
  api.intercept = [](const HttpRequest& request) {
    return request.url.ends_with("/version")
               ? std::optional(HttpResponse{.body = R"({"minor":"31+"})"})
               : std::nullopt;
  };
}

Rig::~Rig() = default;

Task<Result<HttpResponse>> Rig::send(HttpRequest request) {
  if (request.body.starts_with("Action=")) {
    last_sent[request.body.substr(7, request.body.find('&') - 7)] = request.body;
  }
  if (auto reply = intercept ? intercept(request) : std::nullopt) co_return std::move(*reply);
  co_return co_await link_.send(std::move(request));
}

void Rig::start() {
  crash();
  process_ = std::make_unique<Process>(*this);
  process_->cluster.start();
  cloud().start();
  while (process_->cluster.problem() || cloud().problem()) loop.advance(10ms);
  cloud().lead();
}

void Rig::crash() { process_.reset(); }

Provider& Rig::cloud() { return *process_->cloud; }

control::Services& Rig::services() { return process_->services; }

Rig& Rig::with_class(std::string_view spec) {
  api.create(NodeClass::kind, class_object(spec));
  api.create(api::NodePool::kind,
             yaml(fmt::format("{{metadata: {{name: default}}, spec: {{template: {{spec: "
                              "{{nodeClassRef: {}, requirements: []}}}}}}}}",
                              class_ref)));
  start();
  loop.advance(10s);
  return *this;
}

void Rig::edit_class(std::string_view spec) {
  api.patch(NodeClass::kind, {.name = "default"}, {{"spec", yaml(spec)}});
  loop.advance(5s);
}

ClassPtr Rig::node_class() const {
  const json::Object* const object = api.find(NodeClass::kind, {.name = "default"});
  return object != nullptr ? std::make_shared<NodeClass>(read_object(*object, read_node_class))
                           : nullptr;
}

api::Condition Rig::condition(std::string_view type) const {
  const ClassPtr stored = node_class();
  const api::Condition* const found = api::find_condition(stored->status.conditions, type);
  return found != nullptr ? *found : api::Condition{};
}

bool Rig::ready() const {
  return api::is_ready(node_class()->meta, node_class()->status.conditions);
}

std::shared_ptr<const api::Catalog> Rig::catalog() {
  return cloud().catalog({.name = "default"}).value();
}

std::string Rig::add_claim(std::string_view requirements, std::string_view requests) {
  std::string name = fmt::format("default-{}", ++claims_);
  json::Object object = yaml(fmt::format(
      "{{metadata: {{name: {}, finalizers: [karpenter.sh/termination], labels: "
      "{{karpenter.sh/nodepool: "
      "default, karpenter.k8s.aws/ec2nodeclass: default}}}}, spec: {{nodeClassRef: {}, resources: "
      "{{requests: {}}}}}}}",
      name, class_ref, requests));
  object["spec"].as_object()["requirements"] = expressions(requirements);
  api.create(api::NodeClaim::kind, std::move(object));
  loop.advance(1ms);
  return name;
}

api::ClaimPtr Rig::claim(const std::string& name) const {
  return std::make_shared<api::NodeClaim>(
      read_object(*api.find(api::NodeClaim::kind, {.name = name}), api::read_node_claim));
}

Task<Result<control::Launched>> Rig::launch_and_record(std::string name) {
  Result<control::Launched> result = co_await cloud().launch(claim(name));
  if (!result) co_return result;
  const json::Object metadata{{"labels", api::to_json(result->labels)},
                              {"annotations", api::to_json(result->annotations)}};
  const json::Object status{{"providerID", result->provider_id}, {"imageID", result->image_id}};
  api.patch(api::NodeClaim::kind, {.name = name}, {{"metadata", metadata}, {"status", status}});
  co_await sleep(loop, 5ms);
  co_return result;
}

Task<Result<control::Launched>> Rig::launch_patiently(std::string name) {
  const Instant end = loop.steady() + 5min;
  while (true) {
    Result<control::Launched> result = co_await launch_and_record(name);
    if (result || failed_with(result, ErrorKind::no_capacity) || loop.steady() > end)
      co_return result;
    co_await sleep(loop, 3s);
  }
}

api::ClaimPtr Rig::launched(std::string_view requirements, std::string_view requests) {
  const std::string name = add_claim(requirements, requests);
  if (const auto result = launch(name); !result) throw std::runtime_error(result.error().message);
  return claim(name);
}

void Rig::register_node(const api::NodeClaim& claim, std::string_view status) {
  api::Labels labels = claim.meta.labels;
  api::put(labels, label::registered, "true");
  api.create(
      api::Node::kind,
      {{"metadata", json::Object{{"name", claim.meta.name}, {"labels", api::to_json(labels)}}},
       {"spec", json::Object{{"providerID", claim.provider_id}}},
       {"status", yaml(status)}});
  api.patch(api::NodeClaim::kind, claim.meta.key(),
            {{"status", json::Object{{"nodeName", claim.meta.name}}}});
  loop.advance(3s);
}

sandbox::Instance& Rig::instance_of(const api::NodeClaim& claim) {
  return account().instances.at(std::string(instance_id_of(claim.provider_id)));
}

std::int64_t Rig::live_instances() {
  return std::ranges::count_if(account().instances,
                               [](const auto& each) { return each.second.alive(); });
}

std::string Rig::events(std::string_view reason) const {
  std::string messages;
  for (const json::Object& event : api.list({"v1", "Event", "events"})) {
    if (event.at("reason").as_string() == reason) messages += event.at("message").as_string();
  }
  return messages;
}

std::string Rig::metrics() const { return process_->metrics.render(); }

}  // namespace tenon::aws
