#pragma once

#include <string_view>

#include "control/services.hpp"

namespace tenon::control {

// Who calls the cloud, and Karpenter's name for the call: Create, Delete, Get, List or IsDrifted.
struct CloudCall {
  std::string_view controller;
  std::string_view method;
};

// `error` is null for a success.
void record_cloud_call(Metrics& metrics, CloudCall call, Duration took, const Error* error);

// Runs a call of the `Cloud` port, and records how it went.
template <class T>
Task<Result<T>> metered(const Services& services, CloudCall call, Task<Result<T>> task) {
  const Instant began = services.loop.steady();
  Result<T> result = co_await task;
  record_cloud_call(services.metrics, call, services.loop.steady() - began,
                    result ? nullptr : &result.error());
  co_return result;
}

}  // namespace tenon::control
