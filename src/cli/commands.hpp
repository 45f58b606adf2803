#pragma once

#include "base/flags.hpp"

// Each command parses the arguments after its own name, and returns the exit status.
namespace tenon::cli {

int run_command(Arguments arguments);
int plan_command(Arguments arguments);
int explain_command(Arguments arguments);
int top_command(Arguments arguments);
int snapshot_command(Arguments arguments);
int catalog_command(Arguments arguments);
int convert_command(Arguments arguments);
int completion_command(Arguments arguments);
int check_command(Arguments arguments);
int doctor_command(Arguments arguments);
int iam_command(Arguments arguments);
int version_command(Arguments arguments);

}  // namespace tenon::cli
