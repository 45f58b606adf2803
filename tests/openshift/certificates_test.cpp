#include "sandbox/host/certificates.hpp"

#include "base/text.hpp"
#include "openshift/certificates/rules.hpp"
#include "openshift/keys.hpp"
#include "tests/openshift/cluster.hpp"

namespace tenon::openshift {
namespace {

const std::string node = "ip-127-16-0-4.ec2.internal";
const std::string node_user = "system:node:" + node;

// What a kubelet asks for, until a test changes it.
struct Asking {
  explicit Asking(bool to_serve, const std::string& name = node) : serving(to_serve) {
    common_name = "system:node:" + name;
    if (!serving) return;
    user = common_name;
    groups = {"system:nodes", "system:authenticated"};
    usages = {"digital signature", "server auth"};
    names = fmt::format("DNS:{},IP:127.16.0.4", name);
  }

  [[nodiscard]] json::Object object(std::string_view name = "csr") const {
    const std::string pem = sandbox::make_request(common_name, organization, names).pem;
    return {{"metadata", json::Object{{"name", name}}},
            {"spec", json::Object{{"signerName", serving ? serving_signer : client_signer},
                                  {"username", user},
                                  {"groups", json::Array(groups.begin(), groups.end())},
                                  {"usages", json::Array(usages.begin(), usages.end())},
                                  {"request", base64_encode(pem)}}}};
  }

  bool serving;
  std::string user = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper";
  std::vector<std::string> groups{"system:serviceaccounts", "system:authenticated",
                                  "system:serviceaccounts:openshift-machine-config-operator"};
  std::vector<std::string> usages{"digital signature", "client auth"};
  std::string common_name;
  std::string organization = "system:nodes";
  std::string names;
};

struct Hearing : Asking {
  explicit Hearing(bool to_serve) : Asking(to_serve), node_exists(to_serve) {
    if (serving) claim.node_name = node;
  }

  // Empty if it is approved.
  [[nodiscard]] std::string objection() const {
    SigningRequest request = read_json(json::text(object()), read_signing_request).value();
    request.meta.created_at = claim.meta.created_at + age;
    const Candidate candidate{std::make_shared<api::NodeClaim>(claim), instance, ours};
    Candidate namesake = candidate;
    namesake.instance.state = namesake_state;
    const Candidate* const named[] = {&namesake, &candidate};
    const auto verdict = judge(request, named, node_exists, domains);
    return verdict ? "" : verdict.error().message;
  }

