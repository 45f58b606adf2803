#pragma once

#include <map>
#include <string>
#include <vector>

#include "aws/context.hpp"

namespace tenon::aws {

// The instance profiles that are made for classes that name a role.
class Profiles {
 public:
  explicit Profiles(Context& context) : context_(context), scope_(context.loop) {}

  // Starts removing those that no class or claim uses.
  void start();
  // The profile that holds the class's role. A role is never swapped under running nodes: another
  // role gets another profile.
  Task<Result<std::string>> ensure(ClassPtr node_class);
  Task<Result<>> remove_all_of(ClassPtr node_class);

 private:
  struct Profile {
    std::string name;
    std::string path;
    std::vector<std::string> roles;
  };
  // What was last seen or made for a class, so that a failed status write makes no second profile.
  struct Known {
    std::string name;
    std::string role;
    Instant at;
    std::optional<Error> error;
  };

  [[nodiscard]] static Profile read_profile(Xml item);
  [[nodiscard]] std::string path_prefix() const;
  Task<Result<XmlReply>> iam(Query query) {
    return context_.aws.query(Service::iam, std::move(query));
  }
  Task<Result<std::optional<Profile>>> get(std::string name);
  Task<Result<std::vector<Profile>>> list(std::string path);
  Task<Result<std::string>> create(ClassPtr node_class, std::string role);
  Task<Result<>> remove(Profile profile);
  Task<Result<>> collect();

  Context& context_;
  std::map<std::string, Known> known_;  // By class UID.
  std::map<std::string, Instant> unused_since_;
  Scope scope_;
};

}  // namespace tenon::aws
