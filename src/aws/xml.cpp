#include "aws/xml.hpp"

#include <cctype>

#include <pugixml.hpp>

#include "base/text.hpp"

namespace tenon::aws {

Xml Xml::operator[](std::string_view name) const {
  for (const pugi::xml_node child : pugi::xml_node(node_).children()) {
    const char* const found = child.name();
    if (std::tolower(static_cast<unsigned char>(*found)) == std::tolower(name.front()) &&
        name.substr(1) == found + 1) {
      return Xml(child.internal_object());
    }
  }
  return Xml(nullptr);
}

std::vector<Xml> Xml::items() const {
  std::vector<Xml> all;
  for (const pugi::xml_node child : pugi::xml_node(node_).children()) {
    if (child.type() == pugi::node_element) all.emplace_back(child.internal_object());
  }
  return all;
}

std::string_view Xml::view() const { return pugi::xml_node(node_).text().get(); }

std::vector<std::string> Xml::strings() const {
  std::vector<std::string> all;
  for (const Xml item : items()) all.push_back(item.string());
  return all;
}

std::int64_t Xml::integer() const { return parse_integer(view()).value_or(0); }

double Xml::number() const { return parse_number(view()).value_or(0); }

api::Labels Xml::tags() const {
  api::Labels all;
  for (const Xml tag : (*this)["tagSet"].items()) {
    api::put(all, tag["key"].view(), tag["value"].view());
  }
  return all;
}

struct XmlReply::State {
  std::string text;
  pugi::xml_document document;  // Points into `text`.
};

Result<XmlReply> XmlReply::parse(std::string text) {
  XmlReply reply;
  reply.state_ = std::make_shared<State>();
  State& state = *reply.state_;
  state.text = std::move(text);
  const pugi::xml_parse_result parsed = state.document.load_buffer_inplace(
      state.text.data(), state.text.size(), pugi::parse_default | pugi::parse_embed_pcdata);
  if (!parsed) return fail(ErrorKind::failed, "the reply is not XML: {}", parsed.description());
  return reply;
}

std::string_view XmlReply::root_name() const { return state_->document.document_element().name(); }

Xml XmlReply::root() const { return Xml(state_->document.document_element().internal_object()); }

}  // namespace tenon::aws
