#include <algorithm>
#include <array>
#include <cstdio>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "kube/config.hpp"

namespace {

using tenon::Arguments;
using namespace tenon::cli;

struct Command {
  std::string_view name;
  std::string_view summary;
  int (*run)(Arguments);
};

constexpr std::array commands{
    Command{"run", "Run the controller", run_command},
    Command{"plan", "Show what some manifests need, or would change, and the cost", plan_command},
    Command{"explain", "Say why a pod is pending, or why a node is there", explain_command},
    Command{"top", "Watch the nodes, their use and their cost", top_command},
    Command{"snapshot", "Save a cluster's scheduling state to a file", snapshot_command},
    Command{"catalog", "List instance types, with their sizes and prices", catalog_command},
    Command{"convert", "Rewrite v1alpha5 and v1beta1 manifests as v1", convert_command},
    Command{"completion", "Print a completion script for bash, zsh or fish", completion_command},
    Command{"check", "Find the mistakes in manifests, with no cluster", check_command},
    Command{"doctor", "Examine a live installation, in the cluster and in AWS", doctor_command},
    Command{"iam", "Print the least IAM policy for the features in use", iam_command},
    Command{"version", "Print the version", version_command},
};

void print_usage(std::FILE* out) {
  fmt::print(out,
             "Tenon is a Kubernetes node autoscaler for AWS.\n\nUsage: tenon COMMAND [FLAGS]\n\n");
  for (const Command& command : commands) {
    fmt::print(out, "  {:<12}{}\n", command.name, command.summary);
  }
  fmt::print(out, "\n`tenon COMMAND --help` lists a command's flags.\n");
}

// For the shells' scripts. The last of `words` is the one being typed.
int complete(std::vector<std::string> words) {
  if (words.empty()) return 1;
  for (const Command& command : commands) {
    if (words.size() == 1 && command.name.starts_with(words.front())) {
      fmt::print("{}\t{}\n", command.name, command.summary);
    } else if (words.size() > 1 && command.name == words.front()) {
      words.back().insert(0, "--complete-word=");
      return command.run(Arguments(words).subspan(1));
    }
  }
  return 0;
}

// As with kubectl, `-n shop explain pod/web` means `explain -n shop pod/web`.
void put_command_first(std::vector<std::string>& arguments) {
  std::size_t at = 0;
  while (at < arguments.size() && arguments[at].starts_with('-')) {
    const std::string& flag = arguments[at++];
    if (flag == "-n" || flag == "--namespace" || flag == "--context" || flag == "--kubeconfig")
      ++at;
  }
  if (at < arguments.size() && std::ranges::contains(commands, arguments[at], &Command::name)) {
    const auto name = arguments.begin() + static_cast<std::ptrdiff_t>(at);
    std::rotate(arguments.begin(), name, name + 1);
  }
}

// Karpenter's Deployments pass no arguments, and HyperShift's pass only flags.
bool names_no_command(Arguments arguments) {
  return arguments.empty() || (arguments[0].starts_with("--") && arguments[0] != "--help" &&
                               arguments[0] != "--version");
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  put_command_first(arguments);
  const bool is_plugin = std::string_view(argv[0]).ends_with("kubectl-tenon");
  if (tenon::kube::in_cluster() && !is_plugin && names_no_command(arguments)) {
    return run_command(arguments);
  }
  if (arguments.empty()) {
    print_usage(stderr);
    return 1;
  }
  const std::string& name = arguments.front();
  if (name == "help" || name == "--help" || name == "-h") {
    print_usage(stdout);
    return 0;
  }
  if (name == "--version") return version_command({});
  if (name == "__complete") return complete({arguments.begin() + 1, arguments.end()});
  const auto* const command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) {
    fmt::print(stderr, "tenon: {:?} is not a command.\n\n", name);
    print_usage(stderr);
    return 1;
  }
  return command->run(Arguments(arguments).subspan(1));
}
