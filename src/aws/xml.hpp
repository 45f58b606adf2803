#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/labels.hpp"
#include "base/result.hpp"
#include "base/time.hpp"

namespace pugi {
struct xml_node_struct;
}

namespace tenon::aws {

// A view of one element of a reply, which reads like `Field`. What is missing is absent, and gives
// an empty or zero value.
class Xml {
 public:
  explicit Xml(pugi::xml_node_struct* node) : node_(node) {}

  explicit operator bool() const { return node_ != nullptr; }
  // The case of the first letter does not matter: EC2's XML has `vCpuInfo` where its JSON form has
  // `VCpuInfo`, and one reader serves both.
  [[nodiscard]] Xml operator[](std::string_view name) const;
  [[nodiscard]] std::vector<Xml> items() const;

  [[nodiscard]] std::string_view view() const;
  [[nodiscard]] std::string string() const { return std::string(view()); }
  [[nodiscard]] std::vector<std::string> strings() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] bool boolean() const { return view() == "true"; }
  [[nodiscard]] std::optional<Time> time() const { return parse_time(view()); }
  // The element's `tagSet`.
  [[nodiscard]] api::Labels tags() const;

 private:
  pugi::xml_node_struct* node_;
};

// A parsed reply. Its views last as long as a copy of it does.
class XmlReply {
 public:
  [[nodiscard]] static Result<XmlReply> parse(std::string text);

  [[nodiscard]] std::string_view root_name() const;
  [[nodiscard]] Xml root() const;
  [[nodiscard]] Xml operator[](std::string_view name) const { return root()[name]; }

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace tenon::aws
