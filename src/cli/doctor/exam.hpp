#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/node_pool.hpp"
#include "aws/node_class.hpp"
#include "cli/advice.hpp"
#include "cli/connection.hpp"
#include "cli/doctor/installation.hpp"

namespace tenon::cli {

enum class Health { ok, skipped, warning, failure };

struct Diagnosis {
  std::string check;
  Health health = Health::ok;
  Advice advice;
};

// One run of `tenon doctor`: what was read from the cluster, and what has been found so far.
struct Exam {
  Connection& connection;
  Installation installation;
  Duration patience{};         // How long a node may take to come or go before it is reported.
  bool as_controller = false;  // Whether our AWS credentials are the controller's.

  std::vector<api::NodePool> pools;
  std::vector<aws::NodeClass> classes;
  std::vector<api::NodeClaim> claims;
  std::vector<Diagnosis> diagnoses;

  void report(std::string_view check, Health health, Advice advice);
  // Passes the check, unless something has been reported under it.
  void conclude(std::string_view check, std::string finding);
  // For a check that cannot be made, most often for want of a right.
  void skip(std::string_view check, const Error& why);
};

// Each adds to the exam's diagnoses, and changes nothing in the cluster or in AWS.
Task<> examine_crds(Exam& exam);
Task<> examine_controller(Exam& exam);
Task<> examine_rbac(Exam& exam);
void examine_objects(Exam& exam);
Task<> examine_aws(Exam& exam);

}  // namespace tenon::cli
