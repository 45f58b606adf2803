#pragma once

#include <expected>
#include <string>

#include <fmt/format.h>

namespace tenon {

// What a caller can branch on. Anything finer goes in `Error::code`.
enum class ErrorKind {
  failed,
  invalid,  // The input is wrong; repeating the call cannot help.
  not_found,
  already_exists,
  conflict,  // The object changed since it was read.
  expired,   // A watch or a paged list has outlived its resource version.
  denied,
  throttled,
  unreachable,  // No reply came, so the call may or may not have happened.
  no_capacity,
  not_ready,
};

struct Error {
  ErrorKind kind = ErrorKind::failed;
  std::string message;  // For people: the cause and, where one is known, the fix.
  std::string code;     // For programs: a server's error code, or a condition's reason.

  bool operator==(const Error&) const = default;
};

template <class T = void>
using Result = std::expected<T, Error>;

template <class... Args>
[[nodiscard]] std::unexpected<Error> fail(ErrorKind kind, fmt::format_string<Args...> format,
                                          Args&&... args) {
  return std::unexpected(Error{kind, fmt::format(format, std::forward<Args>(args)...), {}});
}

// Passes an error up, saying what was being done.
[[nodiscard]] inline std::unexpected<Error> fail(std::string_view doing, Error error) {
  error.message = fmt::format("{}: {}", doing, error.message);
  return std::unexpected(std::move(error));
}

template <class T>
[[nodiscard]] bool failed_with(const Result<T>& result, ErrorKind kind) {
  return !result && result.error().kind == kind;
}

}  // namespace tenon
