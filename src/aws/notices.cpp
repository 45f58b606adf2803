#include "aws/notices.hpp"

#include "base/field.hpp"
#include "base/text.hpp"

namespace tenon::aws {
namespace {

const NoticeKind& ec2_kind(std::string_view type, Field detail) {
  if (type == "EC2 Spot Instance Interruption Warning") return notice::spot_interrupted;
  if (type == "EC2 Instance Rebalance Recommendation") return notice::rebalance;
  if (type == "EC2 Capacity Reservation Instance Interruption Warning") {
    return notice::reservation_interrupted;
  }
  if (type == "EC2 Instance State-change Notification") {
    const std::string state = lower_case(detail["state"].view());
    if (state == "stopping" || state == "stopped") return notice::stopped;
    if (state == "shutting-down" || state == "terminated") return notice::terminated;
  }
  return notice::no_op;
}

Notice read_notice(Field event) {
  if (event["version"].view() != "0") return {};
  const std::string_view source = event["source"].view();
  const std::string_view type = event["detail-type"].view();
  const Field detail = event["detail"];
  Notice found{.sent_at = parse_time(event["time"].view())};
  if (source == "aws.ec2") {
    found.kind = &ec2_kind(type, detail);
    if (found.kind != &notice::no_op)
      found.instance_ids = {detail["instance-id"].required().string()};
  } else if (source == "aws.health" && type == "AWS Health Event" &&
             detail["service"].view() == "EC2" &&
             detail["eventTypeCategory"].view() == "scheduledChange") {
    found.kind = &notice::scheduled_change;
    found.instance_ids = detail["affectedEntities"].each(
        [](Field entity) { return entity["entityValue"].string(); });
  }
  return found;
}

}  // namespace

Result<Notice> parse_notice(std::string_view body) { return read_json(body, read_notice); }

}  // namespace tenon::aws
