#include "aws/advice/cluster_tags.hpp"

namespace tenon::aws {

std::string other_cluster_hint(const std::vector<Term>& terms, std::string_view cluster_name) {
  constexpr std::string_view prefix = "kubernetes.io/cluster/";
  for (const Term& term : terms) {
    for (const auto& [key, value] : term.tags.value_or(api::Labels())) {
      const bool in_value = key == "karpenter.sh/discovery" || key == "aws:eks:cluster-name";
      if (!in_value && !key.starts_with(prefix)) continue;
      const std::string named = in_value ? value : key.substr(prefix.size());
      if (named == cluster_name || named.contains('*')) continue;
      return fmt::format(". The selector names cluster {}, but this one is {}", named,
                         cluster_name);
    }
  }
  return {};
}

}  // namespace tenon::aws
