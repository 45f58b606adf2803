#pragma once

#include <array>
#include <memory>

#include "api/conditions.hpp"
#include "api/node_pool.hpp"
#include "aws/node_class.hpp"
#include "legacy/node_pool.hpp"

// The objects that serving the alpha kinds reads.
namespace tenon::legacy {

struct Stored {
  static constexpr std::array<std::string_view, 0> readiness{};  // Ready is set directly.

  api::Metadata meta;
  json::Object status;
  api::Conditions conditions;
};

struct Provisioner : Stored {
  static constexpr api::Kind kind{"karpenter.sh/v1alpha5", "Provisioner", "provisioners"};
  Result<MappedPool> pool;
};

struct NodeTemplate : Stored {
  static constexpr api::Kind kind{"karpenter.k8s.aws/v1alpha1", "AWSNodeTemplate",
                                  "awsnodetemplates"};
  Result<MappedClass> node_class;
};

// A v1 object with its spec as it is stored, so that any edit shows.
template <class T>
struct Verbatim : Stored {
  static constexpr api::Kind kind = T::kind;
  json::Object spec;
};

[[nodiscard]] inline json::Object object_or_empty(Field field) {
  return field.type() == Field::Type::object ? field.value().as_object() : json::Object();
}

[[nodiscard]] inline Stored read_stored(Field object) {
  Stored stored{api::read_metadata(object), object_or_empty(object["status"])};
  // The old controller's conditions had another shape, and are simply replaced.
  stored.conditions =
      try_read(object["status"]["conditions"], api::read_conditions).value_or(api::Conditions());
  return stored;
}

// As `try_read`, with paths from the object and not from the list or watch event around it.
template <class Read>
[[nodiscard]] auto try_read_object(Field object, Read&& read) {
  return read_json(object.text(), read);
}

template <class T>
[[nodiscard]] Verbatim<T> read_verbatim(Field object) {
  return {read_stored(object), object_or_empty(object["spec"])};
}

}  // namespace tenon::legacy
