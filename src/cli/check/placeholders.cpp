#include "base/text.hpp"
#include "cli/check/checks.hpp"
#include "cli/check/spelling.hpp"

namespace tenon::cli {

std::optional<Advice> unfilled(std::string_view text) {
  const std::string_view found = placeholder_in(text);
  if (found.empty()) return std::nullopt;
  return Advice{fmt::format("{} is a placeholder", shorten(found, 60)),
                found.starts_with("{{{")
                    ? "only Rafay fills it in, so anywhere else write the value"
                : found.starts_with("{{") ? "render the template, and check what comes out"
                : found.starts_with('$')  ? "write the value, or pass the file through envsubst"
                                          : "write the value"};
}

void check_placeholders(const Spot& spot, Findings& findings) {
  if (spot.key() == "status" || spot.key() == "annotations" || spot.key() == "managedFields")
    return;
  // A script has variables of its own.
  const bool script = spot.key() == "userData" && placeholder_in(spot.text()) != trim(spot.text());
  const auto advice =
      unfilled(spot.key()).or_else([&] { return script ? std::nullopt : unfilled(spot.text()); });
  if (advice) findings.add(Severity::warning, spot, *advice);
  for (const Spot& item : spot.items()) check_placeholders(item, findings);
  for (const Spot& member : spot.members()) check_placeholders(member, findings);
}

}  // namespace tenon::cli
