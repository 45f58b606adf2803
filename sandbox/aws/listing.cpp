#include "sandbox/aws/listing.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "sandbox/aws/glob.hpp"

namespace tenon::sandbox {
namespace {

constexpr std::size_t most_filter_values = 200;

struct Filter {
  std::string_view path;
  std::optional<std::string_view> tag;  // For `tag:KEY`.
  std::vector<std::string> patterns;

  [[nodiscard]] bool accepts(std::string_view text) const {
    return std::ranges::any_of(patterns,
                               [&](const std::string& each) { return glob_matches(each, text); });
  }

  // Whether any value at the end of `rest` is accepted. Lists on the way are searched.
  [[nodiscard]] bool finds(const json::Value& value, std::string_view rest) const {
    if (const auto* array = value.if_array()) {
      return std::ranges::any_of(*array,
                                 [&](const json::Value& item) { return finds(item, rest); });
    }
    if (const auto* object = value.if_object()) return finds(*object, rest);
    if (value.is_null() || !rest.empty()) return false;
    return value.is_string() ? accepts(value.get_string()) : accepts(json::text(value));
  }

  [[nodiscard]] bool finds(const json::Object& object, std::string_view rest) const {
    if (tag && rest == "value" && object.at("key").as_string() != *tag) return false;
    const std::size_t dot = std::min(rest.find('.'), rest.size());
    const json::Value* member = object.if_contains(rest.substr(0, dot));
    return member != nullptr && finds(*member, rest.substr(std::min(dot + 1, rest.size())));
  }
};

std::vector<Filter> read_filters(const Call& call, const Listing& listing) {
  std::size_t values = 0;
  auto filters = call["Filter"].each([&](Field field) {
    const std::string_view name = field["Name"].view();
    Filter filter{.patterns = field["Value"].strings()};
    values += filter.patterns.size();
    if (listing.type != nullptr && name.starts_with("tag:")) {
      filter.path = "tagSet.value";
      filter.tag = name.substr(4);
    }
    if (listing.type != nullptr && name == "tag-key") filter.path = "tagSet.key";
    for (const auto& [known, path] : listing.filters) {
      if (known == name) filter.path = path;
    }
    if (filter.path.empty()) refuse("InvalidParameterValue", "The filter '{}' is invalid", name);
    return filter;
  });
  if (values > most_filter_values) {
    refuse("FilterLimitExceeded",
           "The maximum number of filter values specified on a single call is {}",
           most_filter_values);
  }
  return filters;
}

}  // namespace

void refuse_missing(const ResourceType& type, std::string_view id) {
  const bool well_formed =
      id.starts_with(type.prefix) && id.size() >= type.prefix.size() + 8 &&
      id.find_first_not_of("0123456789abcdef", type.prefix.size()) == std::string_view::npos;
  if (!well_formed) refuse(fmt::format("{}.Malformed", type.error), "Invalid id: \"{}\"", id);
  refuse(fmt::format("{}.NotFound", type.error), "The {} ID '{}' does not exist", type.name, id);
}

std::string page_token(const Call& call, std::string_view start) {
  return base64_encode(fmt::format("{} {}", call.action, start));
}

std::string read_page_token(const Call& call, std::string_view parameter) {
  if (call[parameter].view().empty()) return {};
  const std::string token = base64_decode(call[parameter].view()).value_or("");
  if (!token.starts_with(call.action + " ")) {
    refuse(call.service.name == "ec2" ? "InvalidPaginationToken" : call.service.invalid,
           "The {} is not one that this action gave out.", parameter);
  }
  return token.substr(call.action.size() + 1);
}

json::Object list(const Call& call, const Listing& listing, std::span<const json::Object> items) {
  const std::vector<Filter> filters = read_filters(call, listing);
  const auto key_of = [&](std::size_t i) {
    return listing.key.empty() ? fmt::format("{:08}", i)
                               : std::string(items[i].at(listing.key).as_string());
  };

  std::set<std::string> wanted;
  if (!listing.ids.empty()) wanted.insert_range(call[listing.ids].strings());
  if (!wanted.empty() && listing.type != nullptr) {
    if (call["MaxResults"]) {
      refuse("InvalidParameterCombination",
             "The parameter {} cannot be used with the parameter maxResults", listing.ids);
    }
    std::set<std::string> missing = wanted;
    for (std::size_t i = 0; i < items.size(); ++i) missing.erase(key_of(i));
    if (!missing.empty()) refuse_missing(*listing.type, *missing.begin());
  }

  std::int64_t room = std::ssize(items);
  if (call["MaxResults"] || listing.always_paged) {
    room = std::min({call["MaxResults"].integer(listing.page_size), listing.page_size,
                     call.account.options.page_limit});
  }
  const std::string start = read_page_token(call, "NextToken");
  json::Object reply;
  json::Array page;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::string key = key_of(i);
    if (key < start || (!wanted.empty() && !wanted.contains(key))) continue;
    if (room-- == 0) {
      reply["nextToken"] = page_token(call, key);
      break;
    }
    const auto passes = [&](const Filter& filter) { return filter.finds(items[i], filter.path); };
    if (std::ranges::all_of(filters, passes)) page.push_back(items[i]);
  }
  reply[listing.set] = std::move(page);
  return reply;
}

json::Array tag_set(const Account& account, std::string_view id) {
  json::Array set;
  if (const Tags* tags = find_in(account.tags, id)) {
    for (const auto& [key, value] : *tags)
      set.push_back(json::Object{{"key", key}, {"value", value}});
  }
  return set;
}

json::Value timestamp(std::optional<Time> time) {
  return time ? json::Value(format_time(std::chrono::floor<std::chrono::seconds>(*time), 3))
              : json::Value();
}

json::Value if_set(std::string_view text) {
  return text.empty() ? json::Value() : json::Value(text);
}

}  // namespace tenon::sandbox
