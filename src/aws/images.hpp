#pragma once

#include <map>
#include <string>
#include <vector>

#include "aws/cluster_info.hpp"

namespace tenon::aws {

// Finds the images that a class selects.
class Images {
 public:
  Images(Context& context, ClusterInfo& cluster) : context_(context), cluster_(cluster) {}

  // One for each set of requirements, newest first. An alias that cannot be served is
  // `ErrorKind::invalid`.
  Task<Result<std::vector<Image>>> find(ClassSpec spec);

 private:
  struct Parameter {
    std::string value;  // Empty if there is no such parameter.
    Instant read_at;
    Duration lifetime{};
  };
  struct Candidate {
    Image image;
    Time created_at;
  };
  using Candidates = std::vector<Candidate>;

  Task<Result<Candidates>> by_alias(std::string text);
  Task<Result<Candidates>> by_terms(std::vector<Term> terms);
  Task<Result<Candidates>> describe(Query query);
  Task<Result<std::string>> parameter(std::string name, Duration lifetime);

  Context& context_;
  ClusterInfo& cluster_;
  std::map<std::string, Parameter> parameters_;
  std::optional<Instant> forbidden_until_;  // DescribeImages, which an alias can do without.
};

}  // namespace tenon::aws
