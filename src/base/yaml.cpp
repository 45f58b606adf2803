#include "base/yaml.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <span>

#include <yaml.h>

#include "base/text.hpp"

// Kubernetes' parser is a port of libyaml, so both accept and refuse the same text.
namespace tenon {
namespace {

// Aliases let a small file stand for a huge one.
constexpr std::size_t max_copied_bytes = 64 << 20;
constexpr std::size_t max_depth = 200;

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, text);
}

std::optional<std::int64_t> yaml_integer(std::string_view text) {
  const int sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  int base = 10;
  if (text.size() > 1 && text[0] == '0') {
    const std::size_t marker = std::string_view("xob").find(text[1]);
    base = marker == std::string_view::npos ? 8 : std::array{16, 8, 2}[marker];
    if (marker != std::string_view::npos) text.remove_prefix(2);
  }
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end() || value < 0) return std::nullopt;
  return sign * value;
}

json::Value plain_value(const std::string& text) {
  if (is_one_of(text, {"", "~", "null", "Null", "NULL"})) return nullptr;
  if (is_one_of(text, {"y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"})) {
    return true;
  }
  if (is_one_of(text,
                {"n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"})) {
    return false;
  }
  if (std::string_view("+-.0123456789").contains(text.front())) {
    std::string digits = text;
    std::erase(digits, '_');
    if (const auto integer = yaml_integer(digits)) return *integer;
    if (const auto number = parse_number(digits)) return *number;
  }
  return json::Value(text);
}

constexpr std::string_view no_break_space = "\u00A0";

std::string_view likely_fix(std::string_view line) {
  if (line.contains("{{")) return "if this is a template, render it first";
  if (line.contains('\t')) return "indent with spaces, not tabs";
  if (line.contains(no_break_space)) return "replace its no-break spaces with plain ones";
  if (line.starts_with("```")) return "remove the Markdown fence";
  return "check the indentation, quotes and brackets here and just above";
}

struct Refusal {
  std::size_t line;
  std::string problem;
};

