#include "engine/advice/diagnosis.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "api/keys.hpp"
#include "base/result.hpp"
#include "engine/advice/edits.hpp"
#include "engine/disruption/company.hpp"

namespace tenon::engine::advice {
namespace {

constexpr std::size_t most_remedies = 3;

constexpr auto rule_names = std::to_array<std::string_view>(
    {"Limits", "MinValues", "TopologySpread", "PodAffinity", "PodAntiAffinity", "Resources",
     "HostPort", "VolumeTopology", "Taint", "NodeAffinity", "NodeSelector", "Requirements"});

using Change = std::vector<Edit>;

api::Labels labels_of(const NewNode& node) {
  api::Labels labels = node.labels;
  api::overlay(labels, *node.type->labels);
  api::overlay(labels, node.offering->market->labels);
  return labels;
}

// The cluster once the plan is carried out, cut down to what has a bearing on the pod, since it is
// planned for many times. No node of it has room.
Snapshot surroundings(const Snapshot& snapshot, const Plan& plan, const api::PodShape& shape) {
  Snapshot after = snapshot;
  for (const auto& [pod, node] : plan.placements) {
    after.nodes[node].pods.push_back(snapshot.waiting[pod].pod);
  }
  for (const NewNode& node : plan.new_nodes) {
    ExistingNode& added = after.nodes.emplace_back(
        ExistingNode{.name = fmt::format("(planned {})", after.nodes.size()),
                     .labels = std::make_shared<const api::Labels>(labels_of(node)),
                     .taints = snapshot.pools[node.pool].pool->template_spec.taints});
    for (const PodIndex pod : node.pods) added.pods.push_back(snapshot.waiting[pod].pod);
  }

  disruption::Company company(after);
  std::vector<std::vector<api::PodPtr>> kept(after.nodes.size());
  for (const auto* const seats : company.of(shape)) {
    for (const auto& [pod, node] : *seats) {
      if (!std::ranges::contains(kept[node], *pod)) kept[node].push_back(*pod);
    }
  }
  for (NodeIndex node = 0; node < kept.size(); ++node) {
    after.nodes[node].pods = std::move(kept[node]);
    after.nodes[node].allocatable = {};
  }
  // A spread counts the empty domains too.
  std::erase_if(after.nodes, [&](const ExistingNode& node) {
    return node.pods.empty() && shape.spread.empty();
  });
  return after;
}

bool is_repelled(const api::PodShape& shape, const Snapshot& snapshot) {
  for (const ExistingNode& node : snapshot.nodes) {
    for (const api::PodPtr& pod : node.pods) {
      for (const api::PodTerm& term : pod->shape->pod_anti_affinity.required) {
        if (term.selector && term.selector->matches(shape.labels)) return true;
      }
    }
  }
  return false;
}

// A pod that names its pool says nothing by failing on the others.
bool asks_for_another(const api::PodShape& shape, const api::NodePool& pool) {
  const auto admits = [&](const api::NodeTerm& term) {
    return std::ranges::all_of(term.labels.expressions, [&](const api::Expression& each) {
      return each.key != api::label::node_pool || each.allows(pool.meta.name);
    });
  };
  const std::vector<api::NodeTerm>& terms = shape.node_affinity.required;
  return api::lookup(shape.node_selector, api::label::node_pool).value_or(pool.meta.name) !=
             pool.meta.name ||
         (!terms.empty() && std::ranges::none_of(terms, admits));
}

// Plans for one pod in one pool, with changes to either.
class Trials {
 public:
  Trials(Snapshot& surroundings, api::PodPtr pod, Pool pool)
      : snapshot_(surroundings), pod_(std::move(pod)), pool_(std::move(pool)) {}

  Result<NewNode> run(const Change& change) {
    Draft draft{*pod_->shape, *pool_.pool};
    for (const Edit& edit : change) edit.apply(draft, edit.amount);
    auto pod = std::make_shared<api::Pod>(*pod_);
    pod->shape = std::make_shared<const api::PodShape>(std::move(draft.shape));
    snapshot_.waiting = {{std::move(pod)}};
    snapshot_.pools = {pool_};
    if (std::ranges::any_of(change, &Edit::of_pool)) {
      snapshot_.pools.front().pool = std::make_shared<const api::NodePool>(std::move(draft.pool));
    }
    Plan plan = make_plan(snapshot_, {.cache = &cache_, .effort = 0});
    if (plan.new_nodes.empty()) return fail(ErrorKind::failed, "{}", plan.left_over.at(0).reason);
    return std::move(plan.new_nodes.front());
  }

  // Changes that work and have no step to spare, the shortest first: each single edit, and the
  // least that the pod alone or the pool alone would have to give.
  std::vector<Change> search(const std::vector<Edit>& edits) {
    std::vector<Change> found;
    for (const Edit& edit : edits) {
      if (run({edit})) found.push_back({edit});
    }
    for (const bool of_pool : {false, true}) {
      const auto on_side = [of_pool](const Edit& edit) { return edit.of_pool == of_pool; };
      if (std::ranges::any_of(found | std::views::join, on_side)) continue;
      pare(edits | std::views::filter(on_side) | std::ranges::to<Change>(), found);
    }
    if (found.empty()) pare(edits, found);
    std::ranges::stable_sort(found, {}, &Change::size);
    return found;
  }

