#pragma once

#include <span>
#include <vector>

#include "engine/verify/site.hpp"

namespace tenon::engine::verifier {

// The rules that concern one node: room, labels, taints, host ports and volumes.
void check_fit(const Snapshot& snapshot, const Site& site, std::vector<Fault>& faults);

// The rules between nodes: spread, pod affinity and anti-affinity. kube-scheduler takes pods one
// at a time, in an order that no plan chooses, so a rule is broken only if no order would keep it.
void check_topology(const Snapshot& snapshot, std::span<const Site> sites,
                    std::vector<Fault>& faults);

}  // namespace tenon::engine::verifier
