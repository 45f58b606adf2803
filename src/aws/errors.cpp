#include "aws/errors.hpp"

#include <algorithm>
#include <array>

#include "aws/xml.hpp"
#include "base/text.hpp"

namespace tenon::aws {
namespace {

constexpr auto throttle_codes = std::to_array<std::string_view>(
    {"RequestLimitExceeded", "Throttling", "ThrottlingException", "TooManyRequestsException",
     "RequestThrottled", "RequestThrottledException", "EC2ThrottledException"});

constexpr auto bad_credential_codes = std::to_array<std::string_view>(
    {"AuthFailure", "InvalidClientTokenId", "UnrecognizedClientException", "SignatureDoesNotMatch",
     "InvalidSignatureException", "ExpiredToken", "ExpiredTokenException", "RequestExpired"});

constexpr auto sold_out_codes = std::to_array<std::string_view>(
    {"InsufficientInstanceCapacity", "UnfulfillableCapacity", "Unsupported",
     "MaxSpotInstanceCountExceeded", "VcpuLimitExceeded", "MaxFleetCountExceeded",
     "ReservationCapacityExceeded", "InsufficientFreeAddressesInSubnet", spot_role_missing});

// The first whose text is in the code or the message.
constexpr auto launch_reasons = std::to_array<std::pair<std::string_view, std::string_view>>({
    {spot_role_missing, "SpotSLRCreationFailed"},
    {"Not authorized for images", "AMIAuthorizationFailure"},
    {"UnauthorizedOperation", "Unauthorized"},
    {"AccessDenied", "Unauthorized"},
    {"AuthFailure", "Unauthorized"},
    {"NoCredentials", "Unauthorized"},
    {"belong to different networks", "SecurityGroupSubnetVPCMismatch"},
    {"iamInstanceProfile.name is invalid", "InstanceProfileNameInvalid"},
    {"Invalid IAM Instance Profile name", "InstanceProfileNameInvalid"},
    {"InvalidLaunchTemplateId.NotFound", "LaunchTemplateNotFound"},
    {"InvalidLaunchTemplateName.NotFound", "LaunchTemplateNotFound"},
    {"User data is limited to", "UserDataSizeLimitExceeded"},
    {"InvalidAMIID.Malformed", "InvalidAMIID"},
    {"InvalidAMIID.NotFound", "AMINotFound"},
    {"RequestLimitExceeded", "RequestLimitExceeded"},
    {"InternalError", "InternalError"},
    {"not eligible for Free Tier", "FreeTierIneligible"},
    {"MaxFleetCountExceeded", "FleetQuotaExceeded"},
    {"PendingVerification", "AccountPendingVerification"},
    {"MaxSpotInstanceCountExceeded", "SpotQuotaExceeded"},
    {"VcpuLimitExceeded", "VCPULimitExceeded"},
    {"InsufficientFreeAddressesInSubnet", "InsufficientFreeAddressesInSubnet"},
});

Error code_and_message(const HttpResponse& response) {
  if (const Result<XmlReply> xml = XmlReply::parse(response.body)) {
    const Xml error = (*xml)["Errors"] ? (*xml)["Errors"]["Error"] : (*xml)["Error"];
    return {.message = error["Message"].string(), .code = error["Code"].string()};
  }
  Error error = read_json(response.body, [](Field root) {
                  return Error{.message = root["message"].string(root["Message"].view()),
                               .code = root["__type"].string(root["code"].view())};
                }).value_or(Error{});
  // `namespace#Code` in the body, or `Code:url` in a header.
  if (error.code.empty()) error.code = header(response.headers, "x-amzn-errortype");
  error.code = error.code.substr(0, error.code.find(':'));
  error.code.erase(0, error.code.find('#') + 1);
  return error;
}

}  // namespace

Error read_error(std::string_view action, const HttpResponse& response) {
  Error error = code_and_message(response);
  // A kilobyte that differs each time, and that only AWS can read.
  std::string_view said = error.message;
  said = trim(said.substr(0, said.find("Encoded authorization failure message")));
  if (said.ends_with('.')) said.remove_suffix(1);

  std::string fix;
  if (response.status == 429 || std::ranges::contains(throttle_codes, error.code)) {
    error.kind = ErrorKind::throttled;
  } else if (is_forbidden(error)) {
    error.kind = ErrorKind::denied;
    fix = fmt::format("; allow {} in the controller's IAM policy", action);
  } else if (std::ranges::contains(bad_credential_codes, error.code) && !said.contains("images")) {
    error.kind = ErrorKind::denied;
    fix = "; check the controller's AWS credentials, its region and its clock";
  } else if (response.status >= 500 || error.code.empty()) {
    error.kind = ErrorKind::unreachable;
  }
  error.message =
      fmt::format("{}: {}{}{}{}", action,
                  error.code.empty() ? fmt::format("HTTP {}", response.status) : error.code,
                  said.empty() ? "" : ": ", shorten(said, 600), fix);
  return error;
}

bool is_forbidden(const Error& error) {
  return error.code == "UnauthorizedOperation" || error.code.starts_with("AccessDenied");
}

bool is_sold_out(std::string_view code, std::string_view message) {
  return std::ranges::contains(sold_out_codes, code) || message.contains(spread_group_full);
}

Error as_launch_error(Error error) {
  const auto* const found = std::ranges::find_if(launch_reasons, [&](const auto& entry) {
    return error.code.contains(entry.first) || error.message.contains(entry.first);
  });
  error.code = found == launch_reasons.end() ? "LaunchFailed" : found->second;
  return error;
}

}  // namespace tenon::aws