  api::NodeClaim claim;
  aws::Instance instance{.id = "i-1",
                         .state = aws::Instance::State::live,
                         .private_name = node,
                         .addresses = {"127.16.0.4", "2001:db8:0:0:0:0:0:4"}};
  aws::Instance::State namesake_state = aws::Instance::State::gone;
  bool ours = true;
  bool node_exists;
  Duration age = 3min;
  std::vector<std::string> domains;
};

struct Case {
  const char* name;
  std::function<void(Hearing&)> change;
  std::string_view objection;
};

void hear(bool serving, std::initializer_list<Case> cases) {
  for (const Case& each : cases) {
    SCOPED_TRACE(each.name);
    Hearing hearing(serving);
    each.change(hearing);
    if (each.objection.empty()) {
      EXPECT_EQ(hearing.objection(), "");
    } else {
      EXPECT_TRUE(has(hearing.objection(), each.objection));
    }
  }
}

TEST(Certificates, BothKindsNeedOneLiveInstanceOfThisClusterAndANodesSubject) {
  using State = aws::Instance::State;
  for (const bool serving : {false, true}) {
    hear(serving,
         {{"as a kubelet asks", [](Hearing&) {}, ""},
          {"with an RSA key's usage", [](Hearing& h) { h.usages.emplace_back("key encipherment"); },
           ""},
          {"another requester", [](Hearing& h) { h.user = "system:node:other"; }, "it comes from"},
          {"too few groups", [](Hearing& h) { h.groups.pop_back(); }, "requester has the groups"},
          {"another organization", [](Hearing& h) { h.organization = "system:masters"; },
           "not just"},
          {"a further usage", [](Hearing& h) { h.usages.emplace_back("cert sign"); }, "usages"},
          {"both usages",
           [](Hearing& h) { h.usages = {"digital signature", "client auth", "server auth"}; },
           "usages"},
          {"an e-mail address", [](Hearing& h) { h.names = "email:a@example.com"; },
           "neither DNS nor IP"},
          {"another cluster's", [](Hearing& h) { h.ours = false; }, "not tagged as this cluster's"},
          {"stopped", [](Hearing& h) { h.instance.stopped = true; }, "pending or running"},
          {"shutting down", [](Hearing& h) { h.instance.state = State::terminating; },
           "pending or running"},
          {"two of one name", [](Hearing& h) { h.namesake_state = State::live; }, "2 NodeClaims"}});
  }
}

TEST(Certificates, AClientRequestIsForANodeThatHasYetToJoin) {
  hear(false,
       {{"a further group", [](Hearing& h) { h.groups.emplace_back("admins"); },
         "requester has the groups"},
        {"no prefix", [](Hearing& h) { h.common_name = node; }, "does not start with"},
        {"a DNS name", [](Hearing& h) { h.names = "DNS:" + node; }, "has no DNS names"},
        {"registered", [](Hearing& h) { h.claim.node_name = node; }, "has joined"},
        {"its Node exists", [](Hearing& h) { h.node_exists = true; }, "has joined"},
        {"being deleted", [](Hearing& h) { h.claim.meta.deleted_at = Time{}; }, "being deleted"},
        {"a clock is off", [](Hearing& h) { h.age = -10s; }, ""},
        {"older than the claim", [](Hearing& h) { h.age = -11s; }, "within 2h"},
        {"late", [](Hearing& h) { h.age = 2h + 1s; }, "within 2h"},
        {"a second key",
         [](Hearing& h) { api::put(h.claim.meta.annotations, annotation::client_key, "0"); },
         "another key"}});
}

TEST(Certificates, AServingRequestHasOnlyWhatEc2Says) {
  const std::string custom = "DNS:ip-127-16-0-4.corp.example";
  hear(true,
       {{"a renewal, weeks later", [](Hearing& h) { h.age = 500h; }, ""},
        {"IPv6", [](Hearing& h) { h.names = "IP:2001:db8::4"; }, ""},
        {"another address", [](Hearing& h) { h.names += ",IP:127.16.0.5"; },
         "127.16.0.5 is not an address"},
        {"another name", [](Hearing& h) { h.names += ",DNS:kubernetes.default"; }, "is not a name"},
        {"a wildcard", [](Hearing& h) { h.names = "DNS:*.ec2.internal"; }, "is not a name"},
        {"no name", [](Hearing& h) { h.names.clear(); }, "no DNS name"},
        {"a custom domain", [&](Hearing& h) { h.names = custom; }, "NODE_DNS_DOMAINS"},
        {"one that is configured",
         [&](Hearing& h) {
           h.names = custom;
           h.domains = {"corp.example"};
         },
         ""},
        {"early", [](Hearing& h) { h.claim.node_name.clear(); }, "not registered yet"},
        {"under another name", [](Hearing& h) { h.claim.node_name = "other"; },
         "registered as other"}});
}

TEST(Certificates, ARequestMustBeOneBlockSignedWithItsOwnKey) {
  const std::string pem = sandbox::make_request(node_user, "system:nodes").pem;
  EXPECT_EQ(read_subject(pem)->common_name, node_user);
  EXPECT_FALSE(read_subject(""));
  EXPECT_FALSE(read_subject(pem.substr(0, 200)));
  EXPECT_FALSE(read_subject(pem + pem));

  const std::size_t start = pem.find('\n');
  const std::size_t end = pem.find("-----END");
  std::string bytes = base64_decode(pem.substr(start, end - start)).value();
  bytes[bytes.find("ip-127")] = 'x';
  const auto altered = read_subject(
      fmt::format("{}\n{}\n{}", pem.substr(0, start), base64_encode(bytes), pem.substr(end)));
  ASSERT_FALSE(altered);
  EXPECT_TRUE(has(altered.error().message, "not signed with its own key"));
}

class Approval : public ::testing::Test, public TestCluster {
 protected:
  Approval() : TestCluster(Flavor::standalone) { run().add_pool(); }

