#pragma once

#include "kube/client.hpp"

namespace tenon::openshift {

// Gives a hosted cluster this version's CRDs and admission warnings, which a chart that is
// installed in the management cluster cannot. With no right to, it leaves them to its user.
Task<Result<>> install_into(kube::Client& guest);

}  // namespace tenon::openshift
