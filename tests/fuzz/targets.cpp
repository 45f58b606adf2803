#include "tests/fuzz/targets.hpp"

#include <stdexcept>

#include <openssl/pem.h>

#include "api/budgets.hpp"
#include "api/cron.hpp"
#include "api/price_list.hpp"
#include "api/requirements.hpp"
#include "aws/mime.hpp"
#include "aws/notices.hpp"
#include "aws/user_data.hpp"
#include "base/text.hpp"
#include "cli/manifests.hpp"
#include "control/cluster.hpp"
#include "openshift/certificates/request.hpp"
#include "runtime/virtual_loop.hpp"

namespace tenon::fuzz {
namespace {

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

bool quantity(std::string_view input) {
  bool accepted = false;
  for (const std::string_view name : {api::resource::cpu, api::resource::memory}) {
    const auto amount = api::parse_amount(name, input);
    accepted |= amount.has_value();
    require(!amount || api::parse_amount(name, api::format_amount(name, *amount)) == amount,
            "an amount reads back as it was written");
  }
  return accepted;
}

bool duration(std::string_view input) {
  const auto length = parse_duration(input);
  const auto time = parse_time(input);
  require(!length || parse_duration(format_duration(*length)) == length,
          "a duration reads back as it was written");
  require(!time || parse_time(format_time(*time, 9)) == time,
          "a time reads back as it was written");
  return length || time;
}

bool cron(std::string_view input) {
  const Result<api::Cron> schedule = api::Cron::parse(input);
  if (!schedule) return false;
  const Time start = *parse_time("2028-02-27T11:30:00Z");
  require(schedule->fires_within(start, start + 100h) ==
              (schedule->fires_within(start, start + 37h) ||
               schedule->fires_within(start + 37h, start + 100h)),
          "it fires in a span just when it fires in one of its parts");
  return true;
}

bool selector(std::string_view input) {
  const auto read = read_json(input, api::read_label_selector);
  if (!read || !*read) return false;
  const api::Selector& written = **read;
  const api::Requirements merged(written.expressions);
  for (const api::Expression& each : written.expressions) {
    if (api::requirement_problem(each)) return true;
  }
  for (const api::Expression& each : written.expressions) {
    for (const std::string& value : each.values) {
      const api::Labels labels{{each.key, value}};
      require(merged.matches(labels) == written.matches(labels),
              "merged requirements allow what their expressions do");
    }
  }
  return true;
}

void read_any_kind(const cli::Manifest& manifest) {
  const Field object = manifest.object;
  if (manifest.kind == "NodePool") {
    const api::NodePool pool = api::read_node_pool(object);
    std::ignore = pool_problems(pool);
    std::ignore = allowed_disruptions(pool, api::DisruptionReason::empty, 100, Time(500'000h));
  } else if (manifest.kind == "EC2NodeClass") {
    std::ignore = class_problems(aws::read_node_class(object).spec);
  } else if (manifest.kind == "NodeClaim") {
    std::ignore = api::read_node_claim(object);
  } else {
    api::PodShapes shapes;
    std::ignore = api::read_pod(object, shapes);
  }
}

bool manifest(std::string_view input) try {
  cli::Manifests manifests;
  if (!manifests.add("fuzz.yaml", std::string(input))) return false;
  for (const cli::Manifest& each : manifests.objects()) {
    read(each, [&](Field) { read_any_kind(each); });
  }
  return true;
} catch (const cli::ManifestError&) {
  return false;
}

bool prices(std::string_view input) {
  return api::parse_price_list(std::string(input)).has_value();
}

// Lists nothing, and then streams the same bytes to each watch, in small pieces.
class Stream final : public HttpClient {
 public:
  Stream(Loop& loop, std::string_view frames) : loop_(loop), frames_(frames) {}

  Task<Result<HttpResponse>> send(HttpRequest request) override {
    constexpr std::size_t piece = 97;
    if (!request.on_data) co_return HttpResponse{.body = R"({"metadata":{"resourceVersion":"1"}})"};
    for (std::size_t at = 0; at < frames_.size(); at += piece) {
      if (!request.on_data(frames_.substr(at, piece))) break;
    }
    co_await sleep(loop_, 1h);
    co_return HttpResponse();
  }

 private:
  Loop& loop_;
  std::string_view frames_;
};

bool watch(std::string_view input) {
  VirtualLoop loop;
  Stream server(loop, input);
  kube::Client client(loop, server, {.server = "https://model"});
  control::Cluster cluster(client);
  cluster.start({.node_overlay = true, .capacity_buffer = true});
  loop.advance(1s);
  return cluster.pods.size() + cluster.nodes.size() > 0;
}

bool user_data(std::string_view input) {
  const aws::Bootstrap bootstrap{
      .cluster = {"demo", "https://127.0.0.1", "Y2E=", "10.100.0.0/16", "10.100.0.10"},
      .labels = {{"team", "a"}},
      .max_pods = 29};
  bool accepted = false;
  for (const aws::Family family : {aws::Family::al2, aws::Family::al2023, aws::Family::bottlerocket,
                                   aws::Family::windows2022, aws::Family::custom}) {
    const aws::NodeClass node_class{.spec = {.family = family, .user_data = std::string(input)}};
    const Result<std::string> merged = aws::render_user_data(node_class, bootstrap);
    if (!merged || family == aws::Family::custom) continue;
    accepted = true;
    require(merged->contains("Y2E="), "the node is still told its cluster");
    require(!aws::looks_like_mime(*merged) || aws::parse_mime(*merged).has_value(),
            "a merged archive can be read");
  }
  return accepted;
}

bool queue_message(std::string_view input) { return aws::parse_notice(input).has_value(); }

// The input is DER. It is signed afresh, or hardly any would get past the check of its signature.
bool certificate_request(std::string_view input) {
  static EVP_PKEY* const key = EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519");
  std::ignore = openshift::read_subject(input);
  const auto* bytes = reinterpret_cast<const unsigned char*>(input.data());
  const std::unique_ptr<X509_REQ, decltype(&X509_REQ_free)> request(
      d2i_X509_REQ(nullptr, &bytes, std::ssize(input)), X509_REQ_free);
  const std::unique_ptr<BIO, decltype(&BIO_free_all)> pem(BIO_new(BIO_s_mem()), BIO_free_all);
  if (!request || X509_REQ_set_pubkey(request.get(), key) != 1 ||
      X509_REQ_sign(request.get(), key, nullptr) <= 0 ||
      PEM_write_bio_X509_REQ(pem.get(), request.get()) != 1) {
    return false;
  }
  BUF_MEM* text = nullptr;
  BIO_get_mem_ptr(pem.get(), &text);
  const auto subject = openshift::read_subject({text->data, text->length});
  if (!subject) return false;
  for (const std::string& address : subject->addresses) {
    require(openshift::canonical_address(address) == address, "an address has one spelling");
  }
  return true;
}

constexpr std::string_view request_seed =
    "MIHmMIGZAgEAMC8xFTATBgNVBAoMDHN5c3RlbTpub2RlczEWMBQGA1UEAwwNc3lz"
    "dGVtOm5vZGU6YTAqMAUGAytlcAMhANI/7Jujsy+sGJJ3XaBEXPsah8O1Mr/yQKU4"
    "RonCjIBEoDcwNQYJKoZIhvcNAQkOMSgwJjAkBgNVHREEHTAbggFhhwR/AAABhxAA"
    "AAAAAAAAAAAAAAAAAAABMAUGAytlcANBAFT9oXteYQycWXoZm2m/7gCHISrQatwC"
    "v8udS0EET12diJEyU96OrZXsFQiU4sIk3beV+XTy7sfRSkvN2k7AMwg=";

constexpr std::string_view pool_seed = R"(apiVersion: karpenter.sh/v1
kind: NodePool
metadata: &meta {name: default, labels: {a: b}}
spec:
  weight: 10
  limits: {cpu: 1k}
  disruption:
    consolidateAfter: 1m
    budgets: [{nodes: 10%, reasons: [Empty], schedule: "0 9 * * mon-fri", duration: 8h}]
  template:
    metadata: {<<: *meta}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      expireAfter: Never
      taints: [{key: a, effect: NoSchedule, timeAdded: "2026-01-01T00:00:00Z"}]
      requirements: [{key: team, operator: In, values: [a], minValues: 1}]
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  role: node
  amiSelectorTerms: [{alias: al2023@latest}]
  subnetSelectorTerms: [{tags: {a: "*"}}]
  securityGroupSelectorTerms: [{id: sg-1}]
  kubelet: {maxPods: 20, evictionHard: {memory.available: 5%}}
  blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 1024Gi}}]
)";

