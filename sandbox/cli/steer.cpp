// The commands that look into and disturb a running sandbox.
#include <algorithm>

#include "base/text.hpp"
#include "runtime/curl_client.hpp"
#include "sandbox/aws/events.hpp"
#include "sandbox/aws/steering.hpp"
#include "sandbox/cli/commands.hpp"
#include "sandbox/cli/session.hpp"
#include "sandbox/host/settings.hpp"

namespace tenon::sandbox {
namespace {

using Show = std::function<void(Field)>;
using Row = std::vector<std::string>;

Task<Result<>> exchange(HttpClient& http, HttpRequest request, Show show) {
  const Result<HttpResponse> reply = co_await http.send(std::move(request));
  if (!reply) co_return std::unexpected(reply.error());
  if (!reply->ok()) co_return fail(ErrorKind::invalid, "{}", reply->body);
  co_return show ? read_json(reply->body, show) : Result<>();
}

Result<> ask(const Folder& folder, std::string_view command, const json::Object& request,
             Show show = {}) {
  const Result<Settings> settings = load_settings(folder);
  if (!settings) return std::unexpected(settings.error());
  if (!running(folder, "simulator")) {
    return fail(ErrorKind::not_ready, "the sandbox is down; start it with `tenon-sandbox up`");
  }
  SystemLoop loop;
  const auto http = make_curl_client(loop);
  HttpRequest post{.method = "POST",
                   .url = fmt::format("{}{}{}", settings->url(Port::aws), steering_path, command),
                   .body = json::text(request)};
  return finish(loop, exchange(*http, std::move(post), std::move(show)));
}

// Cells may quote a caller's text, which must not steer the terminal.
void print_table(std::vector<Row> rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      std::ranges::replace_if(row[i], [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:<{}}  ", row[i], widths[i]);
    fmt::print("{}\n", trim(line));
  }
}

void print_json(Field root) { fmt::print("{}\n", root.text()); }

void print_instances(Field root) {
  std::vector<Row> rows{{"INSTANCE", "STATE", "TYPE", "ZONE", "CAPACITY", "$/HOUR", "NODE"}};
  for (const Field& instance : root.items()) {
    const std::string problem = instance["problem"].string();
    rows.push_back({instance["id"].string(), instance["state"].string(), instance["type"].string(),
                    instance["zone"].string(), instance["capacityType"].string(),
                    fmt::format("{:.4f}", instance["price"].number()),
                    problem.empty() ? instance["node"].string() : "none: " + problem});
  }
  print_table(std::move(rows));
}

std::string action_of(Field call) {
  return call["action"].string() + (call["dryRun"].boolean() ? " (dry run)" : "");
}

void print_calls(Field root) {
  std::vector<Row> rows{{"TIME", "ACTION", "OUTCOME", "MESSAGE"}};
  for (const Field& call : root.items()) {
    rows.push_back({call["time"].string(), action_of(call), call["outcome"].string(),
                    call["message"].string()});
  }
  print_table(std::move(rows));
}

void print_call_counts(Field root) {
  std::map<std::pair<std::string, std::string>, int> counts;
  for (const Field& call : root.items()) ++counts[{action_of(call), call["outcome"].string()}];
  std::vector<Row> rows{{"ACTION", "OUTCOME", "COUNT"}};
  for (const auto& [key, count] : counts)
    rows.push_back({key.first, key.second, std::to_string(count)});
  print_table(std::move(rows));
}

void print_faults(Field root) {
  for (const Field& fault : root.items()) print_json(fault);
}

std::string with_kinds(std::string summary, const auto& kinds) {
  summary += "\n\nKinds:";
  for (const auto& kind : kinds) summary += fmt::format("\n{}: {}.", kind.name, kind.effect);
  return summary;
}

Result<> check(const Fault& fault) {
  using Kind = Fault::Kind;
  const auto needs = [](std::string_view flag) {
    return fail(ErrorKind::invalid, "this fault needs {}", flag);
  };
  if (fault.kind == Kind::lag && fault.delay <= 0s) return needs("--delay");
  if (fault.kind == Kind::memory && fault.memory_mib <= 0) return needs("--mib");
  const bool on_calls = fault.kind >= Kind::throttle;
  const bool names_offerings =
      fault.capacity_type != "*" || fault.instance_type != "*" || fault.zone != "*";
  if ((!on_calls && fault.action != "*") || (fault.kind >= Kind::lag && names_offerings)) {
    return fail(ErrorKind::invalid,
                "--action is for faults of calls; --capacity-type, --instance-type and --zone are "
                "for sold-out, never-join and memory");
  }
  return {};
}

}  // namespace

int instances_command(Arguments arguments) {
  std::string output = "table";
  bool all = false;
  CommandLine line("instances", "List the simulated instances, and why any has no node.");
  line.add("--all", all, "Include those terminated in the last hour");
  line.add_choice("-o,--output", output, {"table", "json"}, "JSON adds tags and launch templates");
  return line.run(arguments, [&](const Folder& folder) {
    const bool as_json = output == "json";
    return ask(folder, "instances", {{"all", all}, {"templates", as_json}},
               as_json ? print_json : print_instances);
  });
}

int calls_command(Arguments arguments) {
  std::string output = "counts";
  CommandLine line("calls", "List the controller's calls to AWS.");
  line.add_choice("-o,--output", output, {"counts", "table", "json"}, "Counts, or every call");
  return line.run(arguments, [&](const Folder& folder) {
    if (output == "json") return ask(folder, "calls", {}, print_json);
    return ask(folder, "calls", {}, output == "table" ? print_calls : print_call_counts);
  });
}

int fault_command(Arguments arguments) {
  std::vector<std::string> words;
  Fault fault;
  CommandLine line("fault",
                   with_kinds("Make AWS misbehave until the fault is cleared.", fault_names));
  line.add("kind", words, "A kind of fault, `list`, or `clear [KIND]`");
  line.add("--action", fault.action, "Calls to strike: CreateFleet, ec2:Describe*");
  line.add("--capacity-type", fault.capacity_type, "spot, on-demand or reserved");
  line.add("--instance-type", fault.instance_type, "Types to strike: c5.large, m6*");
  line.add("--zone", fault.zone, "Zones to strike");
  line.add("--times", fault.times, "How often it strikes; -1 is without end");
  line.add("--code", fault.code, "The error code, in place of the usual one");
  line.add("--message", fault.message, "The error's message");
  line.add("--delay", fault.delay, "For lag and hold");
  line.add("--mib", fault.memory_mib, "For memory");
  return line.run(arguments, [&](const Folder& folder) -> Result<> {
    if (words == Row{"list"}) return ask(folder, "faults", {}, print_faults);
    if (words == Row{"clear"}) return ask(folder, "clear", {});
    const bool clearing = words.size() == 2 && words.front() == "clear";
    const auto kind = clearing || words.size() == 1 ? fault_kind(words.back()) : std::nullopt;
    if (!kind) return fail(ErrorKind::invalid, "name one kind of fault; --help lists them");
    fault.kind = *kind;
    if (clearing) return ask(folder, "clear", to_json(fault));
    return check(fault).and_then([&] { return ask(folder, "fault", to_json(fault)); });
  });
}

int event_command(Arguments arguments) {
  std::vector<std::string> words;
  Duration notice = 2min;
  CommandLine line("event", with_kinds("Make something happen to one instance.", event_kinds()));
  line.add("event", words, "KIND, then an instance's id or a node's name");
  line.add("--notice", notice, "See the kinds above");
  return line.run(arguments, [&](const Folder& folder) -> Result<> {
    if (words.size() != 2) {
      return fail(ErrorKind::invalid,
                  "name a kind of event and an instance; --help lists the kinds");
    }
    return ask(folder, "event",
               {{"kind", words[0]}, {"instance", words[1]}, {"notice", format_duration(notice)}});
  });
}

int reserve_command(Arguments arguments) {
  std::string type;
  std::string zone(zones.front().name);
  std::string kind = "default";
  std::int64_t count = 1;
  Duration ends_in{};
  std::vector<std::string> assignments;
  CommandLine line("reserve", "Add a targeted capacity reservation, and print its id.");
  line.add("--instance-type", type, "What to reserve (required)");
  line.add("--zone", zone, "Where");
  line.add("--count", count, "How many instances");
  line.add_choice("--kind", kind, {"default", "capacity-block", "interruptible"}, "Its kind");
  line.add("--ends-in", ends_in, "Without this a block lasts a day, and the others do not end");
  line.add("--tag", assignments, "KEY=VALUE; may be repeated");
  return line.run(arguments, [&](const Folder& folder) {
    return read_assignments("--tag", assignments).and_then([&](const Variables& tags) {
      return ask(folder, "reserve",
                 {{"instanceType", type},
                  {"zone", zone},
                  {"count", count},
                  {"kind", kind},
                  {"endsIn", format_duration(ends_in)},
                  {"tags", api::to_json(tags)}},
                 [](Field id) { fmt::print("{}\n", id.view()); });
    });
  });
}

int rotate_token_command(Arguments arguments) {
  return CommandLine("rotate-token",
                     "Replace the Ignition token. The old one is good until the next rotation.")
      .run(arguments, [](const Folder& folder) { return ask(folder, "rotate-token", {}); });
}

int publish_images_command(Arguments arguments) {
  bool deprecate = false;
  CommandLine line("publish-images", "Publish a newer release of every EKS image.");
  line.add("--deprecate", deprecate, "Deprecate the releases before it");
  return line.run(arguments, [&](const Folder& folder) {
    return ask(folder, "publish-images", {{"deprecate", deprecate}});
  });
}

}  // namespace tenon::sandbox
