#include <cstdio>
#include <filesystem>
#include <fstream>
#include <system_error>

#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/live/words.hpp"
#include "cli/snapshot/format.hpp"
#include "cli/terminal.hpp"

namespace tenon::cli {
namespace {

// An earlier snapshot of that name stays whole unless the new one is.
Result<> save(const std::filesystem::path& path, std::string_view text) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::file_status found = fs::symlink_status(path, error);
  const bool in_place = fs::exists(found) && !fs::is_regular_file(found);
  const fs::path draft = in_place ? path : fs::path(fmt::format("{}.{}", path.native(), getpid()));

  std::ofstream file(draft, std::ios::binary);
  file << text;
  file.close();
  error = file ? std::error_code() : std::error_code(errno, std::generic_category());
  if (file && !in_place) fs::rename(draft, path, error);
  if (file && !error) return {};
  if (std::error_code ignored; !in_place) fs::remove(draft, ignored);
  return fail(ErrorKind::failed, "cannot write {}: {}", path.native(), error.message());
}

Result<> take_snapshot(const ClusterFlags& cluster, const std::vector<std::string>& files) {
  if (files.size() > 1) return fail(ErrorKind::invalid, "name one file to save the snapshot in");
  const auto capture =
      Connection::open(cluster).and_then([](const auto& open) { return take_capture(*open); });
  if (!capture) return std::unexpected(capture.error());

  const std::string text = format_snapshot(*capture);
  if (files.empty() || files.front() == "-") return print_output(text);
  if (Result<> saved = save(files.front(), text); !saved) return saved;
  fmt::print(stderr, "Saved {} and {} to {}.\n", count_of(capture->of("Node").size(), "node"),
             count_of(capture->of("Pod").size(), "pod"), printable(files.front()));
  return {};
}

}  // namespace

int snapshot_command(Arguments arguments) {
  ClusterFlags cluster;
  std::vector<std::string> files;
  std::string output = "json";
  std::string ns;
  Flags flags("tenon snapshot",
              "Saves a cluster's scheduling state to one file, for the --snapshot flag of explain, "
              "plan and top. It holds no secrets, pods' environment values or user data.");
  flags.add("file", files, "Where to save it, if not on standard output");
  cluster.add_to(flags);
  flags.add("-n,--namespace", ns, "Has no effect: nodes are shared, so all namespaces are saved");
  flags.add_choice("-o,--output", output, {"json"}, "The format");
  if (const auto status = flags.parse(arguments)) return *status;
  const Result<> done = take_snapshot(cluster, files);
  return done ? 0 : complain("snapshot", done.error());
}

}  // namespace tenon::cli
