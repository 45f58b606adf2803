#include <fmt/format.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/version.hpp"

namespace tenon::embedded {
const char* commit();
}  // namespace tenon::embedded

namespace tenon::cli {

int version_command(Arguments arguments) {
  std::string output = "text";
  Flags flags("tenon version", "Prints this program's version, and the commit it was built from.");
  flags.add_choice("-o,--output", output, {"text", "json"}, "json has a field for each part");
  if (const auto status = flags.parse(arguments)) return *status;

  const std::string platform = fmt::format("linux/{}", architecture());
  if (output == "text") {
    fmt::print("tenon {} ({}, {})\n", version(), embedded::commit(), platform);
  } else {
    const json::Object build{
        {"version", version()}, {"commit", embedded::commit()}, {"platform", platform}};
    fmt::print("{}\n", trim(json::pretty(build)));
  }
  return 0;
}

}  // namespace tenon::cli
