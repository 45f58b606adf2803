#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"

namespace tenon::aws {

// A kind of bad news about an instance, and what to do about it.
struct NoticeKind {
  enum class Action { none, drain, force };

  std::string_view name;  // In metrics.
  std::string_view event;
  std::string_view message;
  Action action = Action::drain;
};

namespace notice {
using enum NoticeKind::Action;
inline constexpr NoticeKind no_op{"no_op", "", "", none};
inline constexpr NoticeKind spot_interrupted{"spot_interrupted", "SpotInterrupted",
                                             "EC2 is taking this Spot instance back"};
inline constexpr NoticeKind rebalance{"rebalance_recommendation", "SpotRebalanceRecommendation",
                                      "EC2 may soon take this Spot instance back", none};
inline constexpr NoticeKind stopped{"instance_stopped", "InstanceStopping",
                                    "The instance is stopping"};
inline constexpr NoticeKind terminated{"instance_terminated", "InstanceTerminating",
                                       "The instance is terminating"};
inline constexpr NoticeKind reservation_interrupted{
    "capacity_reservation_interrupted", "CapacityReservationInstanceInterrupted",
    "The owner of this instance's capacity reservation is taking it back"};
inline constexpr NoticeKind scheduled_change{"scheduled_change", "InstanceUnhealthy",
                                             "AWS Health has scheduled a change to the instance"};
inline constexpr NoticeKind scheduled_event{"event_status", "InstanceUnhealthy",
                                            "EC2 has scheduled maintenance of the instance"};
inline constexpr NoticeKind instance_impaired{"instance_status", "InstanceUnhealthy",
                                              "The instance fails EC2's status check", force};
inline constexpr NoticeKind system_impaired{"system_status", "InstanceUnhealthy",
                                            "The instance's host fails EC2's status check", force};
}  // namespace notice

struct Notice {
  const NoticeKind* kind = &notice::no_op;
  std::vector<std::string> instance_ids;
  std::optional<Time> sent_at;
};

// Reads an EventBridge event. One that is well-formed but of no interest is `no_op`.
[[nodiscard]] Result<Notice> parse_notice(std::string_view body);

}  // namespace tenon::aws
