#pragma once

#include "tests/simulation/stage.hpp"

namespace tenon::simulation {

// What an instance's kubelet and AWS's cloud controller do to its Node.
void reflect_in_cluster(Stage& stage, sandbox::Instance& instance);

[[nodiscard]] std::string provider_id_of(const sandbox::Instance& instance);

}  // namespace tenon::simulation
