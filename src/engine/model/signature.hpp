#pragma once

#include <concepts>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

#include "api/pod_shape.hpp"

namespace tenon::engine {

// Bytes that are equal exactly when the values written are: a key by which to intern rules.
class Signature {
 public:
  template <class... Values>
  explicit Signature(const Values&... values) {
    add(values...);
  }

  template <class... Values>
  Signature& add(const Values&... values) {
    (write(values), ...);
    return *this;
  }
  [[nodiscard]] std::string take() { return std::move(bytes_); }

 private:
  template <class T>
    requires std::integral<T> || std::is_enum_v<T>
  void write(T number) {
    auto rest = static_cast<std::uint64_t>(number);
    for (; rest >= 0x80; rest >>= 7) bytes_ += static_cast<char>(rest | 0x80);
    bytes_ += static_cast<char>(rest);
  }
  void write(const std::string& text) {
    write(text.size());
    bytes_ += text;
  }
  template <std::ranges::sized_range Range>
  void write(const Range& values) {
    write(std::ranges::size(values));
    for (const auto& value : values) write(value);
  }
  template <class T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) write(*value);
  }
  template <class First, class Second>
  void write(const std::pair<First, Second>& pair) {
    add(pair.first, pair.second);
  }
  void write(const api::Expression& each) { add(each.key, each.op, each.values); }
  void write(const api::Selector& each) { add(each.expressions); }
  void write(const api::NodeTerm& each) { add(each.labels, each.fields); }
  void write(const api::Affinity<api::NodeTerm>::Preference& each) { add(each.term); }
  void write(const api::Toleration& each) { add(each.key, each.match, each.value, each.effect); }
  void write(const api::HostPort& each) { add(each.ip, each.protocol, each.port); }

  std::string bytes_;
};

}  // namespace tenon::engine
