#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/instance_type.hpp"
#include "api/pod.hpp"

// How the commands that read a cluster spell things.
namespace tenon::cli {

inline constexpr int hours_in_month = 730;

// `$0.0960`, or `~$0.0384` for an estimate.
[[nodiscard]] std::string hourly(api::PriceMicros price, bool estimated = false);
// `$0.0960 an hour ($70.08 a month)`
[[nodiscard]] std::string running_cost(api::PriceMicros price, bool estimated = false);
// `45s`, `12m`, `5h`, `3d`
[[nodiscard]] std::string rough_duration(Duration duration);
// `1.93` CPUs or `6.9Gi`, where the exact amount would be hard to read.
[[nodiscard]] std::string rough_amount(std::string_view resource, std::int64_t amount);
// The share of `room` that `used` takes, from 0 to 1.
[[nodiscard]] double share_of(std::string_view resource, const api::Resources& used,
                              const api::Resources& room);
// `a, b, c and 4 more`
[[nodiscard]] std::string first_few(const std::vector<std::string>& names, std::size_t most = 3);
// With a capital letter and a full stop.
[[nodiscard]] std::string as_sentence(std::string text);

// `Deployment/default/web`, or `Pod/default/lone` for a pod that has no controller.
[[nodiscard]] std::string owner_of(const api::Pod& pod);

// Whether standard output is a terminal, and its user has not set NO_COLOR.
[[nodiscard]] bool wants_color();
[[nodiscard]] Result<> print_output(std::string_view text);

}  // namespace tenon::cli
