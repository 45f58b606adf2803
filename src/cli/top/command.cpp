#include <unistd.h>

#include "base/file.hpp"
#include "cli/commands.hpp"
#include "cli/live/replay.hpp"
#include "cli/live/words.hpp"
#include "cli/top/screen.hpp"

namespace tenon::cli {
namespace {

constexpr Duration key_interval = 30ms;
constexpr Duration shortest_refresh = 1s;
// A large cluster is looked at less often, so that watching it never takes a whole core.
constexpr int rest_per_frame_time = 4;

struct TopRequest {
  Source source;
  std::string output = "table";
  bool once = false;
};

Task<> keep_fresh(View& view, Screen& screen, std::string ns) {
  Loop& loop = view.context().loop;
  while (true) {
    const Instant began = loop.steady();
    screen.show(co_await take_frame(view, ns));
    co_await sleep(loop, std::max(shortest_refresh, rest_per_frame_time * (loop.steady() - began)));
  }
}

Task<> follow_keys(SystemLoop& loop, Screen& screen) {
  while (screen.step()) co_await sleep(loop, key_interval);
  loop.stop();
}

void run_until_user_leaves(SystemLoop& loop, Screen& screen) {
  Scope scope(loop);
  scope.spawn(follow_keys(loop, screen));
  loop.run();
}

Result<> print_frame(const TopRequest& request, Frame frame) {
  return print_output(request.output == "json" ? frame.as_json()
                                               : frame_as_text(std::move(frame), wants_color()));
}

Result<> show_still(const TopRequest& request) {
  const auto opened = Replay::open(request.source);
  if (!opened) return std::unexpected(opened.error());
  Replay& replay = **opened;
  Frame frame = replay.run(take_frame(replay.view(), request.source.ns));
  if (request.once) return print_frame(request, std::move(frame));

  SystemLoop loop;
  Screen screen(request.source.snapshot + ": ", wants_color());
  screen.show(std::move(frame));
  run_until_user_leaves(loop, screen);
  return {};
}

Result<> show_cluster(const TopRequest& request) {
  const auto opened = Connection::open(request.source.cluster);
  if (!opened) return std::unexpected(opened.error());
  Connection& connection = **opened;
  Result<Assumptions> assumed = request.source.assumptions(find_controller_settings(connection));
  if (!assumed) return std::unexpected(assumed.error());
  View view(connection.loop(), connection.http(), connection.client().config(), {},
            std::move(*assumed));
  if (Result<> loaded = connection.run(view.load()); !loaded) return loaded;

  Screen screen("", wants_color());
  Scope scope(connection.loop());
  scope.spawn(keep_fresh(view, screen, request.source.ns));
  run_until_user_leaves(connection.loop(), screen);
  return {};
}

}  // namespace

int top_command(Arguments arguments) {
  TopRequest request;
  Flags flags("tenon top",
              "Shows the nodes as they change: how full they are, what they cost, the pods that "
              "wait and the disruptions under way.");
  flags.add_choice("-o,--output", request.output, {"table", "json"}, "json implies --once");
  flags.add("--once", request.once, "Print one frame, as when the output is not a terminal");
  request.source.add_to(flags);
  if (const auto status = flags.parse(arguments)) return *status;

  request.once = request.once || request.output == "json" || isatty(STDOUT_FILENO) == 0 ||
                 isatty(STDIN_FILENO) == 0 || environment("TERM") == "dumb";
  // One frame needs no watch.
  const bool still = request.once || !request.source.snapshot.empty();
  const Result<> done = still ? show_still(request) : show_cluster(request);
  return done ? 0 : complain("top", done.error());
}

}  // namespace tenon::cli
