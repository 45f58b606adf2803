#include "openshift/hosted/control_plane.hpp"

#include "openshift/objects.hpp"

namespace tenon::openshift {

ControlPlane read_control_plane(Field object) {
  const Field spec = object["spec"];
  const Field versions = object["status"]["versionStatus"];
  ControlPlane plane{
      .meta = api::read_metadata(object),
      .platform = read_platform(Topology::hosted, spec["infraID"].required().string(),
                                spec["platform"]["aws"]),
      .release_image = spec["releaseImage"].string(),
      .desired_version = versions["desired"]["version"].string(),
      .auto_node = object_of(object["status"]["autoNode"])};
  plane.version = plane.desired_version;
  // The newest comes first.
  for (const Field& update : versions["history"].items()) {
    if (update["state"].view() != "Completed") continue;
    plane.version = update["version"].string();
    break;
  }
  return plane;
}

Management::Management(Loop& loop, HttpClient& http, kube::Config config,
                       std::string control_plane_ns)
    : ns(std::move(control_plane_ns)),
      client(loop, http, std::move(config)),
      control_planes(client, read_control_plane, {.ns = ns}) {}

ControlPlanePtr Management::control_plane() const {
  return control_planes.size() == 1 ? control_planes.all().front() : nullptr;
}

}  // namespace tenon::openshift
