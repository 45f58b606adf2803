#pragma once

#include "sandbox/aws/call.hpp"

// One launch, as RunInstances and CreateFleet both make it. Each step throws EC2's `Refusal`.
namespace tenon::sandbox {

// Lays a launch template's data, or RunInstances' own parameters, over `spec`.
void read_launch_spec(const Call& call, Field data, LaunchSpec& spec);
void read_placement(Field placement, LaunchSpec& spec);

// Resolves all that the spec names, and checks that it fits together.
[[nodiscard]] Instance prepare_instance(const Call& call, LaunchSpec spec);

// The caller needs ec2:RunInstances on all that the launch touches, and iam:PassRole.
void authorize_launch(const Call& call, const Instance& instance);
// The same right on the image, with the condition keys that images have.
void authorize_image(const Call& call, std::string_view permission, std::string_view image_id);

// Starts a copy of a prepared instance, if there is capacity for it.
Instance& launch(Account& account, Instance instance, Tags system_tags);

[[nodiscard]] json::Object describe(const Account& account, const Instance& instance);

}  // namespace tenon::sandbox
