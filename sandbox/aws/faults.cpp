#include "sandbox/aws/faults.hpp"

#include <algorithm>

#include "sandbox/aws/glob.hpp"

namespace tenon::sandbox {
namespace {

bool applies(const Fault& fault, const Target& target) {
  const auto covers = [](std::string_view pattern, std::string_view value) {
    return value.empty() || glob_matches(pattern, value);
  };
  const std::string_view bare_action = target.action.substr(target.action.find(':') + 1);
  return fault.times != 0 &&
         (covers(fault.action, target.action) || covers(fault.action, bare_action)) &&
         covers(fault.capacity_type, target.capacity_type) &&
         covers(fault.instance_type, target.instance_type) && covers(fault.zone, target.zone);
}

}  // namespace

std::optional<Fault::Kind> fault_kind(std::string_view name) {
  const auto* const found = std::ranges::find(fault_names, name, &FaultName::name);
  return found == fault_names.end() ? std::nullopt : std::optional(found->kind);
}

Fault read_fault(Field object) {
  const auto kind = fault_kind(object["kind"].view());
  if (!kind) object["kind"].reject("is not a kind of fault");
  return {
      .kind = *kind,
      .action = object["action"].string("*"),
      .capacity_type = object["capacityType"].string("*"),
      .instance_type = object["instanceType"].string("*"),
      .zone = object["zone"].string("*"),
      .times = object["times"].integer(-1),
      .code = object["code"].string(),
      .message = object["message"].string(),
      .delay = object["delay"].duration().value_or(0s),
      .memory_mib = object["mib"].integer(),
  };
}

json::Object to_json(const Fault& fault) {
  json::Object object{{"kind", std::ranges::find(fault_names, fault.kind, &FaultName::kind)->name}};
  if (fault.action != "*") object["action"] = fault.action;
  if (fault.capacity_type != "*") object["capacityType"] = fault.capacity_type;
  if (fault.instance_type != "*") object["instanceType"] = fault.instance_type;
  if (fault.zone != "*") object["zone"] = fault.zone;
  if (fault.times >= 0) object["times"] = fault.times;
  if (!fault.code.empty()) object["code"] = fault.code;
  if (!fault.message.empty()) object["message"] = fault.message;
  if (fault.delay != 0s) object["delay"] = format_duration(fault.delay);
  if (fault.memory_mib != 0) object["mib"] = fault.memory_mib;
  return object;
}

void Faults::add(Fault fault) {
  fault.id = ++added_;
  faults_.push_front(std::move(fault));
}

void Faults::clear(std::optional<Fault::Kind> kind) {
  faults_.remove_if([&](const Fault& fault) { return !kind || fault.kind == *kind; });
  cleared_.notify();
}

std::optional<Fault> Faults::strike(Fault::Kind kind, const Target& target) {
  for (Fault& fault : faults_) {
    if (fault.kind != kind || !applies(fault, target)) continue;
    if (fault.times > 0) --fault.times;
    return fault;
  }
  return std::nullopt;
}

Task<> Faults::wait_out(Fault fault) {
  const Instant end = loop_.steady() + (fault.delay > 0s ? fault.delay : 24h);
  while (loop_.steady() < end && std::ranges::contains(faults_, fault.id, &Fault::id)) {
    co_await cleared_.wait_for(end - loop_.steady());
  }
}

}  // namespace tenon::sandbox
