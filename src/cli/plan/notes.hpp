#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::cli {

// What a plan had to assume or leave out. Each is said once, however many objects it concerns.
class Notes {
 public:
  void add(std::string_view sentence);
  // `{}` in the sentence stands for the first few subjects.
  void add(std::string_view sentence, std::string subject);

  [[nodiscard]] std::vector<std::string> sentences() const;

 private:
  std::map<std::string, std::set<std::string>> subjects_;
};

}  // namespace tenon::cli
