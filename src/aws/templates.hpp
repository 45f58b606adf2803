#pragma once

#include <map>
#include <memory>

#include "aws/context.hpp"

namespace tenon::aws {

// A launch template's name. The template is not deleted while someone holds this.
using TemplateName = std::shared_ptr<const std::string>;

// Launch templates, named for their content, made on demand and deleted once they lie unused.
class Templates {
 public:
  explicit Templates(Context& context);

  // Also takes over those that earlier leaders left.
  void start();
  Task<Result<TemplateName>> ensure(Query content);
  // For one that EC2 says it does not have.
  void forget(const std::string& name);
  Task<Result<>> remove_all_of(std::string class_name);

 private:
  struct Entry {
    TemplateName name;
    Instant used_at;
    bool exists = false;
    bool busy = false;  // It is being made or deleted.
    std::optional<Error> error;
  };

  Entry& entry_for(const std::string& name);
  Task<> create(Query content, TemplateName name);
  Task<Result<std::vector<std::string>>> list(Query query);
  Task<Result<>> adopt();
  Task<Result<>> sweep();
  Task<Result<>> remove(std::string name);

  Context& context_;
  std::map<std::string, Entry> entries_;
  Signal freed_;
  Scope scope_;
};

}  // namespace tenon::aws
