#include "openshift/certificates/approver.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "openshift/keys.hpp"
#include "runtime/log.hpp"

namespace tenon::openshift {
namespace {

constexpr Metric requests_approved{"tenon_certificate_requests_approved_total",
                                   "Nodes' certificate requests that Tenon approved, by kind."};

const api::ObjectKey all_requests{.name = "all"};
constexpr std::size_t flood_margin = 100;

// EC2's answers lag, so a young request is soon judged again.
Duration patience_with(const std::vector<RequestPtr>& open, Time now) {
  const Time newest = std::ranges::max(
      open | std::views::transform([](const RequestPtr& each) { return each->meta.created_at; }));
  return std::clamp<Duration>((now - newest) / 4, 2s, 1min);
}

}  // namespace

Approver::Approver(control::Services& services, aws::Provider& provider, std::string_view domains)
    : services_(services),
      provider_(provider),
      requests_(services.kube, read_signing_request),
      queue_(services.loop,
             {.name = "openshift.certificates",
              .kind = SigningRequest::kind.name,
              .backoff = {.first = 500ms, .longest = 15s},
              .metrics = &services.metrics},
             [this](const api::ObjectKey&) { return reconcile(); }) {
  for (const std::string_view domain : split(domains, ',')) {
    if (!trim(domain).empty()) domains_.push_back(lower_case(trim(domain)));
  }
  requests_.on_change([this](const RequestPtr& before, const RequestPtr& after) {
    if (after && after->open) return queue_.add(all_requests);
    if (before) explained_.erase(before->meta.name);
  });
  // A request often comes before its claim has recorded the instance or the node.
  services.cluster.claims.on_change(
      [this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
        if (before && after &&
            (before->provider_id != after->provider_id || before->node_name != after->node_name)) {
          queue_.add(all_requests);
        }
      });
  requests_.start();
  queue_.start();
}

Task<Result<kube::Next>> Approver::reconcile() {
  std::vector<RequestPtr> open;
  std::set<std::string> node_names;
  for (const RequestPtr& request : requests_.all()) {
    if (!request->open || is_client_renewal(*request)) continue;
    open.push_back(request);
    node_names.insert(node_named_by(*request));
  }
  if (open.empty()) co_return kube::Next::done();
  const kube::Next again = kube::Next::after(patience_with(open, services_.loop.now()));
  if (services_.cluster.problem() || flooded(open)) co_return again;

  const Result<std::vector<Candidate>> candidates = co_await look_up(std::move(node_names));
  if (!candidates) co_return std::unexpected(candidates.error());
  std::map<std::string, std::vector<const Candidate*>> by_name;
  for (const Candidate& each : *candidates) {
    for (const std::string& name : node_names_of(each.instance, domains_)) {
      by_name[name].push_back(&each);
    }
  }

  // Of two keys for one instance, the older request's wins.
  std::ranges::stable_sort(open, {}, [](const RequestPtr& each) { return each->meta.created_at; });
  std::set<const Candidate*> joining;
  std::vector<Task<Result<>>> approvals;
  for (const RequestPtr& request : open) {
    const std::string name = node_named_by(*request);
    const std::vector<const Candidate*>& named = by_name[name];
    if (named.empty()) continue;
    const auto verdict =
        judge(*request, named, services_.cluster.nodes.named(name) != nullptr, domains_);
    if (!verdict) {
      explain(*request, *named.front()->claim, verdict.error());
    } else if (request->serving || joining.insert(*verdict).second) {
      approvals.push_back(approve(request, (*verdict)->claim));
    }
  }
  const std::vector<Result<>> outcomes = co_await all_of(services_.loop, std::move(approvals));
  co_return aws::all_succeeded(outcomes).transform([&] { return again; });
}

bool Approver::flooded(const std::vector<RequestPtr>& open) {
  const Time since = services_.loop.now() - 1h;
  const std::size_t recent = std::ranges::count_if(
      open, [&](const RequestPtr& each) { return each->meta.created_at > since; });
  const std::size_t machines =
      std::max(services_.cluster.claims.size(), services_.cluster.nodes.size());
  const bool before = std::exchange(flooded_, recent > machines + flood_margin);
  if (flooded_ && !before) {
    log::error("approving no certificates for now",
               {ErrorKind::throttled,
                fmt::format("{} requests of the last hour are pending, for {} machines; see who "
                            "files them with `oc get csr`, and delete them",
                            recent, machines)});
  }
  return flooded_;
}

// The claims that have one of these nodes, or may yet.
Task<Result<std::vector<Candidate>>> Approver::look_up(std::set<std::string> node_names) {
  std::vector<api::ClaimPtr> claims;
  std::vector<Task<Result<aws::Instance>>> reads;
  for (const api::ClaimPtr& claim : services_.cluster.claims.all()) {
    if (claim->provider_id.empty() || !provider_.serves(claim->spec.node_class)) continue;
    if (!claim->node_name.empty() && !node_names.contains(claim->node_name)) continue;
    claims.push_back(claim);
    reads.push_back(provider_.describe(claim->provider_id));
  }
  const auto instances = co_await all_of(services_.loop, std::move(reads));

  std::vector<Candidate> candidates;
  Result<> trouble;
  for (const auto& [asked, instance] : std::views::zip(claims, instances)) {
    // The claim may have moved on while EC2 was asked.
    const api::ClaimPtr claim = services_.cluster.claims.find(asked->meta.key());
    if (!instance) {
      if (instance.error().kind != ErrorKind::invalid) trouble = std::unexpected(instance.error());
    } else if (claim && claim->provider_id == asked->provider_id) {
      candidates.push_back({claim, *instance, provider_.owns(*instance)});
    }
  }
  if (candidates.empty() && !trouble) co_return std::unexpected(trouble.error());
  co_return candidates;
}

Task<Result<>> Approver::approve(RequestPtr request, api::ClaimPtr claim) {
  // The key is recorded first, on the very version of the claim that was judged.
  if (!request->serving && !claim->meta.annotations.contains(annotation::client_key)) {
    json::Object metadata{
        {"annotations", json::Object{{annotation::client_key, request->subject->key_digest}}}};
    const auto recorded = co_await services_.cluster.claims.patch(
        claim->meta.key(), kube::metadata_patch(claim->meta, std::move(metadata)));
    if (!recorded) co_return std::unexpected(recorded.error());
  }

  json::Array conditions;
  conditions.push_back(json::Object{
      {"type", "Approved"},
      {"status", "True"},
      {"reason", "KarpenterCSRApprove"},
      {"message", fmt::format("It matches NodeClaim {} and its instance", claim->meta.name)},
      {"lastUpdateTime", format_time(services_.loop.now())}});
  kube::Patch patch = kube::status_patch(request->meta, {{"conditions", std::move(conditions)}});
  patch.subresource = "approval";
  const auto approved = co_await requests_.patch(request->meta.key(), std::move(patch));
  if (!approved) co_return std::unexpected(approved.error());

  const char* const kind = request->serving ? "serving" : "client";
  services_.metrics.count(requests_approved, {{"kind", kind}});
  log::info("approved certificate request",
            {{SigningRequest::kind.name, log::named(request->meta.name)},
             {"NodeClaim", log::named(claim->meta.name)},
             {"kind", kind}});
  co_return {};
}

void Approver::explain(const SigningRequest& request, const api::NodeClaim& claim,
                       const Error& why) {
  if (why.kind == ErrorKind::not_ready) return;
  const std::string reason = shorten(why.message, 500);
  if (std::exchange(explained_[request.meta.name], reason) == reason) return;
  const kube::Event event{
      .reason = "CertificateNotApproved",
      .message = fmt::format("Request {} names the node of NodeClaim {}, but is left pending: {}",
                             request.meta.name, claim.meta.name, reason),
      .warning = true};
  services_.events.publish(request, event);
  services_.events.publish(claim, event);
  log::info("leaving certificate request pending",
            {{SigningRequest::kind.name, log::named(request.meta.name)},
             {"NodeClaim", log::named(claim.meta.name)},
             {"reason", reason}});
}

}  // namespace tenon::openshift
