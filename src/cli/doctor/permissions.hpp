#pragma once

#include "aws/client.hpp"
#include "cli/doctor/exam.hpp"

namespace tenon::cli {

// Tries what the controller does, with reads and with EC2's dry runs.
Task<> examine_permissions(Exam& exam, aws::Client& aws);

}  // namespace tenon::cli