constexpr std::string_view pod_seed =
    R"({"type":"ADDED","object":{"kind":"Pod","metadata":{"name":"a","uid":"1",)"
    R"("resourceVersion":"2","labels":{"app":"a"}},"spec":{"nodeName":"n","providerID":"i",)"
    R"("tolerations":[{"operator":"Exists"}],"containers":[{"resources":{"requests":{"cpu":"1"}},)"
    R"("ports":[{"hostPort":80}]}],"topologySpreadConstraints":[{"topologyKey":"z","maxSkew":1}]},)"
    R"("status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}})"
    "\n"
    R"({"type":"DELETED","object":{"metadata":{"name":"b","resourceVersion":"3"}}})"
    "\n"
    R"({"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"9"}}})"
    "\n";

}  // namespace

std::span<const Target> targets() {
  static const std::string request = base64_decode(request_seed).value();
  static const std::vector<Target> all{
      {"certificate-request", certificate_request, {request}},
      {"quantity", quantity, {"500m", "1.5Gi", "12e3", "0.000001", "7Ei"}},
      {"duration", duration, {"1h30m", "-1.5s", "250us", "2026-02-28T23:59:59.25+05:30"}},
      {"cron", cron, {"@daily", "*/15 9-17 1,15 jan-mar mon-fri", "0 0 29 2 *"}},
      {"selector",
       selector,
       {R"({"matchLabels":{"a":"1"},"matchExpressions":[{"key":"a","operator":"Gt","values":["0"]},)"
        R"({"key":"a","operator":"NotIn","values":["2"]},{"key":"b","operator":"DoesNotExist"}]})"}},
      {"manifest",
       manifest,
       {pool_seed, R"({"kind":"PodList","items":[{"metadata":{"name":"a"},"spec":{"containers":)"
                   R"([{"resources":{"limits":{"memory":"1Gi"}}}]}}]})"}},
      {"prices", prices, {"instance_type,on_demand,spot\r\n\"m5.large\",0.096,0.03\r\n"}},
      {"watch", watch, {pod_seed}},
      {"user-data",
       user_data,
       {"#!/bin/sh\necho hello\n", "[settings.kubernetes]\nmax-pods = 5\nnode-labels = {a = 'b'}\n",
        "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {}\n",
        "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"B\"\n\n--B\n"
        "Content-Type: text/x-shellscript\n\necho\n--B--\n"}},
      {"queue-message",
       queue_message,
       {R"({"version":"0","source":"aws.ec2","time":"2026-01-01T00:00:00Z","detail-type":)"
        R"("EC2 Instance State-change Notification","detail":{"instance-id":"i-1","state":"stopped"}})",
        R"({"version":"0","source":"aws.health","detail-type":"AWS Health Event","detail":{"service":)"
        R"("EC2","eventTypeCategory":"scheduledChange","affectedEntities":[{"entityValue":"i-1"}]}})"}},
  };
  return all;
}

}  // namespace tenon::fuzz
