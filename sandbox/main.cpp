#include <algorithm>
#include <cstdio>

#include <fmt/format.h>

#include "sandbox/cli/commands.hpp"

namespace {

using namespace tenon::sandbox;

constexpr struct Command {
  std::string_view name;
  int (*run)(tenon::Arguments);
  std::string_view summary;
} commands[] = {
    {"up", up_command, "Start a sandbox"},
    {"down", down_command, "Stop it"},
    {"instances", instances_command, "List the simulated instances"},
    {"calls", calls_command, "List the controller's calls to AWS"},
    {"fault", fault_command, "Make AWS run out of capacity, throttle, lag or fail"},
    {"event", event_command, "Interrupt, impair, stop or terminate an instance"},
    {"reserve", reserve_command, "Add a capacity reservation or block"},
    {"publish-images", publish_images_command, "Publish newer EKS images"},
    {"rotate-token", rotate_token_command, "Replace OpenShift's Ignition token"},
    {"stop", stop_command, "Stop the controller or a part of the control plane"},
    {"start", start_command, "Start it again"},
    {"restart", restart_command, "Do both"},
    {"simulate", simulate_command, ""},
};

int usage(std::FILE* out) {
  fmt::print(
      out,
      "A real Kubernetes control plane with simulated AWS and nodes, all on this machine.\n\n"
      "Usage: tenon-sandbox COMMAND --dir FOLDER [FLAGS]\n\n");
  for (const auto& [name, run, summary] : commands) {
    if (!summary.empty()) fmt::print(out, "  {:<16}{}\n", name, summary);
  }
  fmt::print(out, "\n`tenon-sandbox COMMAND --help` lists a command's flags.\n");
  return out == stdout ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return usage(stderr);
  const std::string_view name = argv[1];
  const auto* const command = std::ranges::find(commands, name, &Command::name);
  if (command != std::end(commands))
    return command->run(std::vector<std::string>(argv + 2, argv + argc));
  if (name == "help" || name == "--help" || name == "-h") return usage(stdout);
  fmt::print(stderr, "tenon-sandbox: {:?} is not a command.\n\n", name);
  return usage(stderr);
}
