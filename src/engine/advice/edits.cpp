#include "engine/advice/edits.hpp"

#include <algorithm>
#include <set>

#include "api/keys.hpp"

namespace tenon::engine::advice {
namespace {

using Edits = std::vector<Edit>;

void add_plain(Edits& edits, Rule rule, std::string text, std::function<void(Draft&)> change) {
  edits.push_back(
      {.rule = rule,
       .apply = [change = std::move(change)](Draft& draft, std::int64_t) { change(draft); },
       .describe = [text = std::move(text)](std::int64_t, const api::Labels&) { return text; }});
}

bool is_bytes(std::string_view name) {
  return name == api::resource::memory || name == api::resource::storage;
}

void add_requests(Edits& edits, const api::PodShape& shape) {
  for (const auto& [name, request] : shape.requests) {
    if (name == api::resource::pods || request == 0) continue;
    const auto describe = [name, request](std::int64_t amount, const api::Labels&) {
      return amount == 0
                 ? fmt::format("remove the pod's request for {}", name)
                 : fmt::format("lower the pod's request for {} from {} to {}", name,
                               api::format_amount(name, request), api::format_amount(name, amount));
    };
    const auto apply = [name](Draft& draft, std::int64_t amount) {
      draft.shape.requests.set(name, amount);
    };
    const std::int64_t step = name == api::resource::cpu ? 50 : is_bytes(name) ? 64 << 20 : 1;
    edits.push_back({.rule = Rule::resources,
                     .apply = apply,
                     .describe = describe,
                     .present = request,
                     .step = step});
  }
}

void add_company_rules(Edits& edits, const api::PodShape& shape, bool repelled) {
  for (const api::SpreadConstraint& rule : shape.spread) {
    if (!rule.required) continue;
    add_plain(edits, Rule::spread,
              fmt::format("make the pod's spread over {} ScheduleAnyway", rule.topology_key),
              [rule](Draft& draft) { std::erase(draft.shape.spread, rule); });
  }
  for (const api::PodTerm& term : shape.pod_affinity.required) {
    add_plain(edits, Rule::affinity,
              fmt::format("make the pod's affinity on {} a preference", term.topology_key),
              [term](Draft& draft) { std::erase(draft.shape.pod_affinity.required, term); });
  }
  for (const api::PodTerm& term : shape.pod_anti_affinity.required) {
    if (term.topology_key == api::label::hostname) continue;
    // Its replicas repel it just as it repels them.
    const bool mutual = term.selector && term.selector->matches(shape.labels);
    add_plain(edits, Rule::anti_affinity,
              fmt::format("make the anti-affinity on {} of the pod{} a preference",
                          term.topology_key, mutual ? " and its replicas" : ""),
              [term, mutual](Draft& draft) {
                std::erase(draft.shape.pod_anti_affinity.required, term);
                if (mutual) draft.shape.labels.clear();
              });
    repelled = repelled && !mutual;
  }
  if (!repelled) return;
  add_plain(edits, Rule::anti_affinity,
            "change the pod's labels, or the other pod's anti-affinity that selects them",
            [](Draft& draft) { draft.shape.labels.clear(); });
}

void add_attachments(Edits& edits, const api::PodShape& shape) {
  for (const api::HostPort& port : shape.host_ports) {
    add_plain(edits, Rule::host_port, fmt::format("give up or change the hostPort {}", port.port),
              [port](Draft& draft) { std::erase(draft.shape.host_ports, port); });
  }
  for (const std::string& claim : shape.volume_claims) {
    add_plain(edits, Rule::volume,
              fmt::format("move the data of PersistentVolumeClaim {} to a new volume", claim),
              [claim](Draft& draft) { std::erase(draft.shape.volume_claims, claim); });
    edits.back().drastic = true;
  }
}

// A label that no instance type has can only come from the pool.
void add_label(Edits& edits, Rule rule, const api::Expression& wanted, const api::NodePool& pool) {
  if (api::is_well_known(wanted.key) || api::is_restricted(wanted.key) ||
      wanted.op != api::Operator::in || wanted.values.empty() ||
      pool.node_labels().contains(wanted.key)) {
    return;
  }
  add_plain(edits, rule,
            fmt::format("give the nodes of NodePool {} the label {}={}", pool.meta.name, wanted.key,
                        wanted.values.front()),
            [wanted](Draft& draft) {
              std::erase_if(draft.pool.template_spec.requirements,
                            [&](const api::Expression& each) { return each.key == wanted.key; });
              api::put(draft.pool.template_labels, wanted.key, wanted.values.front());
            });
  edits.back().of_pool = true;
}

void forget_key(std::vector<api::NodeTerm>& terms, const std::string& key) {
  for (api::NodeTerm& term : terms) {
    std::erase_if(term.labels.expressions, [&](const auto& each) { return each.key == key; });
  }
  // What is left of such a term allows any node.
  if (std::ranges::contains(terms, api::NodeTerm{})) terms.clear();
}

// Gives the keys that the pod asks about.
std::set<std::string> add_node_rules(Edits& edits, const api::PodShape& shape,
                                     const api::NodePool& pool) {
  for (const api::Taint& taint : pool.template_spec.taints) {
    if (tolerates(shape.tolerations, taint)) continue;
    const api::Toleration toleration{.key = taint.key, .match = api::Toleration::Match::exists};
    add_plain(edits, Rule::taint, "give the pod a toleration for " + api::describe(taint),
              [toleration](Draft& draft) { draft.shape.tolerations.push_back(toleration); });
  }
  std::set<std::string> keys;
  for (const api::NodeTerm& term : shape.node_affinity.required) {
    for (const api::Expression& each : term.labels.expressions) {
      if (!keys.insert(each.key).second) continue;
      add_plain(
          edits, Rule::node_affinity,
          fmt::format("remove {} from the pod's node affinity", api::describe(each)),
          [key = each.key](Draft& draft) { forget_key(draft.shape.node_affinity.required, key); });
      add_label(edits, Rule::node_affinity, each, pool);
    }
  }
  for (const auto& [key, value] : shape.node_selector) {
    keys.insert(key);
    add_plain(edits, Rule::node_selector,
              fmt::format("remove {}={} from the pod's nodeSelector", key, value),
              [key](Draft& draft) { draft.shape.node_selector.erase(key); });
    add_label(edits, Rule::node_selector, {key, api::Operator::in, {value}}, pool);
  }
  return keys;
}

void add_limits(Edits& edits, const Pool& pool) {
  const std::string& pool_name = pool.pool->meta.name;
  for (const auto& [name, limit] : pool.pool->limits) {
    const std::int64_t step = name == api::resource::cpu ? 1000 : is_bytes(name) ? 1 << 30 : 1;
    std::int64_t largest = 1;
    for (const api::InstanceType& type : pool.catalog->types) {
      largest = std::max(largest, type.capacity.get(name));
    }
    const std::int64_t ample = ((pool.usage.get(name) + largest) / step + 1) * step;
    if (ample <= limit) continue;
    const auto describe = [name, limit, pool_name](std::int64_t amount, const api::Labels&) {
      return fmt::format("raise limits.{} of NodePool {} from {} to {}", name, pool_name,
                         api::format_amount(name, limit), api::format_amount(name, amount));
    };
    const auto apply = [name](Draft& draft, std::int64_t amount) {
      draft.pool.limits.set(name, amount);
    };
    edits.push_back({.rule = Rule::limits,
                     .of_pool = true,
                     .apply = apply,
                     .describe = describe,
                     .amount = ample,
                     .present = limit,
                     .step = step});
  }
}

void add_min_values(Edits& edits, const api::NodePool& pool) {
  for (const api::Expression& rule : pool.template_spec.requirements) {
    if (rule.min_values < 2) continue;
    const auto describe = [rule, name = pool.meta.name](std::int64_t amount, const api::Labels&) {
      return fmt::format("lower minValues for {} in NodePool {} from {} to {}", rule.key, name,
                         rule.min_values, amount);
    };
    const auto apply = [key = rule.key](Draft& draft, std::int64_t amount) {
      for (api::Expression& each : draft.pool.template_spec.requirements) {
        if (each.key == key) each.min_values = static_cast<int>(amount);
      }
    };
    edits.push_back({.rule = Rule::min_values,
                     .of_pool = true,
                     .apply = apply,
                     .describe = describe,
                     .amount = 1,
                     .present = rule.min_values,
                     .step = 1});
  }
}

std::vector<std::string> architectures_of(const Pool& pool) {
  const api::Requirements required(pool.pool->template_spec.requirements);
  const auto allowed = [&](const auto& label) {
    return required.allows(label.first, label.second);
  };
  std::set<std::string> found;
  for (const api::InstanceType& type : pool.catalog->types) {
    const auto arch = api::lookup(*type.labels, api::label::arch);
    if (arch && std::ranges::all_of(*type.labels, allowed)) found.emplace(*arch);
  }
  return {found.begin(), found.end()};
}

void add_requirements(Edits& edits, const Pool& pool, bool pod_names_arch) {
  std::set<std::string> keys;
  for (const api::Expression& rule : pool.pool->template_spec.requirements) {
    if (api::is_well_known(rule.key)) keys.insert(rule.key);
  }
  // The cheapest type is often of another architecture, on which the pod's image may not run.
  const bool arch_is_free = !pod_names_arch && !keys.contains(std::string(api::label::arch));
  const auto architectures = arch_is_free ? architectures_of(pool) : std::vector<std::string>();
  for (const std::string& key : keys) {
    const auto describe = [key, name = pool.pool->meta.name](std::int64_t,
                                                             const api::Labels& node) {
      const auto value = api::lookup(node, key);
      return value ? fmt::format("allow {} for {} in NodePool {}", *value, key, name)
                   : fmt::format("remove the requirement on {} from NodePool {}", key, name);
    };
    const auto apply = [key, architectures](Draft& draft, std::int64_t) {
      std::vector<api::Expression>& rules = draft.pool.template_spec.requirements;
      std::erase_if(rules, [&](const api::Expression& each) { return each.key == key; });
      if (architectures.empty()) return;
      rules.push_back({std::string(api::label::arch), api::Operator::in, architectures});
    };
    edits.push_back({.of_pool = true, .apply = apply, .describe = describe});
  }
}

}  // namespace

std::vector<Edit> possible_edits(const api::PodShape& shape, const Pool& pool, bool repelled) {
  Edits edits;
  add_limits(edits, pool);
  add_min_values(edits, *pool.pool);
  add_company_rules(edits, shape, repelled);
  add_requests(edits, shape);
  add_attachments(edits, shape);
  const std::set<std::string> keys = add_node_rules(edits, shape, *pool.pool);
  add_requirements(edits, pool, keys.contains(std::string(api::label::arch)));
  return edits;
}

}  // namespace tenon::engine::advice
