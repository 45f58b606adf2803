#include "api/hash.hpp"

#include "api/node_claim.hpp"

namespace tenon::api {
namespace hash {
namespace {

// FNV-1, which multiplies before it mixes in a byte; not FNV-1a.
class Fnv {
 public:
  Fnv& add(std::uint8_t byte) {
    value_ = (value_ * 1099511628211U) ^ byte;
    return *this;
  }
  Fnv& little_endian(std::uint64_t number, int width) {
    for (int i = 0; i < width; ++i) add(number >> (8 * i));
    return *this;
  }
  Fnv& big_endian(std::uint64_t number, int width) {
    for (int i = width - 1; i >= 0; --i) add(number >> (8 * i));
    return *this;
  }
  [[nodiscard]] std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_ = 14695981039346656037U;
};

using Hash = std::optional<std::uint64_t>;

Hash unless_empty(Field field) { return field.view().empty() ? Hash{} : text(field.view()); }

// Go's binary form of a time in UTC, which is the zone of a controller's container.
Hash time_record(Field field) {
  constexpr std::int64_t seconds_from_year_1_to_1970 = 62'135'596'800;
  constexpr std::uint64_t utc = 0;
  const auto time = field.time();
  if (!time) return std::nullopt;
  const auto whole = std::chrono::floor<std::chrono::seconds>(*time);
  Fnv bytes;
  bytes.add(1)
      .big_endian(whole.time_since_epoch().count() + seconds_from_year_1_to_1970, 8)
      .big_endian((*time - whole).count(), 4)
      .big_endian(utc, 2);
  return Record("Time").field("Time", bytes.value()).value();
}

std::uint64_t taint_record(Field taint) {
  return Record("Taint")
      .field("Key", unless_empty(taint["key"]))
      .field("Value", unless_empty(taint["value"]))
      .field("Effect", unless_empty(taint["effect"]))
      .field("TimeAdded", time_record(taint["timeAdded"]))
      .value();
}

std::uint64_t spec_record(Field spec) {
  const Field ref = spec["nodeClassRef"];
  Record record("NodeClaimTemplateSpec");
  record.field("Taints", list(spec["taints"], taint_record))
      .field("StartupTaints", list(spec["startupTaints"], taint_record))
      .field("NodeClassRef", Record("NodeClassReference")
                                 .field("Kind", unless_empty(ref["kind"]))
                                 .field("Name", unless_empty(ref["name"]))
                                 .field("Group", unless_empty(ref["group"]))
                                 .value());
  if (const auto grace = spec["terminationGracePeriod"].duration()) {
    const Hash length = *grace == 0s ? Hash{} : integer(grace->count());
    record.field("TerminationGracePeriod", Record("Duration").field("Duration", length).value());
  }
  if (const auto life = read_duration_or_never(spec["expireAfter"], 720h)) {
    record.field("ExpireAfter",
                 Record("NillableDuration").field("Duration", integer(life->count())).value());
  }
  return record.value();
}

}  // namespace

std::uint64_t text(std::string_view bytes) {
  Fnv fnv;
  for (const char byte : bytes) fnv.add(byte);
  return fnv.value();
}

std::uint64_t integer(std::uint64_t value, int width) {
  return Fnv().little_endian(value, width).value();
}

std::uint64_t pair(std::uint64_t first, std::uint64_t second) {
  return Fnv().little_endian(first, 8).little_endian(second, 8).value();
}

std::optional<std::uint64_t> string_map(Field field) {
  return map(field, [](Field value) { return text(value.view()); });
}

Record& Record::field(std::string_view name, std::optional<std::uint64_t> hash) {
  if (hash) value_ = integer(value_ ^ pair(text(name), *hash));
  return *this;
}

}  // namespace hash

std::string hash_pool_template(Field pool_template) {
  const auto labels = hash::string_map(pool_template["metadata"]["labels"]);
  const auto annotations = hash::string_map(pool_template["metadata"]["annotations"]);
  hash::Record record("NodeClaimTemplate");
  if (labels || annotations) {
    record.field("ObjectMeta", hash::Record("ObjectMeta")
                                   .field("Labels", labels)
                                   .field("Annotations", annotations)
                                   .value());
  }
  return fmt::to_string(record.field("Spec", hash::spec_record(pool_template["spec"])).value());
}

}  // namespace tenon::api
