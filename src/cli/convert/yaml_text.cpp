#include "cli/convert/yaml_text.hpp"

#include <algorithm>
#include <stdexcept>

#include <yaml.h>

#include "base/yaml.hpp"

namespace tenon::cli {
namespace {

// Unquoted, `no` is false and `100` a number. To some readers `1:30` is one too, and `=` an error.
bool is_safe_unquoted(std::string_view text) {
  if (text.empty() || text == "=" || text == "<<") return false;
  if (std::isdigit(static_cast<unsigned char>(text.front())) != 0 &&
      text.find_first_of(":-") != text.npos) {
    return false;
  }
  const auto read = parse_yaml(text);
  return read && read->size() == 1 && read->front().json == json::text(json::Value(text));
}

class YamlWriter {
 public:
  YamlWriter() {
    yaml_emitter_initialize(&emitter_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
    const auto append = [](void* text, unsigned char* bytes, std::size_t size) {
      static_cast<std::string*>(text)->append(reinterpret_cast<char*>(bytes), size);
      return 1;
    };
    yaml_emitter_set_output(&emitter_, append, &text_);
  }
  YamlWriter(const YamlWriter&) = delete;
  YamlWriter& operator=(const YamlWriter&) = delete;
  ~YamlWriter() { yaml_emitter_delete(&emitter_); }

  std::string document(const json::Value& value) {
    emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 1));
    write(value);
    emit(yaml_document_end_event_initialize(&event_, 1));
    yaml_emitter_flush(&emitter_);
    return std::move(text_);
  }

 private:
  void emit(int initialized) {
    if (initialized == 0 || yaml_emitter_emit(&emitter_, &event_) == 0) {
      throw std::logic_error("libyaml refused valid JSON");
    }
  }

  void write_scalar(std::string_view text, yaml_scalar_style_t style) {
    emit(yaml_scalar_event_initialize(&event_, nullptr, nullptr,
                                      reinterpret_cast<const yaml_char_t*>(text.data()),
                                      static_cast<int>(text.size()), 1, 1, style));
  }

  // libyaml falls back on quotes where a block cannot hold the text.
  void write_string(std::string_view text) {
    write_scalar(text, text.contains('\n')      ? YAML_LITERAL_SCALAR_STYLE
                       : is_safe_unquoted(text) ? YAML_PLAIN_SCALAR_STYLE
                                                : YAML_DOUBLE_QUOTED_SCALAR_STYLE);
  }

  void write(const json::Value& value) {
    if (const json::Object* const object = value.if_object()) {
      emit(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1,
                                               YAML_BLOCK_MAPPING_STYLE));
      for (const auto& [key, member] : *object) {
        write_string(key);
        write(member);
      }
      emit(yaml_mapping_end_event_initialize(&event_));
    } else if (const json::Array* const array = value.if_array()) {
      const bool words = std::ranges::all_of(*array, [](const json::Value& item) {
        return item.is_string() &&
               std::string_view(item.get_string()).find_first_of(" \n?") == std::string_view::npos;
      });
      emit(yaml_sequence_start_event_initialize(
          &event_, nullptr, nullptr, 1,
          words ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE));
      for (const json::Value& item : *array) write(item);
      emit(yaml_sequence_end_event_initialize(&event_));
    } else if (value.is_string()) {
      write_string(value.get_string());
    } else {
      write_scalar(value.is_double() ? fmt::format("{:#}", value.get_double()) : json::text(value),
                   YAML_PLAIN_SCALAR_STYLE);
    }
  }

  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
  std::string text_;
};

}  // namespace

std::string yaml_text(const json::Value& value) { return YamlWriter().document(value); }

}  // namespace tenon::cli