  // Brings each number as near to its present value as still works.
  void tighten(Change& change) {
    for (Edit& edit : change) {
      if (edit.step == 0) continue;
      std::int64_t works = edit.amount / edit.step;
      std::int64_t fails =
          (edit.present + (edit.amount < edit.present ? edit.step - 1 : 0)) / edit.step;
      while (std::abs(works - fails) > 1) {
        const std::int64_t middle = works + (fails - works) / 2;
        edit.amount = middle * edit.step;
        (run(change) ? works : fails) = middle;
      }
      edit.amount = works * edit.step;
      edit.drastic = edit.amount == 0;
    }
  }

 private:
  void pare(Change change, std::vector<Change>& found) {
    if (change.size() < 2 || !run(change)) return;
    // Lower requests mend too much, so they are the first to be done without.
    std::ranges::stable_partition(
        change, [](const Edit& edit) { return edit.drastic || edit.rule == Rule::resources; });
    for (std::size_t at = 0; at < change.size();) {
      Change fewer = change;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(at));
      if (run(fewer)) {
        change = std::move(fewer);
      } else {
        ++at;
      }
    }
    found.push_back(std::move(change));
  }

  Snapshot& snapshot_;
  api::PodPtr pod_;
  Pool pool_;
  OfferCache cache_;
};

struct Candidate {
  Trials trials;
  Diagnosis diagnosis;
  std::vector<Change> changes;

  [[nodiscard]] auto distance() const {
    return std::tuple(changes.empty(), changes.empty() ? 0 : changes.front().size(), diagnosis.rule,
                      -diagnosis.pool->weight);
  }
};

std::vector<Remedy> remedies_of(Candidate& candidate) {
  std::vector<Change>& changes = candidate.changes;
  if (changes.size() > most_remedies + 1) changes.resize(most_remedies + 1);
  for (Change& change : changes) candidate.trials.tighten(change);
  std::ranges::stable_partition(
      changes, [](const Change& change) { return std::ranges::none_of(change, &Edit::drastic); });

  std::vector<Remedy> remedies;
  for (const Change& change : changes | std::views::take(most_remedies)) {
    Remedy& remedy = remedies.emplace_back(Remedy{.node = candidate.trials.run(change).value()});
    const api::Labels labels = labels_of(remedy.node);
    for (const Edit& edit : change) remedy.steps.push_back(edit.describe(edit.amount, labels));
  }
  return remedies;
}

}  // namespace

std::string_view name_of(Rule rule) { return rule_names[std::to_underlying(rule)]; }

std::vector<Diagnosis> diagnose(const Snapshot& snapshot, const Plan& plan, PodIndex pod,
                                std::span<const Pool> pools) {
  const api::PodPtr& subject = snapshot.waiting[pod].pod;
  const api::PodShape& shape = *subject->shape;
  Snapshot world = surroundings(snapshot, plan, shape);
  const bool repelled = is_repelled(shape, world);
  const auto is_shunned = [&](const Pool& pool) { return asks_for_another(shape, *pool.pool); };
  const bool shuns_all = std::ranges::all_of(pools, is_shunned);

  std::vector<Candidate> candidates;
  for (Pool pool : pools) {
    for (const NewNode& node : plan.new_nodes) {
      if (snapshot.pools[node.pool].pool != pool.pool) continue;
      pool.usage += node.type->capacity;
      pool.usage.add(api::resource::nodes, 1);
    }
    Candidate& each = candidates.emplace_back(Trials(world, subject, pool), Diagnosis{pool.pool});
    const Result<NewNode> as_it_is = each.trials.run({});
    if (as_it_is) {
      each.changes.emplace_back();
      continue;
    }
    each.diagnosis.reason = as_it_is.error().message;
    if (is_shunned(pool) && !shuns_all) continue;
    each.changes = each.trials.search(possible_edits(shape, pool, repelled));
    if (!each.changes.empty()) {
      each.diagnosis.rule = std::ranges::max(each.changes.front(), {}, &Edit::rule).rule;
    }
  }

  auto order = std::views::iota(std::size_t{0}, candidates.size()) | std::ranges::to<std::vector>();
  std::ranges::stable_sort(order, {}, [&](std::size_t at) {
    return std::pair(is_shunned(pools[at]), candidates[at].distance());
  });
  std::vector<Diagnosis> all;
  for (const std::size_t at : order) {
    if (all.empty()) candidates[at].diagnosis.remedies = remedies_of(candidates[at]);
    all.push_back(std::move(candidates[at].diagnosis));
  }
  return all;
}

}  // namespace tenon::engine::advice
