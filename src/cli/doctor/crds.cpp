#include <algorithm>

#include "cli/doctor/exam.hpp"

namespace tenon::cli {
namespace {

constexpr api::Kind crd_kind{"apiextensions.k8s.io/v1", "CustomResourceDefinition",
                             "customresourcedefinitions"};
constexpr std::string_view reinstall_crds =
    "install Tenon's: kubectl apply --server-side --force-conflicts -f deploy/crds";

// Gives the Service of its conversion webhook, if it has one.
api::ObjectKey examine_definition(Exam& exam, const std::string& name, Field crd) {
  const bool served = std::ranges::any_of(crd["spec"]["versions"].items(), [](Field version) {
    return version["name"].view() == "v1" && version["served"].boolean();
  });
  if (!served) {
    exam.report("crds", Health::failure,
                {name + " does not serve v1",
                 "save the objects with `tenon convert`, then " + std::string(reinstall_crds)});
  }
  if (crd["metadata"]["deletionTimestamp"]) {
    exam.report("crds", Health::failure,
                {name + " is being deleted, and so takes no new object",
                 "let its objects go, then " + std::string(reinstall_crds)});
  }
  const Field service = crd["spec"]["conversion"]["webhook"]["clientConfig"]["service"];
  return {service["namespace"].string(), service["name"].string()};
}

}  // namespace

Task<> examine_crds(Exam& exam) {
  kube::Client& client = exam.connection.client();
  for (const api::Kind& kind : {api::NodePool::kind, api::NodeClaim::kind, aws::NodeClass::kind}) {
    const std::string name =
        fmt::format("{}.{}", kind.plural, kind.api_version.substr(0, kind.api_version.find('/')));
    const api::ObjectKey key{"", name};
    const Result<std::string> text = co_await client.get(crd_kind, key);
    if (failed_with(text, ErrorKind::not_found)) {
      exam.report("crds", Health::failure,
                  {name + " is not installed", std::string(reinstall_crds)});
      continue;
    }
    const Result<api::ObjectKey> webhook = text.and_then([&](const std::string& found) {
      return read_json(found, [&](Field crd) { return examine_definition(exam, name, crd); });
    });
    if (!webhook) {
      exam.skip("crds", webhook.error());
      co_return;
    }
    if (webhook->name.empty()) continue;
    exam.report(
        "crds", Health::warning,
        {fmt::format("{} converts old versions through the webhook {}, which Tenon does not "
                     "serve, so clients that ask for them fail",
                     name, webhook->text()),
         std::string(reinstall_crds)});
  }
  exam.conclude("crds", "NodePool, NodeClaim and EC2NodeClass are served");
}

}  // namespace tenon::cli
