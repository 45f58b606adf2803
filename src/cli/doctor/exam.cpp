#include "cli/doctor/exam.hpp"

#include <algorithm>

namespace tenon::cli {

void Exam::report(std::string_view check, Health health, Advice advice) {
  // One cause often shows in several conditions, or for several classes.
  const bool known = std::ranges::any_of(diagnoses, [&](const Diagnosis& each) {
    return each.check == check && each.advice == advice;
  });
  if (!known) diagnoses.push_back({std::string(check), health, std::move(advice)});
}

void Exam::conclude(std::string_view check, std::string finding) {
  if (std::ranges::contains(diagnoses, check, &Diagnosis::check)) return;
  report(check, Health::ok, {std::move(finding), ""});
}

void Exam::skip(std::string_view check, const Error& why) {
  report(check, Health::skipped, advice_in(why.message, ""));
}

}  // namespace tenon::cli
