#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "base/text.hpp"
#include "cli/check/checks.hpp"
#include "cli/commands.hpp"
#include "cli/connection.hpp"
#include "cli/terminal.hpp"

namespace tenon::cli {
namespace {

constexpr auto severity_names = std::to_array<std::string_view>({"note", "warning", "error"});

struct CheckRequest {
  std::vector<std::string> paths;
  std::string output = "text";
  bool strict = false;
  bool notes = false;
};

struct CheckReport {
  std::vector<Finding> findings;
  std::size_t files = 0;

  [[nodiscard]] std::size_t count(Severity severity) const {
    return static_cast<std::size_t>(std::ranges::count(findings, severity, &Finding::severity));
  }
};

std::optional<int> parse_check_request(Arguments arguments, CheckRequest& request) {
  Flags flags("tenon check",
              "Finds the mistakes in pools, classes, workloads, chart values and IAM policies. It "
              "needs no cluster. The exit status is 1 if there is an error.");
  flags.add("-f,--filename", request.paths,
            "A YAML or JSON file, a folder, or - for standard input");
  flags.add("--strict", request.strict, "Fail on warnings too");
  flags.add("--notes", request.notes, "Also show what is harmless, or may be");
  flags.add_choice("-o,--output", request.output, {"text", "json"}, "json always has the notes");
  return flags.parse(arguments);
}

// A file that cannot be parsed is one more finding, so that a run shows all that is wrong.
Result<CheckReport> check_paths(const std::vector<std::string>& paths) {
  const Result<std::vector<std::string>> files = manifest_files(paths);
  if (!files) return std::unexpected(files.error());
  Manifests manifests;
  Findings findings;
  bool all_parsed = true;
  for (const std::string& file : *files) {
    Result<std::string> bytes = read_input(file);
    if (!bytes) return std::unexpected(bytes.error());
    const Result<> added = manifests.add_documents(input_name(file), std::move(*bytes));
    if (!added) findings.add_unreadable(input_name(file), added.error().message);
    all_parsed = all_parsed && added;
  }
  const std::size_t checked = check_manifests(manifests, findings);
  // Most often, the command before the pipe has failed. To pass would hide that.
  if (all_parsed && checked == 0 && manifests.empty()) {
    return fail(ErrorKind::invalid,
                "{} holds no Kubernetes object, IAM policy or values of the chart",
                input_name(paths.front()));
  }
  return CheckReport{std::move(findings).sorted(), files->size()};
}

// As compilers write it, which editors and CI systems can follow.
std::string check_as_text(const CheckReport& report, bool with_notes) {
  std::string text;
  for (const Finding& each : report.findings) {
    if (each.severity == Severity::note && !with_notes) continue;
    std::string line =
        each.line > 0 ? fmt::format("{}:{}: ", each.file, each.line) : each.file + ": ";
    line += severity_names[std::to_underlying(each.severity)];
    for (const std::string& part : {each.object, each.field, each.advice.cause}) {
      if (!part.empty()) line += ": " + part;
    }
    text += fmt::format("{}\n  fix: {}\n", printable(line), printable(each.advice.fix));
  }
  const std::size_t notes = report.count(Severity::note);
  return fmt::format("{}{}{}: {}, {}{}{}.", text, text.empty() ? "" : "\n",
                     count_of(report.files, "file"),
                     count_of(report.count(Severity::error), "error"),
                     count_of(report.count(Severity::warning), "warning"),
                     notes > 0 ? ", " + count_of(notes, "note") : "",
                     notes > 0 && !with_notes ? " (see --notes)" : "");
}

std::string check_as_json(const CheckReport& report) {
  json::Array findings;
  for (const Finding& each : report.findings) {
    findings.push_back(json::Object{{"severity", severity_names[std::to_underlying(each.severity)]},
                                    {"file", each.file},
                                    {"line", each.line},
                                    {"object", each.object},
                                    {"field", each.field},
                                    {"cause", each.advice.cause},
                                    {"fix", each.advice.fix}});
  }
  return json::pretty(json::Object{{"findings", std::move(findings)},
                                   {"errors", report.count(Severity::error)},
                                   {"warnings", report.count(Severity::warning)}});
}

}  // namespace

int check_command(Arguments arguments) {
  CheckRequest request;
  if (const auto status = parse_check_request(arguments, request)) return *status;
  const Result<CheckReport> report = check_paths(request.paths);
  if (!report) return complain("check", report.error());
  fmt::print("{}\n", trim(request.output == "json" ? check_as_json(*report)
                                                   : check_as_text(*report, request.notes)));
  const bool failed = report->count(Severity::error) > 0 ||
                      (request.strict && report->count(Severity::warning) > 0);
  return failed ? 1 : 0;
}

}  // namespace tenon::cli
