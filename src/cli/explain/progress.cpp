#include "cli/explain/progress.hpp"

#include "cli/live/words.hpp"

namespace tenon::cli {

std::string describe_start(const api::NodeClaim& claim, Time now) {
  const std::pair<std::string_view, std::string_view> steps[] = {
      {api::condition::launched, "for an instance"},
      {api::condition::registered, "for its instance to join the cluster"},
      {api::condition::initialized, "for its node to become usable"}};
  Time since = claim.meta.created_at;
  for (const auto& [type, awaited] : steps) {
    const api::Condition* const step = find_condition(claim.conditions, type);
    if (step != nullptr && step->status == api::Status::yes) {
      since = step->changed_at;
      continue;
    }
    const bool has_news =
        step != nullptr && !step->message.empty() && step->reason != "AwaitingReconciliation";
    return fmt::format("NodeClaim {} has waited {} {}{}", claim.meta.name,
                       rough_duration(now - since), awaited, has_news ? ": " + step->message : "");
  }
  return fmt::format("NodeClaim {} has no Node that is ready for pods", claim.meta.name);
}

}  // namespace tenon::cli
