#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "aws/endpoints.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/doctor/exam.hpp"
#include "cli/terminal.hpp"

namespace tenon::cli {
namespace {

constexpr auto health_names =
    std::to_array<std::string_view>({"ok", "skipped", "warning", "failure"});

struct DoctorRequest {
  ClusterFlags cluster;
  std::string ns, cluster_name, region;
  std::string output = "table";
  Duration patience = 5min;
  // The chart sets this variable in the controller's pod.
  bool as_controller = environment("KARPENTER_SERVICE").has_value();
};

std::optional<int> parse_doctor_request(Arguments arguments, DoctorRequest& request) {
  Flags flags("tenon doctor",
              "Examines a live installation, in the cluster and in AWS, and changes nothing. The "
              "exit status is 1 if a check fails.");
  request.cluster.add_to(flags);
  flags.add("-n,--namespace", request.ns, "The controller's namespace, if there are several");
  flags.add("--cluster-name", request.cluster_name,
            "The cluster's name in AWS, if it is not found");
  flags.add("--region", request.region, "Its region, if it is not found");
  flags.add("--as-controller", request.as_controller,
            "The AWS credentials here are the controller's, so try out its permissions");
  flags.add("--patience", request.patience, "How long a node may take to join or to go");
  flags.add_choice("-o,--output", request.output, {"table", "json"}, "The format");
  return flags.parse(arguments);
}

// A kind that is not served is for the check of the CRDs to report.
template <class T>
Task<Result<>> read_all(Exam& exam, std::vector<T>& objects, T (*reader)(Field),
                        std::string_view check) {
  const auto visit = [&](Field item) {
    Result<T> object = try_read(item, reader);
    if (object) return objects.push_back(std::move(*object));
    exam.report(check, Health::failure,
                {fmt::format("{} {} cannot be read: {}", T::kind.name,
                             item["metadata"]["name"].view(), object.error().message),
                 "correct that field"});
  };
  const Result<> listed = co_await exam.connection.list(T::kind, visit);
  co_return failed_with(listed, ErrorKind::not_found) ? Result<>() : listed;
}

Task<Result<>> examine(Exam& exam, DoctorRequest request) {
  Result<> done = co_await read_all(exam, exam.pools, api::read_node_pool, "pools");
  if (done) done = co_await read_all(exam, exam.classes, aws::read_node_class, "classes");
  if (done) done = co_await read_all(exam, exam.claims, api::read_node_claim, "nodes");
  if (!done) co_return done;
  // The rest belong to another provider.
  std::erase_if(exam.pools,
                [](const auto& each) { return !aws::is_ec2_class(each.template_spec.node_class); });
  std::erase_if(exam.claims,
                [](const auto& each) { return !aws::is_ec2_class(each.spec.node_class); });

  Result<Installation> installed = co_await find_installation(exam.connection, request.ns);
  if (!installed) co_return std::unexpected(installed.error());
  exam.installation = std::move(*installed);
  if (!request.region.empty()) exam.installation.region = request.region;
  if (!request.cluster_name.empty()) {
    api::put(exam.installation.settings, "CLUSTER_NAME", request.cluster_name);
  }
  co_await examine_crds(exam);
  co_await examine_rbac(exam);
  co_await examine_controller(exam);
  co_await examine_aws(exam);
  examine_objects(exam);
  co_return done;
}

std::size_t count_with(const Exam& exam, Health health) {
  return static_cast<std::size_t>(std::ranges::count(exam.diagnoses, health, &Diagnosis::health));
}

std::string exam_as_table(const Exam& exam) {
  std::vector<std::vector<std::string>> rows{{"CHECK", "RESULT", "DETAIL"}};
  for (const Diagnosis& each : exam.diagnoses) {
    rows.push_back({each.check, std::string(health_names[std::to_underlying(each.health)]),
                    each.advice.cause});
    if (!each.advice.fix.empty()) rows.push_back({"", "", "fix: " + each.advice.fix});
  }
  return fmt::format("{}\n{}, {}, {} skipped.\n", format_table(std::move(rows)),
                     count_of(count_with(exam, Health::failure), "failure"),
                     count_of(count_with(exam, Health::warning), "warning"),
                     count_with(exam, Health::skipped));
}

std::string exam_as_json(const Exam& exam) {
  json::Array checks;
  for (const Diagnosis& each : exam.diagnoses) {
    checks.push_back(json::Object{{"check", each.check},
                                  {"result", health_names[std::to_underlying(each.health)]},
                                  {"detail", each.advice.cause},
                                  {"fix", each.advice.fix}});
  }
  return json::pretty(json::Object{{"checks", std::move(checks)},
                                   {"failures", count_with(exam, Health::failure)},
                                   {"warnings", count_with(exam, Health::warning)}});
}

}  // namespace

int doctor_command(Arguments arguments) {
  DoctorRequest request;
  if (const auto status = parse_doctor_request(arguments, request)) return *status;
  if (!request.region.empty() && !aws::is_region_name(request.region)) {
    return complain("doctor",
                    {.message = fmt::format("--region is {:?}; give a region such as eu-west-1",
                                            request.region)});
  }
  const auto opened = Connection::open(request.cluster);
  if (!opened) return complain("doctor", opened.error());
  Exam exam{
      .connection = **opened, .patience = request.patience, .as_controller = request.as_controller};
  if (const Result<> done = exam.connection.run(examine(exam, request)); !done) {
    return complain("doctor", done.error());
  }
  fmt::print("{}\n", trim(request.output == "json" ? exam_as_json(exam) : exam_as_table(exam)));
  return count_with(exam, Health::failure) > 0 ? 1 : 0;
}

}  // namespace tenon::cli