  std::string name_of_node(const api::ClaimPtr& claim) { return instance_of(*claim).host_name(); }
  void file(const Asking& asking, std::string_view name) {
    api.create(SigningRequest::kind, asking.object(name));
  }
  bool approved(const std::string& name, Duration after = 5s) {
    loop.advance(after);
    return json::text(*api.find(SigningRequest::kind, {.name = name})).contains("Approved");
  }
};

TEST_F(Approval, TakesOneKeyForAnInstanceEvenIfTwoAskAtOnce) {
  const Asking asking(false, name_of_node(launched()));
  file(asking, "a");
  file(asking, "b");
  EXPECT_TRUE(approved("a"));
  EXPECT_FALSE(approved("b", 5min));
  EXPECT_TRUE(has(events("CertificateNotApproved"), "another key has been approved"));
}

TEST_F(Approval, WaitsForTheClaimToRecordItsNode) {
  const api::ClaimPtr claim = launched();
  Asking asking(true, name_of_node(claim));
  asking.names = "IP:" + instance_of(*claim).ip();
  file(asking, "early");
  EXPECT_FALSE(approved("early"));
  api.patch(api::NodeClaim::kind, claim->meta.key(),
            yaml(fmt::format("status: {{nodeName: {}}}", name_of_node(claim))));
  EXPECT_TRUE(approved("early", 1s));
  EXPECT_EQ(events("CertificateNotApproved"), "");
}

TEST_F(Approval, WaitsOutEc2AndPassesOverClaimsWithNoInstance) {
  add_claim();
  account().terminate(instance_of(*launched()));
  const Asking asking(false, name_of_node(launched()));
  fault({.kind = aws::Trouble::outage, .action = "DescribeInstances"});
  file(asking, "csr");
  EXPECT_FALSE(approved("csr", 1min));
  aws.faults().clear();
  EXPECT_TRUE(approved("csr", 30s));
}

TEST_F(Approval, LeavesAnotherClustersInstanceAlone) {
  const api::ClaimPtr claim = launched();
  api::put(account().tags[instance_of(*claim).id], aws::tag::cluster_name, "other");
  file(Asking(false, name_of_node(claim)), "csr");
  EXPECT_FALSE(approved("csr", 1min));
  EXPECT_TRUE(has(events("CertificateNotApproved"), "not tagged as this cluster's"));
}

TEST_F(Approval, PausesInAFlood) {
  const Asking asking(false, name_of_node(launched()));
  for (int i = 0; i < 101; ++i) file(Asking(false, "stranger"), fmt::format("flood-{}", i));
  file(asking, "csr");
  EXPECT_FALSE(approved("csr"));
  api.remove(SigningRequest::kind, {.name = "flood-0"});
  EXPECT_TRUE(approved("csr"));
  EXPECT_FALSE(approved("flood-1"));
}

TEST(Topology, HyperShiftsOperatorIsLeftToDoItsPart) {
  const aws::Variables outside({{"SYSTEM_NAMESPACE", "clusters-demo"}, {"HOSTNAME", "pod"}});
  TestCluster cluster(Flavor::guest);
  cluster.run();
  for (const std::string& request : cluster.api.requests) {
    EXPECT_FALSE(request.contains("certificatesigningrequests")) << request;
    EXPECT_FALSE(request.contains("openshiftec2nodeclasses")) << request;
  }
}

}  // namespace
}  // namespace tenon::openshift
