#pragma once

#include <span>
#include <stdexcept>
#include <string>

#include "sandbox/aws/account.hpp"

// What the code of an action sees. Like the readers of `Field`, actions are straight-line code that
// throws at the first thing wrong; the simulator turns that into AWS's error reply.
namespace tenon::sandbox {

struct Service {
  enum class Protocol { ec2, query, json, rest };

  std::string_view name;
  Protocol protocol;
  std::string_view marker;  // The API version, or for JSON the prefix of X-Amz-Target.
  std::string_view format;  // The XML namespace, or for JSON the content type.
  // Its error codes.
  std::string_view invalid;
  std::string_view denied;
  std::string_view throttled;
  std::string_view unknown_key;
};

class Refusal : public std::runtime_error {
 public:
  Refusal(std::string_view error_code, const std::string& message)
      : std::runtime_error(message), code(error_code) {}

  std::string code;
};

template <class... Args>
[[noreturn]] void refuse(std::string_view code, fmt::format_string<Args...> format,
                         Args&&... args) {
  throw Refusal(code, fmt::format(format, std::forward<Args>(args)...));
}

struct Call {
  Account& account;
  const Service& service;
  const Identity& caller;
  std::string action;  // With its service: `ec2:CreateFleet`.
  Field parameters;    // Already checked against parameters.yaml.
  std::string_view host;
  // A long poll that found nothing sets this, and is run again until that much time has passed.
  Duration patience{};

  [[nodiscard]] Field operator[](std::string_view name) const { return parameters[name]; }
  // Whether something that lags has come into this caller's view.
  [[nodiscard]] bool sees(Instant visible_at) const {
    return caller.admin || visible_at <= account.loop.steady();
  }

  void authorize(std::string_view permission, std::string_view resource,
                 PolicyContext context = {}) const;
  // For an existing EC2 resource, whose tags become condition keys.
  void authorize_on(std::string_view permission, std::string_view type, std::string_view id,
                    PolicyContext context = {}) const;
  // For an EC2 resource that `permission` would create with these tags.
  void authorize_new(std::string_view permission, std::string_view type, const Tags& tags,
                     PolicyContext context = {}) const;
  // An action calls this once it knows that it is permitted, and before it changes anything.
  void stop_if_dry_run() const;
};

struct Action {
  enum class Rights {
    on_everything,  // Checked against the resource `*`, as is DryRun, before `run`.
    own_check,
    no_signature,
  };

  std::string_view name;
  json::Object (*run)(Call&);  // Gives the reply under its names on the wire.
  Rights rights = Rights::own_check;
};

[[nodiscard]] std::span<const Action> ec2_offer_actions();
[[nodiscard]] std::span<const Action> ec2_resource_actions();
[[nodiscard]] std::span<const Action> ec2_instance_actions();
[[nodiscard]] std::span<const Action> ec2_launch_actions();
[[nodiscard]] std::span<const Action> identity_actions();
[[nodiscard]] std::span<const Action> queue_actions();
[[nodiscard]] std::span<const Action> lookup_actions();

// A list of `Key` and `Value`, under AWS's rules for tags.
[[nodiscard]] Tags read_tags(const Call& call, Field list);
// EC2's TagSpecification, by type of resource. A type that is not `taggable` is refused.
[[nodiscard]] ById<Tags> read_tag_specifications(const Call& call, Field list,
                                                 std::initializer_list<std::string_view> taggable);

[[nodiscard]] PolicyContext request_tag_keys(const Tags& tags);
[[nodiscard]] PolicyContext resource_tag_keys(const Tags& tags);

}  // namespace tenon::sandbox
