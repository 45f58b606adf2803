#include "aws/query.hpp"

#include "base/text.hpp"

namespace tenon::aws {

Query& Query::add_text(std::string_view key, std::string_view value) {
  parameters_.append("&").append(key).append("=").append(url_encode(value));
  return *this;
}

Query& Query::add_list(std::string_view key, std::span<const std::string> values) {
  int number = 0;
  for (const std::string& value : values) add_text(fmt::format("{}.{}", key, ++number), value);
  return *this;
}

Query& Query::add_tags(std::string_view key, const api::Labels& tags) {
  int number = 0;
  for (const auto& [name, value] : tags) {
    add_text(fmt::format("{}.{}.Key", key, ++number), name);
    add_text(fmt::format("{}.{}.Value", key, number), value);
  }
  return *this;
}

Query& Query::tag_resource(std::string_view key, std::string_view resource,
                           const api::Labels& tags) {
  return add_text(fmt::format("{}.ResourceType", key), resource)
      .add_tags(fmt::format("{}.Tag", key), tags);
}

Query& Query::filter(std::string_view name, std::span<const std::string> values) {
  const int number = ++filters_;
  return add_text(fmt::format("Filter.{}.Name", number), name)
      .add_list(fmt::format("Filter.{}.Value", number), values);
}

Query& Query::filter(std::string_view name, std::string_view value) {
  const std::string only(value);
  return filter(name, std::span(&only, 1));
}

}  // namespace tenon::aws
