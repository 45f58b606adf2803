#pragma once

#include "base/flags.hpp"

// Each gives its exit status.
namespace tenon::sandbox {

int up_command(Arguments arguments);
int down_command(Arguments arguments);
int start_command(Arguments arguments);
int stop_command(Arguments arguments);
int restart_command(Arguments arguments);
int simulate_command(Arguments arguments);

int instances_command(Arguments arguments);
int calls_command(Arguments arguments);
int fault_command(Arguments arguments);
int event_command(Arguments arguments);
int reserve_command(Arguments arguments);
int publish_images_command(Arguments arguments);
int rotate_token_command(Arguments arguments);

}  // namespace tenon::sandbox
