#include "openshift/certificates/rules.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "openshift/keys.hpp"

namespace tenon::openshift {
namespace {

using Words = std::set<std::string, std::less<>>;

constexpr std::string_view node_prefix = "system:node:";
constexpr std::string_view bootstrapper =
    "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper";
constexpr Duration clock_skew = 10s;
constexpr Duration joining_window = 2h;

template <class... Args>
std::unexpected<Error> pending(fmt::format_string<Args...> format, Args&&... args) {
  return fail(ErrorKind::denied, format, std::forward<Args>(args)...);
}

Words words_of(const std::vector<std::string>& list) { return {list.begin(), list.end()}; }

Result<> check_requester(const SigningRequest& request) {
  const Words groups = words_of(request.groups);
  if (request.serving) {
    if (request.user != request.subject->common_name) {
      return pending("it comes from {:?}, and not from the node itself", request.user);
    }
    if (groups.contains("system:nodes") && groups.contains("system:authenticated")) return {};
    return pending("its requester has the groups {}, which are not a node's", groups);
  }
  if (request.user != bootstrapper) {
    return pending("it comes from {:?}, and not from the node bootstrapper", request.user);
  }
  if (groups == Words{"system:authenticated", "system:serviceaccounts",
                      "system:serviceaccounts:openshift-machine-config-operator"}) {
    return {};
  }
  return pending("its requester has the groups {}, which are not the node bootstrapper's", groups);
}

Result<> check_content(const SigningRequest& request) {
  const Subject& subject = *request.subject;
  if (!subject.common_name.starts_with(node_prefix)) {
    return pending("its common name does not start with {}", node_prefix);
  }
  if (subject.organizations != std::vector<std::string>{"system:nodes"}) {
    return pending("it asks for the groups {}, and not just system:nodes", subject.organizations);
  }
  Words usages = words_of(request.usages);
  usages.erase("key encipherment");
  if (usages != Words{"digital signature", request.serving ? "server auth" : "client auth"}) {
    return pending("it asks for the usages {}", request.usages);
  }
  if (subject.has_other_names) return pending("it has names that are neither DNS nor IP");
  const bool has_names = !subject.dns_names.empty() || !subject.addresses.empty();
  if (has_names == request.serving) return {};
  return has_names ? pending("a client certificate has no DNS names or addresses")
                   : pending("it has no DNS name or address to serve");
}

// A private name is used again once its instance is terminated, so only a live one counts.
Result<const Candidate*> only_live_one(std::span<const Candidate* const> named) {
  std::vector<const Candidate*> live;
  std::ranges::copy_if(named, std::back_inserter(live), [](const Candidate* each) {
    return each->instance.state == aws::Instance::State::live && !each->instance.stopped;
  });
  if (live.empty()) return pending("no instance of that name is pending or running");
  if (live.size() > 1) return pending("{} NodeClaims have an instance of that name", live.size());
  if (live.front()->ours) return live.front();
  return pending("instance {} is not tagged as this cluster's", live.front()->instance.id);
}

Result<> check_joining(const SigningRequest& request, const api::NodeClaim& claim,
                       bool node_exists) {
  if (!claim.node_name.empty() || node_exists) return pending("a node of that name has joined");
  if (claim.meta.deleting()) return pending("the NodeClaim is being deleted");
  const Duration age = request.meta.created_at - claim.meta.created_at;
  if (age < -clock_skew || age > joining_window) {
    return pending("it was not made within {} after the NodeClaim",
                   format_duration(joining_window));
  }
  const auto approved_key = api::lookup(claim.meta.annotations, annotation::client_key);
  if (!approved_key || approved_key == request.subject->key_digest) return {};
  return pending("another key has been approved for the instance");
}

Result<> check_serving(const SigningRequest& request, const Candidate& candidate,
                       std::span<const std::string> domains) {
  const aws::Instance& instance = candidate.instance;
  std::vector<std::string> names = node_names_of(instance, domains);
  if (!instance.public_name.empty()) names.push_back(instance.public_name);
  for (const std::string& name : request.subject->dns_names) {
    if (std::ranges::contains(names, lower_case(name))) continue;
    return pending(
        "{:?} is not a name of instance {}; if it is in a custom DHCP domain, add that "
        "to NODE_DNS_DOMAINS",
        name, instance.id);
  }
  for (const std::string& address : request.subject->addresses) {
    if (std::ranges::contains(instance.addresses, address, canonical_address)) continue;
    return pending("{} is not an address of instance {}", address, instance.id);
  }
  const std::string& registered = candidate.claim->node_name;
  if (registered.empty()) return fail(ErrorKind::not_ready, "the node has not registered yet");
  if (registered == node_named_by(request)) return {};
  return pending("instance {} has registered as {}", instance.id, registered);
}

}  // namespace

std::string node_named_by(const SigningRequest& request) {
  std::string_view name = request.subject ? request.subject->common_name : request.user;
  if (name.starts_with(node_prefix)) name.remove_prefix(node_prefix.size());
  return std::string(name);
}

bool is_client_renewal(const SigningRequest& request) {
  return !request.serving && request.subject && request.user == request.subject->common_name;
}

std::vector<std::string> node_names_of(const aws::Instance& instance,
                                       std::span<const std::string> domains) {
  if (instance.private_name.empty()) return {};
  std::vector<std::string> names{instance.private_name};
  const std::string host = instance.private_name.substr(0, instance.private_name.find('.'));
  for (const std::string& domain : domains) {
    std::string name = fmt::format("{}.{}", host, domain);
    if (!std::ranges::contains(names, name)) names.push_back(std::move(name));
  }
  return names;
}

Result<const Candidate*> judge(const SigningRequest& request,
                               std::span<const Candidate* const> named, bool node_exists,
                               std::span<const std::string> domains) {
  if (!request.subject) return std::unexpected(request.subject.error());
  return check_requester(request)
      .and_then([&] { return check_content(request); })
      .and_then([&] { return only_live_one(named); })
      .and_then([&](const Candidate* candidate) {
        const Result<> allowed = request.serving
                                     ? check_serving(request, *candidate, domains)
                                     : check_joining(request, *candidate->claim, node_exists);
        return allowed.transform([&] { return candidate; });
      });
}

}  // namespace tenon::openshift
