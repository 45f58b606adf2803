#include "aws/takeover/read_only.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace tenon::aws {

bool only_reads(const HttpRequest& request) {
  if (request.method == "GET") return true;
  std::string_view action;
  if (request.body.starts_with("Action=")) action = std::string_view(request.body).substr(7);
  for (const auto& [name, value] : request.headers) {
    if (name == "x-amz-target") action = std::string_view(value).substr(value.rfind('.') + 1);
  }
  constexpr auto verbs = std::to_array<std::string_view>({"Describe", "Get", "List", "AssumeRole"});
  return std::ranges::any_of(verbs,
                             [&](std::string_view verb) { return action.starts_with(verb); });
}

}  // namespace tenon::aws