std::string_view view(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

// Where a value starts, and those within it.
struct Lines {
  std::size_t line = 0;
  FieldPath::value_type step;  // The way to it from its parent.
  std::vector<Lines> inner;

  [[nodiscard]] std::size_t of(std::span<const FieldPath::value_type> path) const {
    if (path.empty()) return line;
    const auto* const index = std::get_if<std::size_t>(&path.front());
    if (index != nullptr) return *index < inner.size() ? inner[*index].of(path.subspan(1)) : line;
    const auto found = std::ranges::find_last(inner, path.front(), &Lines::step);
    return found.empty() ? line : found.front().of(path.subspan(1));
  }
};

// Turns libyaml's events into values.
class Reader {
 public:
  explicit Reader(std::string_view text) : text_(text) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()),
                                 text.size());
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  // Moves to the root of the next document, if there is one.
  bool next_document() {
    while (advance() != YAML_DOCUMENT_START_EVENT) {
      if (event_.type == YAML_STREAM_END_EVENT) return false;
    }
    anchors_.clear();
    advance();
    return true;
  }

  [[nodiscard]] std::size_t line() const { return event_.start_mark.line + 1; }
  json::Value read_document(Lines* lines = nullptr) { return read(0, lines); }

 private:
  struct Anchor {
    json::Value value;
    std::size_t bytes = 0;
  };

  yaml_event_type_t advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) throw syntax_error();
    return event_.type;
  }

  [[nodiscard]] Refusal syntax_error() const {
    std::string problem = parser_.problem != nullptr ? parser_.problem : "out of memory";
    if (parser_.error == YAML_READER_ERROR) {
      const auto before = std::ranges::count(text_.substr(0, parser_.problem_offset), '\n');
      return {static_cast<std::size_t>(before) + 1, problem + "; remove the character"};
    }
    const std::vector<std::string_view> lines = split(text_, '\n');
    const std::size_t at = std::min(parser_.problem_mark.line, lines.size() - 1);
    if (parser_.context != nullptr && parser_.context_mark.line != at) {
      problem += fmt::format(" {} from line {}", parser_.context, parser_.context_mark.line + 1);
    }
    // A key's colon followed by such a space is noticed only on the next line.
    const std::size_t blamed = at > 0 && lines[at - 1].contains(":\u00A0") ? at - 1 : at;
    return {blamed + 1, fmt::format("{}; {}", problem, likely_fix(lines[blamed]))};
  }

  // `lines` is null unless they are wanted.
  json::Value read(std::size_t depth, Lines* lines) {
    if (depth > max_depth) throw Refusal{line(), fmt::format("nested over {} deep", max_depth)};
    if (event_.type == YAML_ALIAS_EVENT) {
      const std::string name(view(event_.data.alias.anchor));
      const auto found = anchors_.find(name);
      if (found == anchors_.end()) {
        throw Refusal{line(), fmt::format("*{0} has no &{0} above it in this document", name)};
      }
      bytes_ += found->second.bytes;
      return copy(found->second);
    }
    // The three kinds of event that can have an anchor keep it in the same place.
    const std::string name(view(event_.data.scalar.anchor));
    const std::size_t bytes_before = std::exchange(bytes_, bytes_ + sizeof(json::Value));
    Anchor made{event_.type == YAML_SCALAR_EVENT           ? read_scalar()
                : event_.type == YAML_SEQUENCE_START_EVENT ? read_list(depth, lines)
                                                           : read_map(depth, lines),
                bytes_ - bytes_before};
    if (!name.empty()) anchors_[name] = {copy(made), made.bytes};
    return std::move(made.value);
  }

  json::Value copy(const Anchor& anchor) {
    copied_bytes_ += anchor.bytes;
    if (copied_bytes_ > max_copied_bytes) {
      throw Refusal{
          line(), fmt::format("aliases expand to over {} MiB; use fewer", max_copied_bytes >> 20)};
    }
    return anchor.value;
  }

  std::string scalar_text() {
    bytes_ += event_.data.scalar.length;
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

  [[nodiscard]] bool is_plain() const {
    const std::string_view tag = view(event_.data.scalar.tag);
    if (tag.empty()) return event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    return is_one_of(tag, {YAML_INT_TAG, YAML_FLOAT_TAG, YAML_BOOL_TAG, YAML_NULL_TAG});
  }

  json::Value read_scalar() {
    return is_plain() ? plain_value(scalar_text()) : json::Value(scalar_text());
  }

  static Lines* note_line(Lines* lines, FieldPath::value_type step, std::size_t line) {
    return &lines->inner.emplace_back(line, std::move(step));
  }

  json::Value read_list(std::size_t depth, Lines* lines) {
    json::Array array;
    while (advance() != YAML_SEQUENCE_END_EVENT) {
      array.push_back(
          read(depth + 1, lines != nullptr ? note_line(lines, array.size(), line()) : nullptr));
    }
    return array;
  }

  std::string read_key(std::size_t depth) {
    if (event_.type != YAML_SCALAR_EVENT && event_.type != YAML_ALIAS_EVENT) {
      throw Refusal{line(), "a key must be text; if this is a template, render it first"};
    }
    const json::Value key = read(depth + 1, nullptr);
    return key.is_string() ? std::string(key.get_string()) : json::text(key);
  }

  json::Value read_map(std::size_t depth, Lines* lines) {
    json::Object object;
    for (bool merged = false; advance() != YAML_MAPPING_END_EVENT;) {
      const bool plain = event_.type == YAML_SCALAR_EVENT && is_plain();
      const std::size_t key_line = line();
      const std::string key = read_key(depth);
      // Pasted from a web page, they look like indentation and would hide the field.
      if (plain && key.starts_with(no_break_space)) {
        throw Refusal{key_line,
                      fmt::format("this line is misindented; {}", likely_fix(no_break_space))};
      }
      // Deeper down, charts often repeat a key, and the last one wins.
      if (depth == 0 && !merged && object.contains(key)) {
        throw Refusal{
            key_line,
            fmt::format("{:?} appears twice; remove one, or put `---` between two objects", key)};
      }
      advance();
      json::Value value =
          read(depth + 1, lines != nullptr ? note_line(lines, key, key_line) : nullptr);
      if (plain && key == "<<") {
        merge(object, value, key_line);
        merged = true;
      } else {
        object[key] = std::move(value);
      }
    }
    return object;
  }

  // The map's own keys win, and then earlier sources.
  static void merge(json::Object& object, const json::Value& value, std::size_t line) {
    for (const json::Value& source : value.is_array() ? value.get_array() : json::Array(1, value)) {
      if (!source.is_object()) throw Refusal{line, "`<<` needs a map, or a list of maps"};
      for (const auto& member : source.get_object()) object.emplace(member.key(), member.value());
    }
  }

  std::string_view text_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Anchor> anchors_;
  std::size_t bytes_ = 0;  // Roughly what the values so far take.
  std::size_t copied_bytes_ = 0;
};

// Lines are seldom wanted, so the text is read again for them when the first one is.
class LineIndex {
 public:
  explicit LineIndex(std::string_view text) : text_(text) {}

  int line_of(std::size_t document, const FieldPath& path) {
    if (documents_.empty()) {
      for (Reader reader(text_); reader.next_document();) {
        reader.read_document(&documents_.emplace_back(reader.line()));
      }
    }
    return static_cast<int>(documents_.at(document).of(path));
  }

 private:
  std::string text_;
  std::vector<Lines> documents_;
};

}  // namespace

Result<std::vector<YamlDocument>> parse_yaml(std::string_view text) try {
  const auto index = std::make_shared<LineIndex>(text);
  std::vector<YamlDocument> documents;
  Reader reader(text);
  for (std::size_t position = 0; reader.next_document(); ++position) {
    const auto first_line = static_cast<int>(reader.line());
    const json::Value root = reader.read_document();
    if (root.is_null()) continue;
    documents.push_back({json::text(root), [=](const FieldPath& path) {
                           return path.empty() ? first_line : index->line_of(position, path);
                         }});
  }
  return documents;
} catch (const Refusal& refusal) {
  return fail(ErrorKind::invalid, "line {}: {}", refusal.line, refusal.problem);
}

}  // namespace tenon
