#include "sandbox/aws/parameters.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/yaml.hpp"

namespace tenon::embedded {
std::string_view sandbox_parameters();
}

namespace tenon::sandbox {
namespace {

using Protocol = Service::Protocol;

const json::Value& all_shapes() {
  static const json::Value shapes = [] {
    const std::string text = parse_yaml(embedded::sandbox_parameters()).value().front().json;
    json::Value all = read_json(text, [](Field root) { return root.value(); }).value();
    for (auto& action : all.at("ec2").as_object()) action.value().as_object()["DryRun"] = "bool";
    return all;
  }();
  return shapes;
}

std::int64_t characters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

class Checker {
 public:
  explicit Checker(const Service& service)
      : service_(service),
        form_(service.protocol == Protocol::ec2 || service.protocol == Protocol::query) {}

  json::Value check(const json::Value& shape, const json::Value& value,
                    const std::string& path) const {
    if (shape.is_object()) return structure(shape.get_object(), value, path);
    if (shape.is_array()) return list(shape.get_array().front(), value, path);
    return scalar(shape.get_string(), value, path);
  }

 private:
  [[noreturn]] void invalid(const std::string& path, std::string_view wanted) const {
    refuse(service_.invalid, "Value for parameter {} is invalid. Expected: {}.", path, wanted);
  }

  [[noreturn]] void unknown(const std::string& path) const {
    refuse(service_.protocol == Protocol::ec2 ? "UnknownParameter" : service_.invalid,
           "The parameter {} is not recognized", path);
  }

  json::Value structure(const json::Object& shape, const json::Value& value,
                        const std::string& path) const {
    if (!value.is_object()) invalid(path, "a structure");
    const std::string prefix = path.empty() ? "" : path + ".";
    for (const auto& given : value.get_object()) {
      const std::string name(given.key());
      if (name.ends_with('!') || !(shape.contains(name) || shape.contains(name + "!"))) {
        unknown(prefix + name);
      }
    }
    json::Object checked;
    for (const auto& member : shape) {
      std::string name(member.key());
      const bool required = name.ends_with('!');
      if (required) name.pop_back();
      const json::Value* given = value.get_object().if_contains(name);
      if (given != nullptr && !given->is_null()) {
        checked[name] = check(member.value(), *given, prefix + name);
      } else if (required) {
        refuse(service_.protocol == Protocol::ec2 ? "MissingParameter" : service_.invalid,
               "The request must contain the parameter {}{}", prefix, name);
      }
    }
    return checked;
  }

  json::Value list(const json::Value& shape, const json::Value& value, std::string path) const {
    json::Array checked;
    if (!form_) {
      if (!value.is_array()) invalid(path, "a list");
      for (const json::Value& item : value.get_array()) checked.push_back(check(shape, item, path));
      return checked;
    }
    const json::Object* items = value.if_object();
    if (service_.protocol == Protocol::query) {
      if (value == "") return checked;
      path += ".member";
      const bool wrapped = items != nullptr && items->size() == 1 && items->contains("member");
      items = wrapped ? items->at("member").if_object() : nullptr;
    }
    if (items == nullptr) invalid(path, fmt::format("a list, starting with {}.1", path));
    for (std::size_t i = 1; i <= items->size(); ++i) {
      const json::Value* item = items->if_contains(std::to_string(i));
      if (item == nullptr) invalid(path, "items that are numbered from 1, with no gap");
      checked.push_back(check(shape, *item, fmt::format("{}.{}", path, i)));
    }
    return checked;
  }

  json::Value scalar(std::string_view shape, const json::Value& value,
                     const std::string& path) const {
    const auto words = split(shape, ' ');
    const std::string_view type = words.front();
    const auto within = [&](std::int64_t amount) {
      if (words.size() == 1) return true;
      const auto bounds = split(words.back(), '.');
      return amount >= parse_integer(bounds.front()) && amount <= parse_integer(bounds.back());
    };
    // A form has only text, where JSON must have the right type.
    const bool quoted = form_ || (type != "int" && type != "number" && type != "bool");
    if (value.is_structured() || value.is_string() != quoted) invalid(path, shape);
    const std::string text = quoted ? std::string(value.get_string()) : json::text(value);

    if (type == "int") {
      if (const auto number = parse_integer(text); number && within(*number)) return *number;
    } else if (type == "number") {
      if (const auto number = parse_number(text)) return *number;
    } else if (type == "bool") {
      if (text == "true" || text == "false") return text == "true";
    } else if (type == "time") {
      if (parse_time(text)) return value;
    } else if (type == "text") {
      if (within(characters(text))) return value;
    } else if (std::ranges::contains(split(type, '|'), text)) {
      return value;
    }
    invalid(path, shape);
  }

  const Service& service_;
  bool form_;
};

}  // namespace

json::Value check_parameters(const Envelope& envelope) {
  const Service& service = *envelope.service;
  if (!envelope.parameters.is_object()) {
    refuse(service.format.starts_with("http") ? "MalformedQueryString" : "SerializationException",
           "The request is not well formed, or has the wrong Version or Content-Type.");
  }
  return Checker(service).check(all_shapes().at(service.name).at(envelope.action),
                                envelope.parameters, "");
}

}  // namespace tenon::sandbox
